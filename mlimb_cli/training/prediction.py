"""A model at work on a data set of any size."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, Matrix, dense, spans, stack
from mlimb_cli.data.alignment import Alignment
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Schema
from mlimb_cli.data.texts import key_attributes, with_text_keys
from mlimb_cli.training.familiarity import Tally
from mlimb_cli.training.model import Model

_KEPT_ROWS = 3000
_TEXT_ROWS = 2000  # In a block. A text takes far more room than its cell of the features.


class _Block(NamedTuple):
    span: slice
    x: Matrix
    texts: list[Array]
    embedded: Array | None


class Prediction:
    """Iterate over it for each block's span, decisions and scores. Then `tally` and `notes` hold.

    `count_seen` asks which rows the model was trained on, and keeps the `last_rows`.
    """

    def __init__(self, model: Model, data: Dataset, count_seen: bool = False) -> None:
        self._model, self._count_seen = model, count_seen
        self._alignment = Alignment(model.precedent, data)
        self._last: deque[Matrix] = deque()
        self._keyed = key_attributes(model.learnt_attributes)
        self.tally = Tally(0, 0, np.zeros(len(self._keyed)), np.zeros(len(self._keyed)))
        if model.encoder:
            model.encoder.open()

    def _blocks(self) -> Iterator[_Block]:
        for whole, all_x in self._alignment.blocks(0 if self._model.is_sparse else None):
            if self._count_seen:
                self._keep(all_x)
            most = _TEXT_ROWS if self._model.texts else all_x.shape[0]
            for part in spans(all_x.shape[0], 1, most):
                span = slice(whole.start + part.start, whole.start + part.stop)
                texts = [column[span] for column in self._alignment.texts]
                encoder = self._model.encoder  # It runs here, where it can show its progress.
                x = all_x if most >= all_x.shape[0] else all_x[part]
                yield _Block(span, x, texts, encoder(texts) if encoder else None)

    def _keep(self, x: Matrix) -> None:
        self._last.append(x[-_KEPT_ROWS:])
        while sum(own.shape[0] for own in self._last) - self._last[0].shape[0] >= _KEPT_ROWS:
            self._last.popleft()

    def last_rows(self) -> Dataset:
        """The features of the last few thousand rows, without reading them again."""
        x = stack(list(self._last))
        labels = Labels.from_cells(np.zeros((x.shape[0], 0)))
        return Dataset("", Schema("", self._model.features, ()), labels, MemorySource(x))

    def _predict(self, block: _Block) -> tuple[slice, Array, Array, Tally | None]:
        (span, x, texts, embedded), memory = block, self._model.training_rows
        tally = memory.tally(with_text_keys(x, texts), self._count_seen) if memory else None
        return span, *self._model.predict(x, texts, embedded), tally

    def __iter__(self) -> Iterator[tuple[slice, Array, Array]]:
        blocks = parallel.imap(self._predict, self._blocks(), most=4, ahead=1)
        for span, decisions, scores, tally in blocks:
            if tally:
                self.tally = self.tally.plus(tally)
            yield span, decisions, scores

    def dense_blocks(self, of_scores: bool) -> Iterator[tuple[slice, Array]]:
        """The scores or the decisions, as arrays of a bounded size."""
        for whole, *found in self:
            values = found[of_scores]
            for part in spans(values.shape[0], values.shape[1]):
                yield slice(whole.start + part.start, whole.start + part.stop), dense(values[part])

    def whole(self, rows: int) -> tuple[Array, Array]:
        """The decisions and scores of all `rows` rows."""
        if self._model.is_sparse:
            found = [self._model.predict(np.empty((0, 0))), *(own[1:] for own in self)]
            decisions, scores = map(stack, zip(*found, strict=True))
            return decisions, scores
        decisions = np.empty((rows, len(self._model.labels)), bool)
        scores = np.empty(decisions.shape)
        for span, decided, scored in self:
            decisions[span], scores[span] = decided, scored
        return decisions, scores

    @property
    def faults(self) -> list[str]:
        """About columns that have gone wrong since training."""
        memory, features = self._model.training_rows, self._model.learnt_attributes
        if memory is None:
            return []
        # A new category counts as missing too, but has a note of its own.
        is_new = [attribute.name in self._alignment.new_values for attribute in self._keyed]
        tally = self.tally._replace(missing=np.where(is_new, 0, self.tally.missing))
        return list(memory.remarks(tally, features))

    @property
    def notes(self) -> list[str]:
        return [*self._alignment.notes, *self.faults]
