"""A trained model: the attributes that it expects, its preparation, and its classifier."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core import host, parallel
from mlimb_cli.core.matrices import Array, Matrix, row_width, spans
from mlimb_cli.core.storable import Storable, require
from mlimb_cli.data.alignment import Alignment
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.data.schema import Attribute
from mlimb_cli.features.encoding import level_counts
from mlimb_cli.features.preparation import Preparation


@dataclass(frozen=True, eq=False)
class Model(Storable):
    """Everything that a model file holds."""

    method: str  # The SPEC that it was trained with.
    features: tuple[Attribute, ...]
    labels: tuple[str, ...]
    preparation: Preparation
    classifier: FittedClassifier
    conventions: Conventions = field(default_factory=Conventions)

    def check(self, inputs: int) -> int:
        require(self.features, self.labels, len(set(self.labels)) == len(self.labels))
        require(self.conventions.dates in (None, "day-first", "month-first"))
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
        return decisions, scores

    def predict_blocks(self, alignment: Alignment) -> Iterator[tuple[slice, Array, Array]]:
        """A data set of any size, block by block: its span, the decisions and the scores."""

        def predict_block(block: tuple[slice, Matrix]) -> tuple[slice, Array, Array]:
            span, x = block
            return span, *self.predict(x)

        return parallel.imap(predict_block, alignment.blocks(), most=4, ahead=1)
