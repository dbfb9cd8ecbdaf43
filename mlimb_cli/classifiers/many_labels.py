"""The default model and `br`, where rows times labels is too much to hold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlimb_cli.classifiers.adjustable import Adjustable
from mlimb_cli.core.hashing import rough_fingerprints
from mlimb_cli.core.matrices import Array, Matrix, csr, stack
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import group_numbers, groups_of
from mlimb_cli.data.labels import Labels
from mlimb_cli.decisions.curves import sparse_curves
from mlimb_cli.decisions.rules import Aims, cuts_for
from mlimb_cli.learners.shortlisted import FOLDS, Folds, Shortlisted, fit_shortlisted


@dataclass(frozen=True, eq=False)
class ManyLabels(Adjustable):
    """Its decisions and scores are sparse: a label that is not on a row's shortlist is negative."""

    scorer: Shortlisted  # type: ignore[assignment]

    def predict(self, z: Matrix) -> tuple[Matrix, Matrix]:
        scores = self.scorer.scores(z)
        decided = self.cuts.decide_cells(scores)
        if self.centred:
            # In a way that keeps the order within a row, which is what so many labels need.
            scores.data = (scores.data.clip(1e-12) + decided) / 2
        decisions = csr((decided, scores.indices, scores.indptr), scores.shape, copy=True)
        decisions.eliminate_zeros()
        return decisions, scores


class Rows(NamedTuple):
    """Their prepared features, or else their scores."""

    values: Matrix
    labels: Labels
    weights: Array

    def take(self, rows: Array) -> "Rows":
        return Rows(self.values[rows], self.labels.take(rows), self.weights[rows])


def _folds(data: Dataset, groups: Array, rng: np.random.Generator) -> Folds:
    provenance, fold = data.provenance, (rng.permutation(groups.max() + 1) % FOLDS)[groups]
    is_held_out = fold[:, None] == np.arange(FOLDS)
    if provenance.parents is not None:  # A synthetic row leaves with each of them.
        is_held_out |= provenance.parents @ is_held_out > 0
    observed = ~provenance.added_rows(len(data))
    return Folds(fold, ~is_held_out, observed, data.labels.reunited(provenance.copies))


def fit(
    data: Dataset, rows: Rows, deleted: list[Rows], seed: int, is_dmbrc: bool, **options: Any
) -> ManyLabels:
    """`deleted` are those that a resampler took out. Of the options, only the rules count."""
    aims, _ = Aims.from_options(data.label_names, options, is_dmbrc)
    rng, keys = np.random.default_rng(seed), rough_fingerprints(rows.values)
    if (groups := groups_of(data)) is None:
        groups = group_numbers(keys)
    folds = _folds(data, groups, rng)
    scorer, held_out = fit_shortlisted(*rows, folds, rng)

    parts = [Rows(held_out, folds.truth, rows.weights).take(folds.observed)]
    for gone in deleted:
        z, labels, weights = gone.take(~np.isin(rough_fingerprints(gone.values), keys))
        if len(weights):
            weights = weights * rows.weights.mean() / gone.weights.mean()
            parts.append(Rows(scorer.scores(z), labels, weights))
    alone = groups.max() + 1 + np.arange(sum(len(own.weights) for own in parts[1:]))
    curves = sparse_curves(
        stack([own.values for own in parts]),
        Labels.concatenate([own.labels for own in parts]),
        np.concatenate([own.weights for own in parts]),
        np.append(groups[folds.observed], alone),
    )
    return ManyLabels(scorer, curves, aims, cuts_for(curves, aims), is_dmbrc)
