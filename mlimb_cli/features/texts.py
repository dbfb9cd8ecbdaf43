"""Texts beside a table's prepared features: the table's columns, the terms, and the embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, csr, is_sparse, mapped, stack
from mlimb_cli.core.storable import Storable, require
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.features.encoder import Encoder
from mlimb_cli.features.vocabulary import Vocabulary, fit_vocabulary

_LEAST_LENGTH = 5.0  # Unit rows would be penalised too much beside standardised columns.


class TextLayout(NamedTuple):
    """Where the texts are among the prepared features, for a learner that treats them apart.

    Attributes
    ----------
    terms, embedded : Their columns. All others are the table's.
    length : Of each row's terms.
    spellings : Terms by terms. A word's row holds its grams, which the features leave out.
    sparse_table : Whether the table's columns would be stored sparse if they were alone.
    """

    terms: slice
    embedded: slice
    length: float
    spellings: Matrix
    sparse_table: bool


@dataclass(frozen=True, eq=False)
class Texts(Storable):
    vocabularies: tuple[Vocabulary, ...]
    length: float
    encoder: Encoder | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(vocabulary.name for vocabulary in self.vocabularies)

    def check(self, inputs: int) -> int:
        require(self.vocabularies, self.length > 0)
        parts = (*self.vocabularies, *([self.encoder] if self.encoder else []))
        return inputs + sum(part.check(0) for part in parts)

    def beside(self, z: Matrix, texts: Sequence[Array], embedded: Array | None = None) -> Matrix:
        """`z` holds the table's prepared features. With an encoder, the rows come `embedded`."""
        each = self.length / len(texts) ** 0.5
        parts = [z]
        for vocabulary, column in zip(self.vocabularies, texts, strict=True):
            parts.append(vocabulary.transform(column.tolist()) * each)
        if embedded is not None:
            parts.append(self.length * embedded)
        return stack([csr(part, dtype=np.float32) for part in parts if part.shape[1]], axis=1)


def _total_variance(z: Matrix) -> float:
    squares = mapped(z, lambda values, _: values**2)
    return float((squares.mean(axis=0) - z.mean(axis=0) ** 2).sum())


def fit_texts(z: Matrix, data: Dataset, for_distances: bool) -> tuple[Texts, TextLayout]:
    """Together the texts of `data` weigh as much as its table's prepared features `z`."""
    from scipy.sparse import block_diag

    fitted = [fit_vocabulary(name, own.tolist()) for name, own in data.texts.items()]
    encoder = data.embedding.encoder if data.embedding else None
    spread = max(_total_variance(z), 0) ** 0.5
    length = (spread or 1.0) if for_distances else max(spread, _LEAST_LENGTH)
    spellings = csr(block_diag([own for _, own in fitted]))
    terms = slice(z.shape[1], z.shape[1] + spellings.shape[0])
    embedded = slice(terms.stop, terms.stop + (encoder.width if encoder else 0))
    return (
        Texts(tuple(vocabulary for vocabulary, _ in fitted), length, encoder),
        TextLayout(terms, embedded, length, spellings, is_sparse(z)),
    )
