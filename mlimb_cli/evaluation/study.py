"""Several methods on several data sets, on identical folds."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from mlimb_cli.core import progress
from mlimb_cli.evaluation.cases import Case, independent_cases
from mlimb_cli.evaluation.cluster import run_on_cluster
from mlimb_cli.evaluation.engine import Batch, Fold, Run, Runner, run_locally, sharing_resamples
from mlimb_cli.evaluation.metrics import mean_and_deviation
from mlimb_cli.evaluation.results_folder import ResultsFolder, content_key, task_key
from mlimb_cli.recipes.steps import Recipe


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
    case: str  # The data set, or an earlier one with much the same rows.
    fixed_split: bool
    chosen: list[str]  # In each fold, if settings were tuned.

    def flat(self) -> dict[str, object]:
        spread = {f"{key}_std": value for key, value in (self.std or {}).items()}
        names = {"dataset": self.dataset, "method": self.method}
        return {
            **names,
            **(self.metrics or {}),
            **spread,
            "seconds": self.seconds,
            "error": self.error,
            "case": self.case,
        }


def runner_for(scheduler: str | None) -> Runner:
    return partial(run_on_cluster, scheduler) if scheduler else run_locally


class Study:
    """Plans the tasks, and takes those that are finished from the folder.

    `metrics` are those that will be looked at. The first also chooses among a method's settings.
    """

    def __init__(
        self,
        cases: Sequence[Case],
        methods: dict[str, Recipe],
        folder: ResultsFolder,
        metrics: Sequence[str] = ("macro_f1",),
        empty_labels: str = "skip",
    ) -> None:
        self._methods = {
            name: own.tuned_by(metrics[0], empty_labels) for name, own in methods.items()
        }
        self._cases, self._folder = cases, folder
        self._metrics, self._empty_labels = metrics, empty_labels
        self._datasets = [case.data.in_memory() for case in cases]
        self._same_as = independent_cases(self._datasets)
        self._keys: dict[tuple[int, str], list[str]] = {}
        self._done: dict[str, Run] = {}
        self._about: dict[str, dict[str, object]] = {}
        self.batches: list[Batch] = []
        for number, data in enumerate(self._datasets):
            content = content_key(data)
            for fold in cases[number].folds:
                self._plan(number, content, fold)
        self.resumed, self.tasks = len(self._done), len(self._about)

    @property
    def notes(self) -> list[str]:
        return [
            f"{name} has much the same rows as {first}, so they are ranked as one case"
            for name, first in self._same_as.items()
            if name != first
        ]

    def _plan(self, number: int, content: str, fold: Fold) -> None:
        due: dict[str, Recipe] = {}
        for name, recipe in self._methods.items():
            key = task_key(content, recipe, fold, self._empty_labels)
            self._keys.setdefault((number, name), []).append(key)
            if key in self._about:
                continue
            self._about[key] = {
                "dataset": self._datasets[number].name,
                "spec": str(recipe),
                "repeat": fold.repeat + 1,
                "fold": fold.number + 1,
            }
            if stored := self._folder.get(key, self._metrics):
                self._done[key] = stored
            else:
                due[key] = recipe
        for recipes in sharing_resamples(due):
            self.batches.append(Batch(number, fold, recipes, empty_labels=self._empty_labels))

    def run(self, runner: Runner = run_locally) -> list[Result]:
        with progress.stage("Comparing", self.tasks - self.resumed) as advance:
            for finished in runner(self._datasets, self.batches):
                for done in finished:
                    self._done[done.key] = done
                    if done.metrics is not None:
                        about = {**self._about[done.key], "chosen": done.chosen}
                        self._folder.put(done.key, done.metrics, done.seconds, about)
                advance(len(finished))
        return [self._result(*pair, keys) for pair, keys in self._keys.items()]

    def _result(self, number: int, name: str, keys: list[str]) -> Result:
        tasks, dataset = [self._done[key] for key in keys], self._datasets[number].name
        folds = [task.metrics for task in tasks if task.metrics is not None]
        failure = next((task.error for task in tasks if task.error), None)
        error = None if failure is None else str(failure).removesuffix(".")
        mean, std = (None, None) if error else mean_and_deviation(folds)
        return Result(
            dataset,
            name,
            str(self._methods[name]),
            mean,
            std,
            sum(task.seconds for task in tasks),
            folds,
            error,
            self._same_as[dataset],
            self._cases[number].is_fixed,
            [task.chosen for task in tasks if task.chosen],
        )
