"""What fitting a classifier gives."""

from dataclasses import dataclass

from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.storable import Storable, Vector, require
from mlimb_cli.learners.scorers import Scorer


class FittedClassifier(Storable):
    """Decides the labels of rows, from their prepared features."""

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        """Each label's decision, and its score from 0 to 1."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Thresholded(FittedClassifier):
    """A label is positive where its score is above its threshold."""

    scorer: Scorer
    thresholds: Vector

    def check(self, inputs: int) -> int:
        require(self.scorer.check(inputs) == len(self.thresholds))
        return len(self.thresholds)

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = self.scorer.scores(z)
        return scores > self.thresholds, scores
