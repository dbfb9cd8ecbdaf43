"""The spellings of a missing value."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from mlimb_cli.core.matrices import Array

_AMONG_NUMBERS = ("", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n")


def _value(text: str) -> float | None:
    with suppress(ValueError):
        return float(text.replace(",", "."))
    return None


class Missing:
    """Ours and the user's. The user's -999 also stands for -999.0, as pandas would write it."""

    def __init__(self, given: Iterable[str]) -> None:
        self._given = {word.strip().lower() for word in given}
        self._values = [value for word in self._given if (value := _value(word)) is not None]
        self.words = sorted({*_AMONG_NUMBERS, *self._given})

    def named(self, text: str) -> bool:
        """Whether the user said that `text` means missing."""
        return text.lower() in self._given or (bool(self._values) and _value(text) in self._values)

    def as_category(self, text: str) -> bool:
        """NA and None may be the names of categories."""
        return text in ("", "?") or self.named(text)

    def as_number(self, text: str) -> bool:
        return text.lower() in _AMONG_NUMBERS or self.named(text)

    def removed_from(self, values: Array) -> Array:
        return np.where(np.isin(values, self._values), np.nan, values) if self._values else values
