"""Texts as words, pairs of words and runs of letters, each named by a 64-bit hash.

The texts of a block are one array of code points, so no step visits a word in Python. Model files
hold these hashes, so their formulas must never change.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.hashing import GOLDEN, scrambled
from mlimb_cli.core.matrices import Array, Matrix, csr, ranges, run_starts

_BLOCK_LETTERS = 1 << 19
_SPACE, _LETTER, _SIGN = range(3)  # A sign is a word by itself.
_SIGN_SCRIPTS = (0x3040, 0x30FF), (0x3400, 0x9FFF), (0x20000, 0x3FFFF)  # Japanese and Chinese.


class Terms(NamedTuple):
    """How often some owners, which are texts or words, have each of some terms."""

    keys: Array  # Ascending.
    counts: Matrix

    @classmethod
    def of(cls, owners: Array, keys: Array, size: int) -> "Terms":
        distinct, at = np.unique(keys.view(np.int64), return_inverse=True)
        cells = np.ones(len(at), np.float32), (owners.astype(np.int32), at.astype(np.int32))
        return cls(distinct, csr(cells, (size, len(distinct))))

    @property
    def owners(self) -> Array:
        """For each term, how many have it."""
        return np.bincount(self.counts.indices, minlength=len(self.keys))


class Words(NamedTuple):
    """Some words, spelt out."""

    letters: Array  # The code points of all, end to end.
    lengths: Array

    def take(self, chosen: Array) -> "Words":
        starts, lengths = np.cumsum(self.lengths) - self.lengths, self.lengths[chosen]
        return Words(self.letters[ranges(starts[chosen], lengths)], lengths)

    def keys(self) -> Array:
        places = ranges(np.zeros_like(self.lengths), self.lengths).astype(np.uint64)
        parts = scrambled((places << 21 | self.letters) * GOLDEN)
        return np.add.reduceat(parts, np.cumsum(self.lengths) - self.lengths)

    def grams(self, sizes: range) -> Terms:
        """Each word's runs of letters, in which its start and its end count as spaces."""
        lengths = self.lengths + 2
        ends = np.cumsum(lengths)
        padded = np.full(lengths.sum(), ord(" "), np.uint64)
        padded[ranges(ends - lengths + 1, self.lengths)] = self.letters
        word = np.repeat(np.arange(len(lengths)), lengths)
        starts, keys = np.arange(len(padded)), np.zeros(len(padded), np.uint64)
        owners, found = [], []
        for size in range(1, sizes.stop):
            fits = starts + size <= ends[word]
            starts, word = starts[fits], word[fits]
            keys = scrambled((keys[fits] + padded[starts + size - 1]) * GOLDEN)
            if size in sizes:
                owners.append(word)
                found.append(keys)
        return Terms.of(np.concatenate(owners), np.concatenate(found), len(lengths))


class Tokens(NamedTuple):
    words: Terms
    pairs: Terms
    spelt: Words  # In the order of `words.keys`.


def _role(point: int, is_prose: bool) -> int:
    category = unicodedata.category(chr(point))
    if category[0] == "Z" or category in ("Cc", "Cf"):
        return _SPACE
    if is_prose and any(first <= point <= last for first, last in _SIGN_SCRIPTS):
        return _SIGN
    return _LETTER if category[0] in "LMN" or not is_prose else _SIGN


def _normal(text: str | None, is_prose: bool) -> str:
    text = unicodedata.normalize("NFKC", text or "")
    return text.casefold().replace("\u2019", "'") if is_prose else text


def tokens_of(texts: Sequence[str | None], is_prose: bool) -> Tokens:
    """Prose loses its case, and its punctuation marks are words. Other strings split at spaces.

    Examples
    --------
    >>> tokens_of(["Pump, pump!", None], is_prose=True).words.counts.sum(axis=1).tolist()
    [4.0, 0.0]
    """
    normal = [_normal(text, is_prose) for text in texts]
    joined = " ".join(["", *normal, ""]).encode("utf-32-le", "surrogatepass")
    points = np.frombuffer(joined, np.uint32)
    present = np.flatnonzero(np.bincount(points))
    roles = np.zeros(present[-1] + 1, np.int8)
    roles[present] = [_role(point, is_prose) for point in present.tolist()]

    role = roles[points]
    in_word = role != _SPACE
    continues = (role[1:] == _LETTER) & (role[:-1] == _LETTER)
    starts = np.flatnonzero(in_word[1:] & ~continues) + 1
    ends = np.flatnonzero(in_word[:-1] & ~continues) + 1
    words = Words(points[in_word], ends - starts)
    text = np.searchsorted(np.cumsum([len(own) + 1 for own in normal]), starts)

    keys, together = words.keys(), text[1:] == text[:-1]
    pairs = scrambled(keys[:-1] * GOLDEN) + keys[1:]
    order = np.argsort(keys.view(np.int64))
    return Tokens(
        Terms.of(text, keys, len(texts)),
        Terms.of(text[1:][together], pairs[together], len(texts)),
        words.take(order[run_starts(keys[order])]),
    )


def spans_of_letters(lengths: Sequence[int] | Array) -> Iterator[slice]:
    """Blocks of texts or words that are small enough to work on at once."""
    bounds = [*run_starts(np.cumsum(np.add(lengths, 1)) // _BLOCK_LETTERS).tolist(), len(lengths)]
    return map(slice, bounds[:-1], bounds[1:])
