import numpy as np
import pytest

from mlimb_cli.core.conjugate_gradients import conjugate_gradients


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("preconditioned", [False, True])
def test_it_equals_a_direct_solution(seed, preconditioned):
    rng = np.random.default_rng(seed)
    root = rng.standard_normal((40, 20)).astype(np.float32)
    a, b = root.T @ root, rng.standard_normal((20, 4)).astype(np.float32)
    b[:, 0] = 0
    scale = 1 / np.diag(a)[:, None] if preconditioned else 1
    found = conjugate_gradients(lambda p: a @ p, b, 1e-12, 100, lambda r: scale * r)
    np.testing.assert_allclose(found, np.linalg.solve(a, b), atol=1e-4)
