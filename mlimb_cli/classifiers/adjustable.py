"""A scorer with its held-out curves, which can be cut again to any aim."""

from dataclasses import dataclass, replace

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core.hashing import rough_fingerprints
from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.storable import require
from mlimb_cli.decisions.curves import Curves, curves_of
from mlimb_cli.decisions.rules import Aims, Cuts, cuts_for
from mlimb_cli.learners.learner import Learner
from mlimb_cli.learners.scorers import Scorer, logit, sigmoid
from mlimb_cli.learners.task import Task


@dataclass(frozen=True, eq=False)
class Adjustable(FittedClassifier):
    """`scorer` gives probabilities."""

    scorer: Scorer
    curves: Curves
    aims: Aims
    cuts: Cuts
    is_dmbrc: bool = False

    def check(self, inputs: int) -> int:
        sizes = {part.check(inputs) for part in (self.scorer, self.curves, self.aims, self.cuts)}
        require(len(sizes) == 1)
        return sizes.pop()

    @property
    def centred(self) -> bool:
        """DMBRC's scores are shifted so that each label's cut is at one half."""
        return self.is_dmbrc and set(self.aims.rules) == {"balance"}

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = self.scorer.scores(z)
        decisions = self.cuts.decide(scores)
        if self.centred:
            scores = sigmoid(logit(scores) - logit(self.cuts.thresholds))
            scores = np.where(decisions, scores.clip(0.5 + 1e-12), scores.clip(max=0.5))
        return decisions, scores

    def adjusted(self, aims: Aims, curves: Curves | None = None) -> "Adjustable":
        curves = curves or self.curves
        return replace(self, curves=curves, aims=aims, cuts=cuts_for(curves, aims))


def fit_adjustable(task: Task, learner: Learner, aims: Aims, is_dmbrc: bool = False) -> Adjustable:
    validated, holdout = learner.validate(task), task.holdout
    parts = [(validated.by_row(task), holdout.y, task.weights, holdout.group[holdout.unit])]
    for gone in task.deleted():
        new = np.flatnonzero(~np.isin(rough_fingerprints(gone.z), rough_fingerprints(task.z)))
        if len(new):
            groups = parts[-1][-1].max() + 1 + np.arange(len(new))
            weights = gone.weights[new] * task.weights.mean() / gone.weights.mean()
            parts.append((validated.scorer.scores(gone.z[new]), gone.y[new], weights, groups))
    curves = curves_of(
        *(np.concatenate(own) if len(own) > 1 else own[0] for own in zip(*parts, strict=True))
    )
    return Adjustable(validated.scorer, curves, aims, cuts_for(curves, aims), is_dmbrc)
