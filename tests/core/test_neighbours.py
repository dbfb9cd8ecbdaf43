"""The neighbour search, against sorting all distances."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from support import closest, same

from mlimb_cli.core.neighbours import nearest


@pytest.mark.parametrize("store", [np.asarray, csr_array])
@pytest.mark.parametrize("kind", ["real", "binary", "repeated"])
@pytest.mark.parametrize(("rows", "k"), [(700, 5), (40, 1), (4, 10)])
def test_search(store, kind, rows, k):
    x = np.random.default_rng(0).standard_normal((rows, 7))
    x = {"real": x, "binary": 1.0 * (x > 0.5), "repeated": x[np.arange(rows) % 13] / 3}[kind]
    distances = ((x[:, None] - x) ** 2).sum(axis=2)
    same(nearest(store(x), k), closest(distances, k))
    same(
        nearest(store(x), k, store(x[:3])), np.argsort(distances[:3].round(9), kind="stable")[:, :k]
    )


def test_search_far_from_the_origin():
    x = np.random.default_rng(0).standard_normal((300, 2))
    same(nearest(x + 1e6, 3), closest(((x[:, None] - x) ** 2).sum(axis=2), 3))
