"""Names and categories that differ only in case or Unicode form are one."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from mlimb_cli.errors import shown

# Spreadsheets drop leading zeros, and pandas writes 3 as 3.0 in a column with gaps.
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:[.,]0+)?")


def folded(text: str) -> str:
    """What all spellings of a text have in common.

    Examples
    --------
    >>> folded("CAFE\\u0301") == folded("caf\\u00e9")
    True
    """
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def _as_whole_number(text: str) -> str | None:
    match = _WHOLE_NUMBER.fullmatch(text)
    return match[1] if match else None


def loose(text: str, exact: bool = False) -> str:
    """As `folded`, and a whole number without leading zeros or decimals."""
    return _as_whole_number(text) or (text if exact else folded(text))


class Vocabulary:
    """Finds texts among known ones: as they are, or else in another spelling, if only one fits."""

    def __init__(self, known: Sequence[str], exact: bool = False) -> None:
        self._known, self._exact = known, exact
        self._places = {text: place for place, text in enumerate(known)}
        self._loose: dict[str, int | None] | None = None

    def _key(self, text: str) -> str:
        return loose(text, self._exact)

    def place(self, text: str) -> int | None:
        if text in self._places:
            return self._places[text]
        if self._loose is None:
            loose: dict[str, int | None] = {}
            for place, key in enumerate(map(self._key, self._known)):
                loose[key] = None if key in loose else place
            self._loose = loose
        return self._loose.get(self._key(text))

    def spelling(self, text: str) -> str | None:
        place = self.place(text)
        return None if place is None else self._known[place]


def positions(names: Sequence[str], among: Sequence[str], exact: bool = False) -> list[int | None]:
    """Where each name is. One that has a spelling of its own in `names` stands for no other."""
    vocabulary, taken = Vocabulary(among, exact), set(names)
    places = [vocabulary.place(name) for name in names]
    return [
        None if place is None or (among[place] != name and among[place] in taken) else place
        for name, place in zip(names, places, strict=True)
    ]


def unified(counts: Mapping[str, int], known: Sequence[str], exact: bool) -> dict[str, str]:
    """The spelling to use for each text: a `known` one, or else the commonest of its own."""
    vocabulary = Vocabulary(known, exact)
    chosen: dict[str, str] = {}
    spellings = {}
    # Among equals, the text that sorts last comes first, which prefers lower case.
    for text in sorted(counts, key=lambda text: (counts[text], text), reverse=True):
        earlier = vocabulary.spelling(text) if known else None
        if earlier is None:
            earlier = text if exact else chosen.setdefault(folded(text), text)
        spellings[text] = earlier
    return spellings


def respelling_notes(spellings: Mapping[str, str], where: str) -> Iterable[str]:
    changed = sorted(pair for pair in spellings.items() if pair[0] != pair[1])
    if changed:
        text, spelling = changed[0]
        others = f" and {len(changed) - 1:,} more likewise" if len(changed) > 1 else ""
        yield (
            f"in {where}, {shown(text)} is read as {shown(spelling)}{others}; --exact-text keeps "
            "such spellings apart"
        )
