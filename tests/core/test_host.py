"""The library leaves the settings of its host's process as it found them."""

import csv
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import generated, read
from threadpoolctl import threadpool_info, threadpool_limits

from mlimb_cli import DMBRC
from mlimb_cli.core import host, parallel


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    with threadpool_limits(2, "blas"):
        yield


def test_blas_stays_serial_until_the_last_user_leaves(two_threads):
    with host.serial_blas:
        with host.serial_blas:
            assert blas_threads() == {1}
        assert blas_threads() == {1}
    assert blas_threads() == {2}


def test_overlapping_calls_restore_the_blas_threads(two_threads):
    def job(rows):
        data = generated(rows=rows)
        return DMBRC(partition="kmeans").fit(data).predict(data)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, [60, 400, 90, 700, 50, 300]))
    assert blas_threads() == {2}


def test_a_long_csv_field_leaves_the_limit_alone():
    limit = csv.field_size_limit()
    data = read(f"s,a,b\n{'x' * 2 * limit},1,0\n", "t.csv", labels=-2)
    assert len(data) == 1
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(("content", "cores"), [("50000 100000\n", 1), ("max 100000\n", 8)])
def test_a_containers_quota_bounds_the_workers(content, cores, monkeypatch, tmp_path):
    (tmp_path / "cpu.max").write_text(content)
    monkeypatch.setattr(parallel, "_CPU_QUOTA", "cpu.max")
    monkeypatch.setattr(parallel, "_container_quota", parallel._container_quota.__wrapped__)
    monkeypatch.setattr(parallel.os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert parallel.available() == cores
