"""Run a study's tasks on a Dask cluster. No shared disk is needed."""

import logging
import pickle
import time
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mlimb_cli._version import __version__
from mlimb_cli.core import host, parallel
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import MlimbError, missing_extra
from mlimb_cli.evaluation.engine import Batch, Run, failed, run_batch

if TYPE_CHECKING:
    from distributed import Client

_POLL_SECONDS = 0.1
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_DASK_LOGGERS = ("distributed", "distributed.client")


def _on_worker(data: Dataset, batch: Batch, version: str) -> list[Run]:
    if version != __version__:
        raise MlimbError(f"a worker has mlimb {__version__}, but this is {version}")
    # The cluster decides how many tasks run at once, so each keeps to one thread.
    with host.serial_blas, parallel.limit(1):
        return run_batch(data, batch)


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """We report what goes wrong ourselves."""
    levels = {log: log.level for log in map(logging.getLogger, _DASK_LOGGERS)}
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)


def _connect(address: str) -> "Client":
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MlimbError(
            f"no Dask scheduler answers at {address}",
            "Start one with `dask scheduler`, and pass the address that it prints.",
        ) from error


def _await_a_worker(client: "Client", address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise MlimbError(
            f"the scheduler at {address} has no workers",
            "Start `dask worker`. With -o, the tasks that finished are kept.",
        ) from None


def _submit(
    client: "Client", datasets: Sequence[Dataset], batches: list[Batch]
) -> dict[Any, Batch]:
    # Each data set is a task, not scattered, so that the scheduler can make it again when the
    # only worker that held it dies.
    study = uuid.uuid4().hex
    sent = {
        number: client.submit(
            pickle.loads, pickle.dumps(datasets[number]), key=f"data-{study}-{number}"
        )
        for number in sorted({batch.dataset for batch in batches})
    }
    return {
        client.submit(_on_worker, sent[b.dataset], b, __version__, key=f"batch-{study}-{i}"): b
        for i, b in enumerate(batches)
    }


def _collect(client: "Client", address: str, pending: dict[Any, Batch]) -> Iterator[list[Run]]:
    while pending:
        finished = [future for future in pending if future.done()]
        if client.status != "running" or any(future.cancelled() for future in finished):
            raise ConnectionError
        waiting = len(pending)
        for future in finished:
            try:
                runs = future.result(timeout=_CONNECT_SECONDS)
            except TimeoutError:  # The worker that held the result is gone, or slow to send it.
                continue
            except Exception as error:
                runs = [failed(key, error) for key in pending[future].recipes]
            del pending[future]
            yield runs
        if len(pending) == waiting:  # Dask would wait for ever after its last worker died.
            _await_a_worker(client, address)
            time.sleep(_POLL_SECONDS)


def run_on_cluster(
    address: str, datasets: Sequence[Dataset], batches: list[Batch]
) -> Iterator[list[Run]]:
    """With its `address` given, a `Runner`."""
    try:
        import distributed  # noqa: F401  It sets up its logging, which we then turn down.
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None

    with _quiet_dask(), _connect(address) as client:
        try:
            _await_a_worker(client, address)
            yield from _collect(client, address, _submit(client, datasets, batches))
        except MlimbError:
            raise
        except Exception as error:  # Dask has many ways to say that the connection is gone.
            raise MlimbError(
                f"the scheduler at {address} stopped answering",
                "Start it again. With -o, the tasks that finished are kept.",
            ) from error
