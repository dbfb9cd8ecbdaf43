"""Run a study's tasks on a Dask cluster. No shared disk is needed."""

import logging
import pickle
import uuid
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from mlimb_cli import __version__, parallel
from mlimb_cli.dataset import Dataset
from mlimb_cli.errors import MlimbError, missing_extra
from mlimb_cli.evaluation.study import Batch, Done, describe, run_batch

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


def _on_worker(data: Dataset, batch: Batch, version: str) -> list[Done]:
    import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS, so that it is limited too.
    from threadpoolctl import threadpool_limits

    if version != __version__:
        raise MlimbError(f"a worker has mlimb {__version__}, but this is {version}")
    # The cluster decides how many tasks run at once, so each keeps to one thread, for good.
    threadpool_limits(1, "blas")
    with parallel.limit(1):
        return run_batch(data, batch)


def run_on_cluster(
    address: str, datasets: Sequence[Dataset], batches: list[Batch]
) -> Iterator[list[Done]]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MlimbError(
            f"no Dask scheduler answers at {address}",
            "Start one with `dask scheduler`, and pass the address that it prints.",
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise MlimbError(
                f"the scheduler at {address} has no workers", "Start `dask worker`."
            ) from None
        # Each data set is a task, not scattered, so that the scheduler can make it again when the
        # only worker that held it dies.
        run = uuid.uuid4().hex
        sent = {
            number: client.submit(
                pickle.loads, pickle.dumps(datasets[number]), key=f"data-{run}-{number}"
            )
            for number in sorted({batch.dataset for batch in batches})
        }
        pending: dict[Any, Batch] = {
            client.submit(_on_worker, sent[b.dataset], b, __version__, key=f"batch-{run}-{i}"): b
            for i, b in enumerate(batches)
        }
        for future in as_completed(pending, loop=client.loop):
            batch = pending.pop(future)
            try:
                yield future.result()
            except Exception as error:
                yield [Done(key, None, 0.0, describe(error)) for key in batch.recipes]
