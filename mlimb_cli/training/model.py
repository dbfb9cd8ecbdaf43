"""A trained model: the attributes that it expects, its preparation, and its classifier."""

from dataclasses import dataclass, field

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core import host, parallel
from mlimb_cli.core.matrices import Array, Matrix, row_width, spans
from mlimb_cli.core.storable import IndexGrid, Storable, require, within
from mlimb_cli.data.conventions import Conventions, Precedent
from mlimb_cli.data.schema import Attribute
from mlimb_cli.features.encoding import level_counts
from mlimb_cli.features.preparation import Preparation
from mlimb_cli.training.familiarity import TrainingRows


@dataclass(frozen=True, eq=False)
class Model(Storable):
    """Everything that a model file holds."""

    method: str  # The SPEC that it was trained with.
    features: tuple[Attribute, ...]
    labels: tuple[str, ...]
    preparation: Preparation
    classifier: FittedClassifier
    conventions: Conventions = field(default_factory=Conventions)
    training_rows: TrainingRows | None = None
    ancestry: IndexGrid | None = None  # Pairs of a child label and its parent, deepest first.

    @property
    def precedent(self) -> Precedent:
        return Precedent(self.features, self.labels, self.conventions)

    def check(self, inputs: int) -> int:
        require(self.features, self.labels, len(set(self.labels)) == len(self.labels))
        require(
            self.conventions.sound, self.training_rows is None or self.training_rows.check(inputs)
        )
        if self.ancestry is not None:
            require(self.ancestry.shape[1] == 2, within(self.ancestry, len(self.labels)))
        require(np.array_equal(self.preparation.levels, level_counts(self.features)))
        require(self.classifier.check(self.preparation.check(inputs)) == len(self.labels))
        return len(self.labels)

    def predict(self, x: Matrix) -> tuple[Array, Array]:
        """Decisions and scores for features that are already in the model's order and coding."""

        def predict_span(span: slice) -> tuple[Array, Array]:
            return self.classifier.predict(self.preparation.transform(x[span]))

        decisions = np.empty((x.shape[0], len(self.labels)), bool)
        scores = np.empty(decisions.shape)
        blocks = list(spans(x.shape[0], row_width(x) + 8 * len(self.labels)))
        with host.serial_blas:
            for span, found in zip(blocks, parallel.imap(predict_span, blocks), strict=True):
                decisions[span], scores[span] = found
        for child, parent in () if self.ancestry is None else self.ancestry:
            orphaned = decisions[:, child] & ~decisions[:, parent]
            decisions[orphaned, parent], scores[orphaned, parent] = True, scores[orphaned, child]
        return decisions, scores
