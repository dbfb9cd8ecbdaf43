"""Preparation, against scikit-learn."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse import random as sparse_random
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler
from support import TICKETS, generated

from mlimb_cli import as_dataset, load
from mlimb_cli.core.matrices import dense, is_sparse
from mlimb_cli.data.schema import Attribute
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


GAPS = np.array([[1, 2], [3, 2], [np.nan, 0], [np.inf, np.nan]])


def test_as_in_mulan_missing_values_take_the_mean_or_mode():
    attributes = as_dataset(GAPS, nominal=[1]).schema.attributes
    z = fit_preparation(GAPS, attributes, "none", plain=True).transform(GAPS)
    assert z.tolist() == [[1, 1, 0, 1], [3, 1, 0, 1], [2, 0, 0, 0], [2, 1, 0, 1]]


@pytest.mark.parametrize("store", [np.asarray, csr_array])
@pytest.mark.parametrize("unused", [0, 1])
def test_a_missing_or_new_category_is_the_mean_of_the_training_rows(store, unused):
    codes = np.array([[1 - unused], [2], [2], [3]], float)
    attributes = [Attribute("c", "nominal", tuple("pqrs"))]
    preparation = fit_preparation(store(codes), attributes, "none")
    mean = dense(preparation.transform(store(codes))).mean(axis=0)
    close(dense(preparation.transform(store(np.array([[np.nan], [unused]])))), [mean, mean])


@pytest.mark.parametrize("store", [np.asarray, csr_array])
@pytest.mark.parametrize("share", [0.002, 0.05, 0.4])
def test_a_sentinel_leaves_the_other_values_in_order_and_apart(store, share):
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(50, 5, (1000, 1)), axis=0)
    ordinary = int(1000 * (1 - share))
    x[ordinary:] = 999999999
    z = dense(prepared(as_dataset(store(x)), "standard"))[:ordinary, 0].astype(np.float32)
    assert (np.diff(z) > 0).mean() > 0.99
    assert z.std() > 0.4


def test_ordinary_columns_are_not_warped():
    rng = np.random.default_rng(0)
    columns = [rng.normal(size=900), rng.exponential(size=900), rng.poisson(0.2, 900)]
    x = np.column_stack([*columns, rng.integers(2, size=900), rng.lognormal(size=900)])
    assert fit_preparation(x, as_dataset(x).schema.attributes, "standard").warps == ()
