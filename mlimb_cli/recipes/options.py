"""The options of resamplers, learners and models.

Each is declared here once. The command's flags and their help, SPECs, and the parameters and
docstrings of the API's classes are all made from these declarations.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from mlimb_cli.recipes.per_label import per_label, tidy_rule


class Option(NamedTuple):
    """A setting of a method. The functions below make the usual kinds."""

    name: str
    default: Any  # None if the method works it out from the data, as `otherwise` says.
    help: str
    parse: Callable[[Any], Any]  # Takes text or a Python value. Raises ValueError if unfit.
    expected: str  # What `parse` takes, in words.
    metavar: str  # Empty for a switch.
    otherwise: str = ""
    repeatable: bool = False

    def with_default(self, default: Any, otherwise: str = "") -> "Option":
        """The same option, for a method that has another default."""
        return self._replace(default=default, otherwise=otherwise)

    @property
    def default_in_words(self) -> str:
        if self.default is None:
            return self.otherwise
        if isinstance(self.default, bool):
            return flag(self.name) if self.default else f"no-{flag(self.name)}"
        return spell(self.default)


def flag(name: str) -> str:
    """An option's name as it is typed, without the leading dashes."""
    return name.replace("_", "-")


def spell(value: Any) -> str:
    """An option's value as it is typed."""
    if isinstance(value, tuple):
        return ":".join(f"{number:g}" for number in value)
    return value if isinstance(value, str) else str(value).lower()


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def choice(name: str, default: str, help: str, choices: tuple[str, ...]) -> Option:
    """One of some words, in any case."""

    def parse(value: Any) -> str:
        word = str(value).lower()
        _require(word in choices)
        return word

    return Option(name, default, help, parse, "one of " + ", ".join(choices), "|".join(choices))


def whole(
    name: str, default: int, help: str, metavar: str = "N", least: int = 1, most: int = 1_000_000
) -> Option:
    """A whole number within bounds."""

    def parse(value: Any) -> int:
        number = int(str(value))
        _require(least <= number <= most)
        return number

    return Option(name, default, help, parse, f"a whole number from {least} to {most:,}", metavar)


def positive(
    name: str, default: float, help: str, metavar: str = "X", most: float = 1e12
) -> Option:
    """A number above 0."""

    def parse(value: Any) -> float:
        number = float(value)
        _require(1e-12 <= number <= most)
        return int(number) if number == math.floor(number) else number

    return Option(name, default, help, parse, f"a number above 0, up to {most:g}", metavar)


def switch(name: str, default: bool, help: str) -> Option:
    """On or off: `--name` and `--no-name`."""

    def parse(value: Any) -> bool:
        word = str(value).lower()
        _require(word in ("true", "yes", "1", "false", "no", "0"))
        return word in ("true", "yes", "1")

    return Option(name, default, help, parse, "true or false", "")


def _for_each_label(option: Option) -> Option:
    return option._replace(
        parse=per_label(option.parse),
        expected=f"{option.expected} (once for all labels, or after LABEL:)",
        metavar=f"[LABEL:]{option.metavar}",
        repeatable=True,
    )


def _probability(value: Any) -> float:
    _require(0.5 <= float(value) < 1)
    return float(value)


def _interval(value: Any) -> tuple[float, float]:
    low, high = map(float, value.split(":") if isinstance(value, str) else value)
    _require(0 <= low <= high <= 1)
    return low, high


# Resamplers.
PERCENT = positive("percent", 10, "The most rows to add or delete, in percent.", "P", 10_000)
NEIGHBORS = whole("neighbors", 5, "Neighbours of each row.", "K", most=1000)
STRATEGY = choice(
    "strategy",
    "ranking",
    "MLSMOTE: how a new row's labels are voted.",
    ("ranking", "union", "intersection"),
)
DISTANCE = positive(
    "distance", 0.75, "MLeNN, MLTL: labelsets further apart than this differ.", "T", 1
)
SCOPE = choice("scope", "majority", "MLTL: the rows that it may delete.", ("majority", "all"))
ENSEMBLE = whole("ensemble", 1, "Average N models, each after a resample of its own.", most=100)

# Learners.
CLASS_WEIGHT = choice(
    "class_weight", "none", "Give classes equal total weight.", ("none", "balanced")
)
PENALTY = choice("penalty", "l2", "Logistic regression: the penalty.", ("l1", "l2"))
STRENGTH = positive("strength", 1, "Logistic regression: the penalty's weight, 1/C.")
MIN_LEAF = whole("min_leaf", 2, "Trees: the fewest rows in a leaf.")
MAX_FEATURES = choice(
    "max_features", "all", "Trees: the features tried at each split.", ("all", "sqrt")
)
PRUNE = switch("prune", True, "The tree base: prune as C4.5 does.")

# Models.
SCALE = switch("scale", True, "Scale features by the training rows.")
THRESHOLD = _for_each_label(
    Option(
        "threshold",
        0.5,
        "Where to cut scores: a number, balance, f1, micro-f1, recall=R, precision=P or top=K.",
        tidy_rule,
        "a number from 0 to 1, balance, f1, micro-f1, recall=R, precision=P or top=K, with R and P "
        "from 0 to 1",
        "RULE",
    )
)
CONFIDENCE = Option(
    "confidence",
    None,
    "The probability with which a floor on recall or precision must hold.",
    _probability,
    "a number from 0.5 to below 1",
    "C",
    "none",
)
PROFILES = whole("profiles", 70, "DMBRC: k-means clusters.")
COST_FN = _for_each_label(positive("cost_fn", 1, "Balance: the cost of a false negative."))
COST_FP = _for_each_label(positive("cost_fp", 1, "Balance: the cost of a false positive."))
PRIOR_BOX = Option(
    "prior_box",
    (0, 1),
    "DMBRC: the range of priors to guard against.",
    _interval,
    "LOW:HIGH with 0 <= LOW <= HIGH <= 1",
    "LOW:HIGH",
)
COUNT_SELF = switch(
    "count_self", False, "ML-kNN: a training row is its own neighbour, as in scikit-multilearn."
)
SUBSET_SIZE = whole("subset_size", 3, "RAkEL: labels in each subset.", "K", most=20)
SUBSETS = whole("subsets", 1, "RAkEL: the number of subsets.", "M").with_default(
    None, "twice the labels"
)
COUPLINGS = whole("couplings", 10, "COCOA: the other labels that each is coupled with.", "K")
CHAINS = whole("chains", 10, "ECC, ECCRU3: the chains, on average.", most=1000)
CLUSTERS = whole("clusters", 4, "HOMER: groups of labels at each node.", "K", least=2)
