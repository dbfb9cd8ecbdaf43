"""Preparation, against scikit-learn."""

import numpy as np
import pytest
from scipy.sparse import random as sparse_random
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler
from support import TICKETS, generated

from mlimb_cli import as_dataset, load
from mlimb_cli.core.matrices import dense, is_sparse
from mlimb_cli.features.preparation import fit_preparation

close = np.testing.assert_allclose


def prepared(data, scaling):
    return fit_preparation(data.X, data.schema.feature_attributes, scaling).transform(data.X)


@pytest.mark.parametrize("scaling", ["none", "range", "standard", "embedding"])
def test_storage_changes_no_preparation(scaling):
    close(
        dense(prepared(generated(mixed=True, sparse=True), scaling)),
        prepared(generated(mixed=True), scaling),
        atol=1e-12,
    )
    words = load(TICKETS)
    z = prepared(as_dataset(words.X.toarray(), words.Y), scaling)
    assert is_sparse(z)
    close(z.toarray(), prepared(words, scaling).toarray(), atol=1e-12)


def test_scalings_equal_scikit_learns():
    data = generated()
    data.X[:, 0] += 1.7e12  # A date.
    close(prepared(data, "standard"), StandardScaler().fit_transform(data.X), atol=1e-3)
    words = sparse_random(200, 80, 0.1, "csr", random_state=0).sign()
    close(
        prepared(as_dataset(words), "embedding").toarray() / 5,
        TfidfTransformer().fit_transform(words).toarray(),
    )


def test_a_constant_column_with_gaps_stays_constant():
    x = np.tile(np.arange(1, 21) / 10, (97, 1))
    x[::7] = np.nan
    assert not fit_preparation(x, as_dataset(x).schema.attributes, "standard").scale.any()


def test_missing_values_take_the_training_mean_or_mode():
    data = as_dataset(np.array([[1, 2], [3, 2], [np.nan, 0], [np.inf, np.nan]]), nominal=[1])
    assert dense(prepared(data, "none")).tolist() == [
        [1, 1, 0, 1],
        [3, 1, 0, 1],
        [2, 0, 0, 0],
        [2, 1, 0, 1],
    ]
