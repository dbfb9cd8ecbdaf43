"""A trained model: the attributes that it expects, its preparation, and its classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.classifiers.many_labels import ManyLabels
from mlimb_cli.core import host, parallel
from mlimb_cli.core.matrices import Array, Matrix, csr, row_width, spans, stack
from mlimb_cli.core.storable import IndexGrid, Storable, require, within
from mlimb_cli.data.conventions import Conventions, Precedent
from mlimb_cli.data.schema import Attribute
from mlimb_cli.data.texts import key_attributes
from mlimb_cli.errors import UsageError
from mlimb_cli.features.encoder import Encoder
from mlimb_cli.features.encoding import level_counts
from mlimb_cli.features.preparation import Preparation
from mlimb_cli.features.texts import Texts
from mlimb_cli.training.familiarity import TrainingRows

_SPARSE_ROWS = 20_000  # At once.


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
    texts: Texts | None = None

    @property
    def learnt_attributes(self) -> tuple[Attribute, ...]:
        """The features, then the texts."""
        names = self.texts.names if self.texts else ()
        return (*self.features, *(Attribute(name, "string") for name in names))

    @property
    def encoder(self) -> Encoder | None:
        return self.texts.encoder if self.texts else None

    @property
    def is_sparse(self) -> bool:
        """Whether its decisions and scores are."""
        return isinstance(self.classifier, ManyLabels)

    def with_encoder_at(self, name: str | None) -> "Model":
        """For `--embed`, which says where the encoder is that the model needs."""
        if name is None:
            return self
        if self.texts is None or self.encoder is None:
            raise UsageError("--embed does not apply: the model was trained without it")
        return replace(self, texts=replace(self.texts, encoder=self.encoder.found_at(name)))

    @property
    def precedent(self) -> Precedent:
        return Precedent(self.learnt_attributes, self.labels, self.conventions)

    def check(self, inputs: int) -> int:
        require(self.learnt_attributes, self.labels, len(set(self.labels)) == len(self.labels))
        require(self.conventions.sound, all(a.kind != "string" for a in self.features))
        if self.training_rows:
            self.training_rows.check(len(key_attributes(self.learnt_attributes)))
        if self.ancestry is not None:
            require(self.ancestry.shape[1] == 2, within(self.ancestry, len(self.labels)))
        require(np.array_equal(self.preparation.levels, level_counts(self.features)))
        width = self.preparation.check(inputs)
        width = self.texts.check(width) if self.texts else width
        require(self.classifier.check(width) == len(self.labels))
        return len(self.labels)

    def predict(
        self, x: Matrix, texts: Sequence[Array] = (), embedded: Array | None = None
    ) -> tuple[Matrix, Matrix]:
        """Decisions and scores for features that are already in the model's order and coding."""

        def predict_span(span: slice) -> tuple[Array, Array]:
            z = self.preparation.transform(x[span])
            if self.texts:
                vectors = None if embedded is None else embedded[span]
                z = self.texts.beside(z, [column[span] for column in texts], vectors)
            return self.classifier.predict(z)

        if self.is_sparse:
            return self._predict_sparse(predict_span, x.shape[0])
        decisions = np.empty((x.shape[0], len(self.labels)), bool)
        scores = np.empty(decisions.shape)
        width = row_width(x) + 8 * len(self.labels) + (self.encoder.width if self.encoder else 0)
        blocks = list(spans(x.shape[0], width))
        with host.serial_blas:
            for span, found in zip(blocks, parallel.imap(predict_span, blocks), strict=True):
                decisions[span], scores[span] = found
        for child, parent in () if self.ancestry is None else self.ancestry:
            orphaned = decisions[:, child] & ~decisions[:, parent]
            decisions[orphaned, parent], scores[orphaned, parent] = True, scores[orphaned, child]
        return decisions, scores

    def _predict_sparse(
        self, predict_span: Callable[[slice], tuple[Matrix, Matrix]], rows: int
    ) -> tuple[Matrix, Matrix]:
        nothing = csr((0, len(self.labels)), dtype=bool)
        with host.serial_blas:
            found = [(nothing, nothing), *map(predict_span, spans(rows, 1, _SPARSE_ROWS))]
        decisions, scores = map(stack, zip(*found, strict=True))
        if self.ancestry is not None:
            links = np.ones(len(self.ancestry), bool), tuple(self.ancestry.T)
            parents = csr(links, (len(self.labels),) * 2)
            while (orphaned := decisions @ parents > decisions).nnz:
                decisions, scores = decisions + orphaned, scores.maximum(0.5 * orphaned)
        return decisions, scores
