"""`mlimb compare` and `mlimb get`, for Python."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlimb_cli.api.arrays import as_dataset, seed_of
from mlimb_cli.api.estimator import Estimator
from mlimb_cli.api.loading import load
from mlimb_cli.core import parallel
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import UsageError, shown
from mlimb_cli.evaluation import cases, comparison
from mlimb_cli.evaluation.folds import Splitting
from mlimb_cli.evaluation.metric_keys import EMPTY_LABELS, RANKING_KEYS
from mlimb_cli.evaluation.results_folder import ResultsFolder
from mlimb_cli.evaluation.study import Study, runner_for
from mlimb_cli.formats import catalogue
from mlimb_cli.recipes import specs
from mlimb_cli.recipes.outside import Outside
from mlimb_cli.recipes.steps import Recipe, Step
from mlimb_cli.recipes.suites import QUICK

__all__ = ["compare", "get"]


def get(names: str | Iterable[str], folder: str | os.PathLike[str] = ".") -> list[str]:
    """Download some of Mulan's public sets, as `mlimb get` does, and return the files' paths.

    Parameters
    ----------
    names : Such as "yeast". `mlimb get` lists them.
    folder : Where to put them.

    Examples
    --------
    >>> get([])
    []
    """
    sets = catalogue.chosen([names] if isinstance(names, str) else list(names))
    return [path for own in catalogue.fetch(sets, os.fspath(folder)) for path in own]


def _choices(part: Any, is_last: bool) -> list[list[Step]]:
    if isinstance(part, str):
        return specs.spec_choices(part, is_last)
    if isinstance(part, Estimator) and type(part).__module__.startswith("mlimb_cli."):
        of_data = ("embed", "nominal", "keep", "text")
        if given := [name for name in of_data if getattr(part, name, None) is not None]:
            raise UsageError(
                f"all methods of a study get the same data, so {given[0]} cannot be one method's",
                "Pass it to compare, load or as_dataset.",
            )
        if not is_last:
            return [[step] for step in specs.resampling(part._spec(), part._flags())]
        own = specs.recipe(part._spec(), part._flags())
        is_plain = own.resamples_once
        return [[s] for s in (*own.resamplers, own.model)] if is_plain else _choices(str(own), True)
    return [[Step(Outside.of(part, "model" if is_last else "resampler"), {})]]


def _recipe(method: Any) -> Recipe:
    if isinstance(method, str):
        return specs.recipe(method)
    parts = [step for _, step in method.steps] if _is_resampling_pipeline(method) else method
    parts = list(parts) if isinstance(parts, list | tuple) else [parts]
    choices = [own for at, p in enumerate(parts, 1) for own in _choices(p, at == len(parts))]
    return specs.recipe_of(choices, {})


def _is_resampling_pipeline(method: Any) -> bool:
    steps = [step for _, step in getattr(method, "steps", ())]
    return len(steps) > 1 and all(hasattr(step, "fit_resample") for step in steps[:-1])


def _recipes(methods: Any) -> dict[str, Recipe]:
    if isinstance(methods, Mapping):
        return {str(name): _recipe(method) for name, method in methods.items()}
    found: dict[str, Recipe] = {}
    for method in methods if isinstance(methods, list | tuple) else [methods]:
        name, method = specs.name_and_spec(method) if isinstance(method, str) else ("", method)
        made = _recipe(method)
        if (name := name or str(made)) in found:
            raise UsageError(f"two methods are named {shown(name)}", "Pass a dict by name.")
        found[name] = made
    return found


def _is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_data_set(given: Any) -> bool:
    is_pair = isinstance(given, tuple) and len(given) == 2 and all(map(np.ndim, given))
    return is_pair or _is_path(given) or isinstance(given, Dataset)


def _named(data: Any) -> Mapping[str, Any]:
    if isinstance(data, Mapping):
        return data
    sets = data if isinstance(data, list) else [data]
    if not all(isinstance(own, tuple) or _is_data_set(own) for own in sets):
        raise UsageError(
            "data holds something that is no data set", "Give arrays as a tuple (X, Y)."
        )
    if all(map(_is_path, sets)):
        by_name = cases.paired(list(map(os.fspath, sets)))
        return {name: own if len(own) == 2 else own[0] for name, own in by_name.items()}
    names = [os.fspath(own) if _is_path(own) else getattr(own, "name", "data") for own in sets]
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    return dict(zip(names, sets, strict=True))


def _case(name: str, given: Any, splitting: Splitting, options: dict[str, Any]) -> cases.Case:
    if isinstance(given, tuple) and len(given) == 2 and _is_data_set(given[0]):
        parts: list[Any] = [as_dataset(*own) if isinstance(own, tuple) else own for own in given]
        first, second = parts
        train = load(first, **options) if _is_path(first) else first
        test = load(second, like=train, **options) if _is_path(second) else second
        return cases.with_fixed_split(name, train, test, splitting)
    if _is_path(given):
        given = load(given, **options)
    data = as_dataset(*given) if isinstance(given, tuple) else as_dataset(given)
    return cases.cross_validated(replace(data, name=name), splitting)


def compare(
    data: Any,
    methods: Any = None,
    *,
    metric: str = "macro_f1",
    cv: int = 5,
    repeats: int = 1,
    folds: str = "stratified",
    empty_labels: str = "skip",
    output: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> comparison.Comparison:
    """Several methods on the same folds, as `mlimb compare` runs them.

    The result has `results`, `best`, `winner`, `ranking`, and `table()` of data sets by methods.

    Parameters
    ----------
    data : A path, a Dataset, a tuple (X, Y), or a tuple (train, test) of such for a fixed split.
        Or a list of those, or a dict of them by name.
    methods : A list, or a dict by name. Each is a SPEC, a multi-label estimator, or a tuple of
        resamplers and then a model, as SPECs or objects. By default, the command's quick set.
    metric, cv, repeats, folds, empty_labels, output, scheduler : The command's options.
    random_state : A seed or a NumPy generator.
    n_jobs : The most cores to use; None is all.
    **options : For reading paths, as in `load`.

    Examples
    --------
    >>> X, Y = [[j] for j in range(20)], [[j > 9, j < 5] for j in range(20)]
    >>> list(compare((X, Y), {"Trees": "br:base=tree", "Plain": "br"}, cv=2).table()["data"])
    ['Trees', 'Plain']
    """
    sound = metric in RANKING_KEYS and empty_labels in EMPTY_LABELS and cv > 1 and repeats > 0
    if not sound or folds not in ("stratified", "random"):
        raise UsageError(
            "an option has a value that it does not take", "See `mlimb compare --help`."
        )
    recipes, sets = _recipes(QUICK.methods if methods is None else methods), _named(data)
    if not recipes or not sets:
        raise UsageError("give at least one data set and one method")
    for outside in (own for made in recipes.values() for own in made.outsiders):
        outside.load()
    splitting = Splitting(cv, repeats, folds, seed_of(random_state))
    with parallel.limit(n_jobs):
        found = [_case(name, given, splitting, options) for name, given in sets.items()]
        folder = ResultsFolder(None if output is None else os.fspath(output))
        study = Study(found, recipes, folder, [metric], empty_labels)
        results = study.run(runner_for(scheduler))
    notes = [f"{case.data.name}: {note}" for case in found for note in case.notes] + study.notes
    notes += [f"{r.method} failed on {r.dataset}: {r.error}" for r in results if r.error]
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return comparison.compare(results, metric, cv)
