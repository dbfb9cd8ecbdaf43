"""Several methods on several data sets, on identical folds."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mlimb_cli import neighbours, parallel, progress
from mlimb_cli.dataset import Dataset
from mlimb_cli.errors import MlimbError
from mlimb_cli.evaluation.crossval import Fold, folds_of
from mlimb_cli.evaluation.folds import Splitting, without_group
from mlimb_cli.evaluation.metrics import evaluate, mean_and_deviation
from mlimb_cli.evaluation.store import Store, content_key, task_key
from mlimb_cli.recipe import Recipe


class Batch(NamedTuple):
    """The tasks on one fold of one data set that share their resampling, by key."""

    dataset: int
    fold: Fold
    recipes: dict[str, Recipe]


class Done(NamedTuple):
    key: str
    metrics: dict[str, float] | None
    seconds: float
    error: str | None = None


class Result(NamedTuple):
    """One method on one data set. With an `error`, it has no metrics: a mean over the folds that
    happened to work could not be compared with the others."""

    dataset: str
    method: str
    spec: str
    metrics: dict[str, float] | None
    std: dict[str, float] | None
    seconds: float
    folds: list[dict[str, float]]
    error: str | None

    def flat(self) -> dict[str, object]:
        spread = {f"{key}_std": value for key, value in (self.std or {}).items()}
        names = {"dataset": self.dataset, "method": self.method}
        return {
            **names,
            **(self.metrics or {}),
            **spread,
            "seconds": self.seconds,
            "error": self.error,
        }


Runner = Callable[[Sequence[Dataset], list[Batch]], Iterator[list[Done]]]


def describe(error: BaseException) -> str:
    return error.problem if isinstance(error, MlimbError) else f"{type(error).__name__}: {error}"


def run_batch(data: Dataset, batch: Batch) -> list[Done]:
    done, training, shared = [], None, 0.0
    for key, recipe in batch.recipes.items():
        start = time.perf_counter()
        try:
            if training is None:
                training = batch.fold.training_part(data, recipe.resamplers)
                shared, start = time.perf_counter() - start, time.perf_counter()
            predicted = batch.fold.predict(data, training, recipe.model)
            seconds = shared + time.perf_counter() - start
            done.append(Done(key, evaluate(data.Y[batch.fold.test], *predicted).metrics, seconds))
        except Exception as error:  # One failed task must lose no other.
            done.append(Done(key, None, 0.0, describe(error)))
    return done


def _run_pair(pair: tuple[Dataset, Batch]) -> list[Done]:
    return run_batch(*pair)


def run_locally(datasets: Sequence[Dataset], batches: list[Batch]) -> Iterator[list[Done]]:
    processes = any(r.needs_processes for batch in batches for r in batch.recipes.values())
    with parallel.serial_blas(), neighbours.remembering():
        pairs = [(datasets[batch.dataset], batch) for batch in batches]
        yield from parallel.as_finished(_run_pair, pairs, processes)


class Study:
    """Plans the tasks, and takes those that are finished from the store."""

    def __init__(
        self,
        datasets: Sequence[Dataset],
        methods: dict[str, Recipe],
        splitting: Splitting,
        store: Store,
    ) -> None:
        self._methods, self._store = methods, store
        self._datasets = [without_group(data, splitting).in_memory() for data in datasets]
        self._keys: dict[tuple[int, str], list[str]] = {}
        self._done: dict[str, Done] = {}
        self._about: dict[str, dict[str, object]] = {}
        self.batches: list[Batch] = []
        for number, data in enumerate(self._datasets):
            content = content_key(data)
            for fold in folds_of(data, splitting):
                self._plan(number, content, fold)
        self.resumed, self.tasks = len(self._done), len(self._about)

    def _plan(self, number: int, content: str, fold: Fold) -> None:
        shared: dict[str, dict[str, Recipe]] = {}
        for name, recipe in self._methods.items():
            key = task_key(content, recipe, fold)
            self._keys.setdefault((number, name), []).append(key)
            if key in self._about:
                continue
            self._about[key] = {
                "dataset": self._datasets[number].name,
                "spec": str(recipe),
                "repeat": fold.repeat + 1,
                "fold": fold.number + 1,
            }
            if stored := self._store.get(key):
                self._done[key] = Done(key, *stored)
            else:
                resampling = repr(recipe.settings()[:-1]) if recipe.resamplers else key
                shared.setdefault(resampling, {})[key] = recipe
        self.batches += [Batch(number, fold, recipes) for recipes in shared.values()]

    def run(self, runner: Runner = run_locally) -> list[Result]:
        with progress.stage("Comparing", self.tasks - self.resumed) as advance:
            for finished in runner(self._datasets, self.batches):
                for done in finished:
                    self._done[done.key] = done
                    if done.metrics is not None:
                        self._store.put(done.key, done.metrics, done.seconds, self._about[done.key])
                advance(len(finished))
        return [self._result(*pair, keys) for pair, keys in self._keys.items()]

    def _result(self, number: int, name: str, keys: list[str]) -> Result:
        tasks = [self._done[key] for key in keys]
        folds = [task.metrics for task in tasks if task.metrics is not None]
        error = next((task.error for task in tasks if task.error), None)
        mean, std = (None, None) if error else mean_and_deviation(folds)
        seconds = sum(task.seconds for task in tasks)
        return Result(
            self._datasets[number].name,
            name,
            str(self._methods[name]),
            mean,
            std,
            seconds,
            folds,
            error,
        )
