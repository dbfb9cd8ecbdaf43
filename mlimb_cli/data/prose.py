"""Which columns of strings are prose to learn from, and not names, codes or paths.

The judgement rests on the distinct values, and so neither on the order of rows nor on copies.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from heapq import nsmallest
from zlib import crc32

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.identifiers import name_words, named_like_an_identifier
from mlimb_cli.errors import shown

SENTENCE = 4  # Words. Values this long on average are prose, whatever their column is called.
PHRASE = 2.5  # So are these, unless it is named like an identifier. People's names are shorter.
_TERSE = 1.2  # And these, if it is named like text.
_GIVEAWAY = 0.9  # Of a column's words, which are in the labels' names.
_SAMPLE = 500
_HEAD = 300  # Characters of a value that are looked at.

_TEXT_NAMES = re.compile(
    "(?:text|title|subject|headline|description|comment|message|body|content|note|summary|review"
    "|query|question|answer|abstract|keyword|caption|sentence|tweet|post|utterance|complaint)s?"
)
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese, in which two letters count as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|(?<!\S)[^\s\w]*+[^\W\d_][^\s{_UNSPACED}]*+")
_LETTERS = re.compile(r"[^\W_]+")
_PATH = re.compile(
    r"(?:[A-Za-z]:\\|\\\\|[.~]{0,2}/[^/]+/).*"
    r"|.*\.(?:jpe?g|png|gif|tiff?|pdf|docx?|xlsx?|csv|txt|wav|mp[34]|flac|dcm|json|xml|html?)",
    re.IGNORECASE,
)


def _sample(values: Iterable[str | None]) -> list[str]:
    heads = {value.strip()[:_HEAD] for value in values if value} - {""}
    return nsmallest(_SAMPLE, heads, key=lambda head: (crc32(head.encode(errors="replace")), head))


def mean_words(values: Iterable[str | None]) -> float:
    """The words in an average distinct value. Numbers do not count, and a path has none.

    Examples
    --------
    >>> mean_words(["the pump is loud", "no, 3 leaks"]), mean_words(["scans/left eye 12.png"])
    (3.0, 0.0)
    """
    counts = [0 if _PATH.fullmatch(head) else len(_WORD.findall(head)) for head in _sample(values)]
    return sum(counts) / max(1, len(counts))


def is_prose(name: str, values: Iterable[str | None]) -> bool:
    words, named = mean_words(values), name_words(name)
    if named and _TEXT_NAMES.fullmatch(named[-1]):
        return words >= _TERSE
    return words >= (SENTENCE if named_like_an_identifier(name) else PHRASE)


def _lists_labels(values: list[str | None], labels: Iterable[str]) -> bool:
    """Such as the column that the label columns were made from, which would give them away."""
    known = {word for name in labels for word in _LETTERS.findall(name.casefold())}
    words = [word for head in _sample(values) for word in _LETTERS.findall(head.casefold())]
    return sum(word in known for word in words) > _GIVEAWAY * len(words)


def with_prose_found(data: Dataset) -> Dataset:
    """With every string feature that holds prose among its texts."""
    schema, found, notes = data.schema, set(), list(data.notes)
    for j in schema.strings:
        name = schema.feature_names[j]
        if name in schema.ignored | schema.texts or not is_prose(name, data.text(j).tolist()):
            continue
        if _lists_labels(data.text(j).tolist(), schema.label_names):
            notes.append(f"{shown(name)} spells out the labels, so it is not learnt from")
        else:
            found.add(name)
    if found:
        schema = replace(schema, texts=schema.texts | found)
    return replace(data, schema=schema, notes=tuple(notes))
