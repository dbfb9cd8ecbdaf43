"""A column of text as TF-IDF weights, fitted on training rows only.

There is a column for each word and each pair of words that several texts have. A word that is too
rare for that is spelt out instead, as its runs of letters. So a row has about two cells for each
word, where one with every word's runs would have twenty.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    csr,
    mapped,
    stack,
    with_unit_rows,
)
from mlimb_cli.core.storable import Indices, Storable, Vector, require
from mlimb_cli.data.prose import mean_words
from mlimb_cli.features.tokens import Terms, Words, spans_of_letters, tokens_of

_FEWEST_TEXTS = 2
_MOST_TERMS = 200_000  # Of each kind.
_PROSE_GRAMS, _STRING_GRAMS = range(3, 6), range(1, 6)
_LESSER = np.float32(0.7)  # Beside a word with a column, of a pair and of a word that is spelt out.
_LEAST_WORDS = 1.2  # With fewer on average, the texts are strings such as SMILES.


def _idf(owners: Array | int, texts: int) -> Array:
    """scikit-learn's smooth IDF."""
    return 1 + np.log((1 + texts) / (1 + np.minimum(owners, texts)), dtype=np.float32)


def _sublinear(counts: Matrix) -> Matrix:
    return mapped(counts, lambda values, _: 1 + np.log(values))


@dataclass(frozen=True, eq=False)
class Lexicon(Storable):
    """The terms of one kind that have a column, by ascending key."""

    keys: Indices
    idf: Vector

    @classmethod
    def of(cls, keys: Array, owners: Array, texts: int) -> "Lexicon":
        kept = np.sort(np.argsort(-owners, kind="stable")[:_MOST_TERMS])
        kept = kept[owners[kept] >= _FEWEST_TEXTS]
        return cls(keys[kept], _idf(owners[kept], texts))

    def check(self, inputs: int) -> int:
        require(len(self.keys) == len(self.idf))
        return len(self.keys)

    def has(self, keys: Array) -> Array:
        if not len(self.keys):
            return np.zeros(len(keys), bool)
        return self.keys.take(np.searchsorted(self.keys, keys), mode="clip") == keys

    def weights(self, terms: Terms) -> Matrix:
        """TF-IDF, in this lexicon's columns."""
        known = np.flatnonzero(self.has(terms.keys))
        counts = _sublinear(terms.counts[:, known])
        columns = np.searchsorted(self.keys, terms.keys[known]).astype(np.int32)[counts.indices]
        cells = counts.data * self.idf[columns], columns, counts.indptr
        return csr(cells, (counts.shape[0], len(self.keys)))


@dataclass(frozen=True, eq=False)
class Vocabulary(Storable):
    """Its columns are the words, the pairs, the grams, and one for a text with none of these."""

    name: str
    is_prose: bool
    texts: int  # The distinct ones that it was fitted on.
    words: Lexicon
    pairs: Lexicon
    grams: Lexicon

    def check(self, inputs: int) -> int:
        require(self.texts >= 0)
        return sum(part.check(inputs) for part in (self.words, self.pairs, self.grams)) + 1

    def spellings(self, words: Words) -> Matrix:
        """Each word's grams, as a row of length 1."""
        return with_unit_rows(self.grams.weights(words.grams(_gram_sizes(self.is_prose))))

    def _block(self, texts: Sequence[str | None]) -> Matrix:
        words, pairs, spelt = tokens_of(texts, self.is_prose)
        rare = np.flatnonzero(~self.words.has(words.keys))
        grams = _sublinear(words.counts[:, rare]) @ self.spellings(spelt.take(rare))
        parts = [
            self.words.weights(words),
            self.pairs.weights(pairs) * _LESSER,
            grams.sorted_indices() * _idf(1, self.texts) * _LESSER,
        ]
        # Without this column, such a text would be every other's nearest neighbour.
        is_blank = np.sum([np.diff(part.indptr) for part in parts], axis=0) == 0
        return with_unit_rows(stack([*parts, is_blank[:, None].astype(np.float32)], axis=1))

    def transform(self, texts: Sequence[str | None]) -> Matrix:
        """Rows of length 1."""
        blocks = parallel.imap(lambda span: self._block(texts[span]), _text_spans(texts))
        return stack([csr((0, self.check(0)), dtype=np.float32), *blocks])


def _text_spans(texts: Sequence[str | None]) -> Iterator[slice]:
    return spans_of_letters([len(text or "") for text in texts])


def _gram_sizes(is_prose: bool) -> range:
    return _PROSE_GRAMS if is_prose else _STRING_GRAMS


def _totals(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The distinct keys of some (keys, numbers), and the sum of the numbers of each."""
    keys, at = np.unique(np.concatenate([own for own, _ in parts]), return_inverse=True)
    return keys, np.bincount(at, np.concatenate([numbers for _, numbers in parts]), len(keys))


def _fit_grams(words: Words, owners: Array, is_prose: bool, texts: int) -> Lexicon:
    """`owners` are the numbers of texts that have each word."""

    def survey(span: slice) -> tuple[Array, Array]:
        grams = words.take(np.arange(span.start, span.stop)).grams(_gram_sizes(is_prose))
        return grams.keys, owners[span] @ (grams.counts > 0)

    blocks = list(spans_of_letters(words.lengths)) or [slice(0, 0)]
    return Lexicon.of(*_totals(list(parallel.imap(survey, blocks))), texts)


def fit_vocabulary(name: str, texts: Sequence[str | None]) -> tuple[Vocabulary, Matrix]:
    """Also gives a square matrix over its columns, in which each word's row has its `spellings`.

    Copies of a text count once, so oversampling changes nothing here.
    """
    distinct = list(dict.fromkeys(texts))
    count, is_prose = len(distinct), mean_words(distinct) >= _LEAST_WORDS

    def survey(span: slice) -> tuple[tuple[Array, Array], tuple[Array, Array], Words]:
        words, pairs, spelt = tokens_of(distinct[span], is_prose)
        return (words.keys, words.owners), (pairs.keys, pairs.owners), spelt

    words, pairs, spelt = zip(*parallel.imap(survey, _text_spans(distinct)), strict=True)
    keys, owners = _totals(words)
    first = np.unique(np.concatenate([own for own, _ in words]), return_index=True)[1]
    every_word = Words(*map(np.concatenate, zip(*spelt, strict=True))).take(first)
    vocabulary = Vocabulary(
        name,
        is_prose,
        count,
        Lexicon.of(keys, owners, count),
        Lexicon.of(*_totals(pairs), count),
        _fit_grams(every_word, owners, is_prose, count),
    )
    known = every_word.take(np.flatnonzero(vocabulary.words.has(keys)))
    cells = vocabulary.spellings(known).tocoo()
    places = cells.row, cells.col + len(vocabulary.words.keys) + len(vocabulary.pairs.keys)
    return vocabulary, csr((cells.data, places), (vocabulary.check(0),) * 2)
