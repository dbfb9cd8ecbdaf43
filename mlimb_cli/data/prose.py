"""Which columns of strings are prose to learn from, and not names, codes or paths.

The judgement rests on the distinct values, and so neither on the order of rows nor on copies.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from heapq import nsmallest
from zlib import crc32

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.identifiers import is_path, name_words, named_like_an_identifier

SENTENCE = 4  # Words. Values this long on average are prose, whatever their column is called.
PHRASE = 2.5  # So are these, unless it is named like an identifier. People's names are shorter.
_TERSE = 1.2  # And these, if it is named like text.
_SAMPLE = 500
_HEAD = 300  # Characters of a value that are looked at.

_TEXT_NAMES = re.compile(
    "(?:text|title|subject|headline|description|comment|message|body|content|note|summary|review"
    "|query|question|answer|abstract|keyword|caption|sentence|tweet|post|utterance|complaint)s?"
)
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese, in which two letters count as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|(?<!\S)[^\s\w]*+[^\W\d_][^\s{_UNSPACED}]*+")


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
    counts = [0 if is_path(head) else len(_WORD.findall(head)) for head in _sample(values)]
    return sum(counts) / max(1, len(counts))


def is_prose(name: str, values: Iterable[str | None]) -> bool:
    words, named = mean_words(values), name_words(name)
    if named and _TEXT_NAMES.fullmatch(named[-1]):
        return words >= _TERSE
    return words >= (SENTENCE if named_like_an_identifier(name) else PHRASE)


def with_prose_found(data: Dataset) -> Dataset:
    """With every string feature that holds prose among its texts."""
    schema = data.schema
    found = {
        name
        for j in schema.strings
        if (name := schema.feature_names[j]) not in schema.ignored | schema.texts
        and is_prose(name, data.text(j).tolist())
    }
    return replace(data, schema=replace(schema, texts=schema.texts | found)) if found else data
