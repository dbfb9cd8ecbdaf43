"""Columns that name a row, or the patient or document behind it, and say nothing of it.

A row number predicts the labels of a sorted file perfectly, and those of new rows not at all. No
judgement here depends on the order of the rows or on copies of them.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from mlimb_cli.core.hashing import fingerprints
from mlimb_cli.core.matrices import Array, dense
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import listed

MANY_VALUES = 20  # A column with no more is a category, or else the table is too small to tell.
_ROWS_PER_ENTITY = 10  # With more rows for each value, a store_id is a category worth learning.
_WIDE = 2000  # In a wider file, only the columns at either end are looked at.
_MOST_CANDIDATES = 8

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_WORDS = {"id", "uid", "udi", "uuid", "guid", "pk", "mrn"}
_THINGS = "patient|subject|participant|person|user|customer|client|speaker|account|order|ticket"
_ROWS = "row|record|case|sample|item|instance|serial|obs|observation"
_NAME = re.compile(rf"(?:{_THINGS}|{_ROWS})(?:id|key|no|nr|num|number|index)?|index|idx|key|no|nr")
_PATH = re.compile(
    r"(?:[a-z]:\\|\\\\|[.~]{0,2}/\w[^/]*/|[a-z][a-z\d]*://).*"
    r"|.*\.(?:jpe?g|png|gif|tiff?|pdf|docx?|xlsx?|csv|txt|md|wav|mp[34]|flac|dcm|json|xml|html?)",
    re.IGNORECASE,
)
_WORDS_IN_A_NAME = 4  # Of a file.


def is_path(text: str) -> bool:
    """Or a URL, or a file's name.

    Examples
    --------
    >>> is_path("/data/left eye 12.png"), is_path("/r/pumps is where to ask such things")
    (True, False)
    """
    is_short = all(len(part.split()) <= _WORDS_IN_A_NAME for part in re.split(r"[/\\]", text))
    return is_short and bool(_PATH.fullmatch(text))


def are_paths(values: Sequence[str | None]) -> bool:
    some = [value for value in values[:: len(values) // 200 + 1] if value]
    return sum(map(is_path, some)) > 0.9 * len(some)


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def named_like_an_identifier(name: str) -> bool:
    """
    Examples
    --------
    >>> [named_like_an_identifier(n) for n in ("PatientID", "row no.", "paid", "user_age")]
    [True, True, False, False]
    """
    words = name_words(name)
    if not words:
        return False
    return bool({words[0], words[-1]} & _ID_WORDS or _NAME.fullmatch("".join(words)))


def _is_named_so(attribute: Attribute) -> bool:
    """Or it holds paths, which name a document."""
    return named_like_an_identifier(attribute.name) or are_paths(attribute.values)


def _candidates(data: Dataset) -> list[int]:
    """Columns of whole numbers or categories that the first rows do not rule out."""
    schema = data.schema
    columns = list(schema.usable)
    if not columns:
        return []
    if len(columns) > _WIDE:
        columns = columns[:5] + columns[-5:]
    head = dense(data.source.head(columns))
    whole = ((head == np.floor(head)) | np.isnan(head)).all(axis=0)
    named, unnamed = [], []
    for j, values, is_whole in zip(columns, head.T, whole, strict=True):
        name, kind, categories, *_ = schema.feature_attributes[j]
        few_categories = kind == "nominal" and len(categories) <= MANY_VALUES
        if not is_whole or kind == "date" or few_categories or name in schema.kept:
            continue
        if (values == 0).sum() > max(len(values) / 2, 5 * _ROWS_PER_ENTITY):
            continue  # Such as the word "user" in a bag of words.
        if _is_named_so(schema.feature_attributes[j]):
            named.append(j)
        elif kind != "nominal" and _could_count(values, head, len(data)):
            unnamed.append(j)
    return named + unnamed[:_MOST_CANDIDATES]


def _step(values: Array) -> int:
    """Some counters go up in tens."""
    return max(1, int(np.gcd.reduce(np.diff(values).clip(-(2**53), 2**53).astype(np.int64))))


def _could_count(values: Array, head: Array, rows: int) -> bool:
    """Whether the first rows' `values` are as distinct as those rows, and close together."""
    if not np.ptp(values) < 2**53 or np.ptp(values) > 2 * rows * _step(values):
        return False
    distinct = len(np.unique(values))
    if distinct <= 2 and len(values) > MANY_VALUES and not values.all():  # Cheap, for 0/1 columns.
        return False
    return distinct >= 0.9 * len(np.unique(fingerprints(head)))


def _is_identifier(data: Dataset, column: int, distinct_rows: Callable[[], int]) -> bool:
    name = data.schema.feature_attributes[column].name
    values = np.unique(data.column(name))
    values = values[~np.isnan(values)]
    if len(values) <= MANY_VALUES or (values != np.floor(values)).any():
        return False

    def has_a_value_for(share: float) -> bool:
        return len(values) >= share * len(data) or len(values) >= share * distinct_rows()

    if _is_named_so(data.schema.feature_attributes[column]):
        return has_a_value_for(1 / _ROWS_PER_ENTITY)
    # Measurements that filled so much of their range would repeat. A counter does not, and one that
    # comes first may have lost rows to a split.
    filled = len(values) / ((values[-1] - values[0]) / _step(values) + 1)
    return filled >= (0.5 if column == 0 else 0.9) and has_a_value_for(0.99)


def without_identifiers(data: Dataset) -> Dataset:
    """With its identifiers ignored, and a note. The last feature is never taken for one."""
    schema = data.schema
    if len(data) <= MANY_VALUES or len(schema.learnt_attributes) < 2:
        return data
    distinct_rows = cache(lambda: len(np.unique(data.census().keys)))
    verdicts = {
        schema.feature_attributes[j].name: _is_identifier(data, j, distinct_rows)
        for j in _candidates(data)
    }
    found = [name for name, verdict in verdicts.items() if verdict]
    if len(found) == len(schema.learnt_attributes):
        found = found[:1]
    # What was a category in the whole file stays one in its parts, which have fewer rows for each.
    cleared = {name for name in verdicts if name not in found and named_like_an_identifier(name)}
    if not found and not cleared:
        return data
    schema = replace(schema, ignored=schema.ignored.union(found), kept=schema.kept | cleared)
    notes = [f"identifiers are left out: {listed(found)}; pass --keep NAME to learn from one"]
    return replace(data, schema=schema, notes=(*data.notes, *(notes if found else ())))
