"""An ensemble of classifiers, one for each resample, as in EMLSOL (Liu et al. 2022)."""

from dataclasses import dataclass

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.storable import Vector, require


@dataclass(frozen=True, eq=False)
class Averaged(FittedClassifier):
    """The score is the members' mean. Without `thresholds` for it, the members vote."""

    members: tuple[FittedClassifier, ...]
    thresholds: Vector | None = None

    def check(self, inputs: int) -> int:
        sizes = {member.check(inputs) for member in self.members}
        require(len(sizes) == 1, self.thresholds is None or sizes == {len(self.thresholds)})
        return sizes.pop()

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        found = [member.predict(z) for member in self.members]
        votes, scores = (np.mean(own, axis=0) for own in zip(*found, strict=True))
        if self.thresholds is not None:
            return scores > self.thresholds, scores
        return (votes > 0.5) | ((votes == 0.5) & (scores > 0.5)), scores
