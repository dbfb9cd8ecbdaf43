"""The default model and `br`, where rows times labels is too much to hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.classifiers.adjustable import Adjustable
from mlimb_cli.core.hashing import rough_fingerprints
from mlimb_cli.core.matrices import Array, Matrix, csr
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import group_numbers, groups_of
from mlimb_cli.decisions.curves import sparse_curves
from mlimb_cli.decisions.rules import Aims, cuts_for
from mlimb_cli.learners.shortlisted import FOLDS, Shortlisted, fit_shortlisted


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


def fit(
    data: Dataset, z: Matrix, weights: Array, seed: int, is_dmbrc: bool, **options: Any
) -> ManyLabels:
    """Of the options, only the rules count."""
    aims, _ = Aims.from_options(data.label_names, options, is_dmbrc)
    rng, groups = np.random.default_rng(seed), groups_of(data)
    if groups is None:
        groups = group_numbers(rough_fingerprints(z))
    fold = (rng.permutation(groups.max() + 1) % FOLDS)[groups]
    observed = ~data.provenance.added_rows(len(data))
    is_held_out = fold[:, None] == np.arange(FOLDS)
    if (parents := data.provenance.parents) is not None:  # A synthetic row leaves with each.
        is_held_out |= parents @ is_held_out > 0
    scorer, held_out = fit_shortlisted(z, data.labels, weights, fold, ~is_held_out, observed, rng)
    curves = sparse_curves(
        held_out[observed], data.labels.take(observed), weights[observed], groups[observed]
    )
    return ManyLabels(scorer, curves, aims, cuts_for(curves, aims), is_dmbrc)
