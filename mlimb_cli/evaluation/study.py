"""Several methods on several data sets, on identical folds."""

from collections.abc import Sequence
from typing import NamedTuple

from mlimb_cli.core import progress
from mlimb_cli.evaluation.engine import Batch, Fold, Run, Runner, folds_of, run_locally
from mlimb_cli.evaluation.folds import Divider
from mlimb_cli.evaluation.metrics import mean_and_deviation
from mlimb_cli.evaluation.results_folder import ResultsFolder, content_key, task_key
from mlimb_cli.recipes.specs import Recipe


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


class Study:
    """Plans the tasks, and takes those that are finished from the folder."""

    def __init__(
        self,
        dividers: Sequence[Divider],
        methods: dict[str, Recipe],
        folder: ResultsFolder,
    ) -> None:
        self._methods, self._folder = methods, folder
        self._datasets = [divider.data.in_memory() for divider in dividers]
        self._keys: dict[tuple[int, str], list[str]] = {}
        self._done: dict[str, Run] = {}
        self._about: dict[str, dict[str, object]] = {}
        self.batches: list[Batch] = []
        for number, data in enumerate(self._datasets):
            content = content_key(data)
            for fold in folds_of(dividers[number]):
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
            if stored := self._folder.get(key):
                self._done[key] = Run(key, *stored)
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
                        self._folder.put(
                            done.key, done.metrics, done.seconds, self._about[done.key]
                        )
                advance(len(finished))
        return [self._result(*pair, keys) for pair, keys in self._keys.items()]

    def _result(self, number: int, name: str, keys: list[str]) -> Result:
        tasks = [self._done[key] for key in keys]
        folds = [task.metrics for task in tasks if task.metrics is not None]
        failure = next((task.error for task in tasks if task.error), None)
        error = None if failure is None else failure.args[0]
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
