"""The options of resamplers and models, declared once for flags, SPECs and the Python API."""

import math
from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple


class Option(NamedTuple):
    """`parse` takes a text or a Python value, and raises ValueError if it is not `expected`."""

    parse: Callable[[Any], Any]
    expected: str
    metavar: str  # Empty for a switch.
    help: str


class Variant(NamedTuple):
    """What one value of `--base` or `--partition` brings with it."""

    options: Mapping[str, Any]
    scaling: str = "standard"


class Method(NamedTuple):
    """An entry in the table of resamplers or of models. Options map to their defaults."""

    target: str  # module:function, imported on use so that help needs no NumPy.
    summary: str
    options: Mapping[str, Any]
    scaling: str = "standard"
    variants: tuple[str, Mapping[str, Variant]] | None = None
    deletes: bool = False

    def module(self) -> ModuleType:
        return import_module("mlimb_cli." + self.target.partition(":")[0])

    def function(self) -> Callable[..., Any]:
        return getattr(self.module(), self.target.partition(":")[2])


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _choice(help: str, *choices: str) -> Option:
    def parse(value: Any) -> str:
        return choices[choices.index(str(value).lower())]

    return Option(parse, "one of " + ", ".join(choices), "|".join(choices), help)


def _whole(least: int, metavar: str, help: str, most: int = 1_000_000) -> Option:
    def parse(value: Any) -> int:
        _require(least <= (number := int(str(value))) <= most)
        return number

    return Option(parse, f"a whole number from {least} to {most:,}", metavar, help)


def _positive(metavar: str, help: str, most: float = 1e12) -> Option:
    def parse(value: Any) -> float:
        _require(1e-12 <= (number := float(value)) <= most)
        return int(number) if number == math.floor(number) else number

    return Option(parse, f"a number above 0, up to {most:g}", metavar, help)


def _switch(help: str) -> Option:
    def parse(value: Any) -> bool:
        return ["false", "true", "no", "yes", "0", "1"].index(str(value).lower()) % 2 == 1

    return Option(parse, "true or false", "", help)


def _threshold(value: Any) -> float | str:
    _require(value == "f1" or 0 <= float(value) <= 1)
    return "f1" if value == "f1" else float(value)


def _box(value: Any) -> tuple[float, float]:
    low, high = map(float, value.split(":") if isinstance(value, str) else value)
    _require(0 <= low <= high <= 1)
    return low, high


OPTIONS = {
    "percent": _positive("P", "Rows to add or delete, in percent. [default: 10]", 10_000),
    "neighbors": _whole(1, "K", "Neighbours of each row. [default: by method]", 1000),
    "count_self": _switch("ML-kNN: a training row is its own neighbour, as in scikit-multilearn."),
    "strategy": _choice(
        "MLSMOTE: how a new row's labels are voted. [default: ranking]",
        "ranking",
        "union",
        "intersection",
    ),
    "distance": _positive("T", "MLeNN, MLTL: labelsets further apart than this differ.", 1),
    "scope": _choice("MLTL: the rows that it may delete. [default: majority]", "majority", "all"),
    "base": _choice(
        "The base learner. [default: logistic]", "logistic", "tree", "forest", "kernel"
    ),
    "class_weight": _choice("Give classes equal total weight. [default: none]", "none", "balanced"),
    "threshold": Option(
        _threshold,
        "a number from 0 to 1, or f1",
        "NUMBER|f1",
        "BR: where to cut scores; f1 tunes it on held-out scores. [default: 0.5]",
    ),
    "scale": _switch("Scale features by the training rows. [default: scale]"),
    "penalty": _choice("Logistic regression: the penalty. [default: l2]", "l1", "l2"),
    "strength": _positive("X", "Logistic regression: the penalty's weight, 1/C. [default: 1]"),
    "min_leaf": _whole(1, "N", "Trees: the fewest rows in a leaf. [default: by method]"),
    "max_features": _choice("Trees: the features tried at each split.", "all", "sqrt"),
    "prune": _switch("The tree base: prune as C4.5 does. [default: prune]"),
    "partition": _choice(
        "DMBRC: how rows map to profiles. [default: score]", "score", "kmeans", "tree"
    ),
    "profiles": _whole(1, "N", "DMBRC: k-means clusters. [default: 70]"),
    "cost_fn": _positive("X", "DMBRC: the cost of a false negative. [default: 1]"),
    "cost_fp": _positive("X", "DMBRC: the cost of a false positive. [default: 1]"),
    "prior_box": Option(
        _box,
        "LOW:HIGH with 0 <= LOW <= HIGH <= 1",
        "LOW:HIGH",
        "DMBRC: the range of priors to guard against. [default: 0:1]",
    ),
    "subset_size": _whole(1, "K", "RAkEL: labels in each subset. [default: 3]", 20),
    "subsets": _whole(1, "M", "RAkEL: the number of subsets. [default: twice the labels]"),
    "clusters": _whole(2, "K", "HOMER: groups of labels at each node. [default: 4]"),
}


def flag(name: str) -> str:
    return name.replace("_", "-")
