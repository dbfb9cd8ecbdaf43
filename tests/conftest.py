import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=150, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=20_000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_runtest_setup(item):
    from support import REAL

    if item.get_closest_marker("real_data") and not REAL.is_dir():
        pytest.skip("the real data sets are absent")


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """The workers of the test run already fill the cores."""
    from mlimb_cli.core.host import _blas_libraries

    _blas_libraries().limit(limits=1)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
