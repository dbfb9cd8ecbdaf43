"""From curves to cuts, by the rule that the user chose for each label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.storable import Indices, Storable, Vector, require
from mlimb_cli.decisions.curves import Curves
from mlimb_cli.decisions.f1 import f1_cuts
from mlimb_cli.decisions.floors import precision_cut, recall_cut
from mlimb_cli.decisions.minimax import minimax_point
from mlimb_cli.errors import UsageError
from mlimb_cli.recipes.methods import DECISION_OPTIONS, OPTIONS
from mlimb_cli.recipes.options import flag
from mlimb_cli.recipes.per_label import for_each_label, parse_rule

# With this many positives, a label's own rows count half: see `Curves.curve`.
_HALF_TRUSTED_FOR_BALANCE, _HALF_TRUSTED_FOR_F1 = 30, 2000
_FLOORS = {"recall": recall_cut, "precision": precision_cut}
_USED_BY = {"confidence": tuple(_FLOORS)} | dict.fromkeys(
    ("cost_fn", "cost_fp", "prior_box"), ("balance",)
)


@dataclass(frozen=True, eq=False)
class Aims(Storable):
    """What the user asked for. The first three have a value for each label."""

    rules: tuple[str, ...]
    cost_fn: Vector
    cost_fp: Vector
    prior_box: Vector
    confidence: float | None = None

    @classmethod
    def usual(cls, labels: int, rule: str) -> "Aims":
        return cls((rule,) * labels, np.ones(labels), np.ones(labels), np.array([0.0, 1.0]))

    @classmethod
    def from_options(
        cls, labels: Sequence[str], options: Mapping[str, Any], is_dmbrc: bool
    ) -> tuple["Aims", dict[str, Any]]:
        """From the options of DMBRC, or else of `br`. Also the options that are no aims."""
        aims = cls.usual(len(labels), "balance" if is_dmbrc else "0.5").changed(labels, options)
        aims.refuse_idle(options)
        return aims, {name: own for name, own in options.items() if name not in DECISION_OPTIONS}

    def changed(self, labels: Sequence[str], options: Mapping[str, Any]) -> "Aims":
        """With the command-line `options` that are not None."""
        given = {name: value for name, value in options.items() if value is not None}

        def each(option: str, now: Sequence[Any] | Array) -> list[Any]:
            return for_each_label(option, given[option], labels, now) if option in given else [*now]

        return replace(
            self,
            rules=tuple(each("threshold", self.rules)),
            cost_fn=np.array(each("cost_fn", self.cost_fn), float),
            cost_fp=np.array(each("cost_fp", self.cost_fp), float),
            prior_box=np.array(given.get("prior_box", self.prior_box), float),
            confidence=given.get("confidence", self.confidence),
        )

    def check(self, inputs: int) -> int:
        require(len(self.rules) == len(self.cost_fn) == len(self.cost_fp), len(self.prior_box) == 2)
        require((self.cost_fn > 0).all(), (self.cost_fp > 0).all())
        require(self.confidence is None or 0 < self.confidence < 1)
        for rule in self.rules:
            parse_rule(rule)
        return len(self.rules)

    def refuse_idle(self, options: Mapping[str, Any]) -> None:
        """An option that no label's rule uses is a usage error."""
        for name, kinds in _USED_BY.items():
            is_set = options.get(name) not in (None, OPTIONS[name].default)
            if is_set and not self.labels_with(*kinds):
                raise UsageError(
                    f"--{flag(name)} applies only with --threshold {' or '.join(kinds)}"
                )

    def labels_with(self, *kinds: str) -> list[int]:
        return [j for j, rule in enumerate(self.rules) if parse_rule(rule).kind in kinds]


@dataclass(frozen=True, eq=False)
class Cuts(Storable):
    """For each label."""

    thresholds: Vector  # A score above it is positive.
    top: Indices  # If not 0, the label is positive among this many of a row's highest instead.
    prior: Vector  # The least favourable one under `balance`, and otherwise NaN.
    unmet: Indices  # 1 where no cut keeps the label's floor.

    def check(self, inputs: int) -> int:
        require(len(self.thresholds) == len(self.top) == len(self.prior) == len(self.unmet))
        return len(self.top)

    def decide(self, scores: Array) -> Array:
        decisions = scores > self.thresholds
        if len(ranked := np.flatnonzero(self.top)):
            order = np.argsort(-scores, axis=1, kind="stable")
            decisions[:, ranked] = np.argsort(order, axis=1)[:, ranked] < self.top[ranked]
        return decisions

    def decide_cells(self, scores: Matrix) -> Array:
        """The same for the stored cells of sparse scores."""
        decided, top = scores.data > self.thresholds[scores.indices], self.top[scores.indices]
        if top.any():
            rows = np.repeat(np.arange(scores.shape[0]), np.diff(scores.indptr))
            place = np.argsort(np.lexsort((-scores.data, rows))) - scores.indptr[rows]
            decided = np.where(top > 0, place < top, decided)
        return decided


def cuts_for(curves: Curves, aims: Aims) -> Cuts:
    """A label with one class keeps the cut at one half, unless it is given a number."""
    count = len(aims.rules)
    thresholds, prior = np.full(count, 0.5), np.full(count, np.nan)
    top, unmet = np.zeros((2, count), np.int64)
    for j, (kind, value) in enumerate(map(parse_rule, aims.rules)):
        if kind == "number":
            thresholds[j] = value
        elif kind == "top":
            top[j] = value
        elif not curves.varies(j):
            continue
        elif kind == "balance":
            curve, (low, high) = curves.curve(j, _HALF_TRUSTED_FOR_BALANCE), aims.prior_box
            costs = aims.cost_fn[j], aims.cost_fp[j]
            cuts, fnr, fpr = (own[curve.first :] for own in (curve.cuts, curve.fnr, curve.fpr))
            cut = minimax_point(cuts, fnr, fpr, *costs, (low, high))
            thresholds[j], prior[j] = cut.threshold, cut.prior
        elif kind == "f1":
            [thresholds[j]] = f1_cuts([curves.curve(j, _HALF_TRUSTED_FOR_F1)])
        elif kind in _FLOORS:
            found = _FLOORS[kind](curves.curve(j), value, aims.confidence, curves.independent[j])
            thresholds[j], unmet[j] = found.cut, not found.holds
    if together := list(filter(curves.varies, aims.labels_with("micro-f1"))):
        thresholds[together] = f1_cuts([curves.curve(j, _HALF_TRUSTED_FOR_F1) for j in together])
    return Cuts(thresholds, top, prior, unmet)
