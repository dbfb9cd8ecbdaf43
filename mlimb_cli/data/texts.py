"""What stands for a row's texts where only numbers will do."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, stack
from mlimb_cli.data.schema import Attribute

_MANY_WORDS, _MANY_LETTERS = 5, 30
_PUNCTUATION = ".,;!?\"'"
_KEY_COLUMNS = 2  # For each text. Each holds 24 bits, which single precision keeps.


class Embedding(NamedTuple):
    """A vector for each row of a source, made once for all folds."""

    encoder: Any  # A `features.encoder.Encoder`.
    vectors: Array


def plain_text(text: str | None) -> str:
    """Without what differs between copies of a text: case, spacing and, in a long one, punctuation.

    Examples
    --------
    >>> plain_text("The pump is loud, and leaks."), plain_text("Oh  NO :(")
    ('the pump is loud and leaks', 'oh no :(')
    """
    words = (text or "").casefold().split()
    if len(words) >= _MANY_WORDS:
        words = [word.strip(_PUNCTUATION) for word in words]
    return " ".join(filter(None, words))


def is_long(plain: str) -> bool:
    """So long that nobody else would write the same."""
    return len(plain) >= _MANY_LETTERS


def _key_columns(texts: Array) -> Array:
    """An empty text is missing."""
    from hashlib import blake2b  # It loads OpenSSL, which `measure` need not wait for.

    plain = list(map(plain_text, texts.tolist()))
    hashes = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in plain)
    keys = (np.frombuffer(b"".join(hashes), "<u4") >> 8).reshape(-1, _KEY_COLUMNS).astype(float)
    keys[[not text for text in plain]] = np.nan
    return keys


def key_attributes(attributes: Sequence[Attribute]) -> list[Attribute]:
    """What each column of `with_text_keys` stands for."""
    return [a for a in attributes for _ in range(_KEY_COLUMNS if a.kind == "string" else 1)]


def with_text_keys(x: Matrix, texts: Sequence[Array]) -> Matrix:
    """`x` with more columns, so that its rows are equal only if their texts are too.

    Examples
    --------
    >>> keyed = with_text_keys(np.ones((3, 1)), [np.array(["No ink", "no  ink", "ink"], object)])
    >>> (keyed == keyed[0]).all(axis=1).tolist()
    [True, True, False]
    """
    return stack([x, *map(_key_columns, texts)], axis=1)
