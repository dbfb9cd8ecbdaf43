"""Rows that come from one patient or document, and so must be held out together."""

from dataclasses import replace

import numpy as np

from mlimb_cli.core.hashing import digest
from mlimb_cli.core.matrices import Array, stack
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.identifiers import MANY_VALUES, are_paths, named_like_an_identifier
from mlimb_cli.data.schema import Attribute
from mlimb_cli.data.spellings import loose
from mlimb_cli.data.texts import is_long, plain_text
from mlimb_cli.errors import InputError, shown

_FEWEST_NAMED_GROUPS = 10
_LARGEST_SHARE = 0.1  # Of the rows, for a group of a column whose name does not tell.
_FEWEST_REPEATS, _FEWEST_TEXT_REPEATS = 0.02, 0.01


def _is_missing(values: Array) -> Array:
    if values.dtype.kind == "f":
        return np.isnan(values)
    return np.array([value is None or value != value for value in values.tolist()], bool)


def group_numbers(values: Array) -> Array:
    """Equal values get equal numbers, from 0. Rows whose value is missing form one group.

    Examples
    --------
    >>> group_numbers(np.array(["b", None, "b"], object)).tolist()
    [0, 1, 0]
    """
    if values.dtype != object:
        return np.unique(values, return_inverse=True)[1]
    numbers: dict[object, int] = {}
    cells = np.where(_is_missing(values), None, values).tolist()  # type: ignore[call-overload]
    return np.array([numbers.setdefault(value, len(numbers)) for value in cells], np.intp)


def _long_texts(values: Array) -> Array:
    plain = map(plain_text, values.tolist())
    return np.array([text if is_long(text) else None for text in plain], object)


def groups_by(data: Dataset, name: str) -> Array:
    """A number for each row's group. By a column of text, only long ones join their rows."""
    values = data.column(name)
    if name in data.schema.text_names:
        values = np.array([text or row for row, text in enumerate(_long_texts(values))], object)
    return group_numbers(values)


def groups_of(data: Dataset) -> Array | None:
    """Each row's group, if the data set has a group column."""
    name = data.schema.group
    return None if name is None else groups_by(data, name)


def group_keys(data: Dataset, name: str) -> Array:
    """64 bits for each row's value in the column `name`, however it is typed; 0 if missing."""
    values = data.column(name)
    values = _long_texts(values) if name in data.schema.text_names else values
    known = ~_is_missing(values)
    distinct, at = np.unique(values[known], return_inverse=True)
    categories = data.schema.feature_attributes[data.schema.feature_names.index(name)].values
    texts = (categories[int(value)] if categories else str(value) for value in distinct.tolist())
    keys = np.zeros(len(values), np.int64)
    keys[known] = np.array([int(digest(loose(text))[:15], 16) for text in texts], np.int64)[at]
    return keys


def rows_in_groups(data: Dataset, name: str, keys: Array) -> int:
    """How many rows belong to the groups with those `group_keys`."""
    if name not in data.schema.feature_names:
        return 0
    return int(np.isin(group_keys(data, name), keys[keys != 0]).sum())


def with_groups(data: Dataset, values: Array) -> Dataset:
    """With a group column that holds a value for each row."""
    if values.shape != (len(data),):
        raise InputError(f"there are {len(data):,} rows, but groups has the shape {values.shape}")
    data, name = data.in_memory(), "group"
    schema = data.schema
    while name in (*schema.feature_names, *schema.label_names):
        name += "_"
    x = stack([data.all_features, group_numbers(values)[:, None].astype(float)], axis=1)
    source = MemorySource(x, {column: data.text(column) for column in schema.strings})
    attributes = (*schema.attributes, Attribute(name, "integer"))
    schema = replace(schema, attributes=attributes, ignored=schema.ignored | {name}, group=name)
    return replace(data, schema=schema, source=source)


def _group_count(data: Dataset, name: str, observed: Array) -> int | None:
    """The number of its values, if the column `name` is an identifier that repeats."""
    values = data.column(name)[observed]
    missing = _is_missing(values)
    known = values[~missing]
    if values.dtype != object and (known != np.floor(known)).any():
        return None
    sizes = np.bincount(group_numbers(known))
    if len(sizes) > (1 - _FEWEST_REPEATS) * len(known) or missing.mean() > _LARGEST_SHARE:
        return None
    if named_like_an_identifier(name):
        fits = len(sizes) >= _FEWEST_NAMED_GROUPS and sizes.max() <= len(values) / 2
    else:
        fits = len(sizes) > MANY_VALUES and sizes.max() <= _LARGEST_SHARE * len(values)
    return len(sizes) if fits else None


def _with_text_as_group(data: Dataset, observed: Array) -> Dataset:
    """Reposts differ in their dates or votes, but a model knows them by their text."""
    for name in data.schema.text_names:
        sizes = np.bincount(groups_by(data, name)[observed])
        rows, count = sizes.sum(), np.count_nonzero(sizes)
        if (
            MANY_VALUES < count <= (1 - _FEWEST_TEXT_REPEATS) * rows
            and sizes.max() <= _LARGEST_SHARE * rows
        ):
            note = f"texts in {shown(name)} repeat, so rows that share one are held out together"
            return replace(data, schema=replace(data.schema, group=name), notes=(*data.notes, note))
    return data


def with_inferred_group(data: Dataset) -> Dataset:
    """If no group is named, an ignored identifier that repeats serves as one, with a note."""
    schema = data.schema
    if schema.group is not None or not len(data):
        return data
    observed = ~data.provenance.added_rows(len(data))
    candidates = []
    for name, kind, *_ in schema.feature_attributes:
        left_out = name in schema.ignored or (
            kind == "string"
            and name not in schema.texts
            and (named_like_an_identifier(name) or are_paths(data.column(name).tolist()))
        )
        if left_out and kind != "date" and (count := _group_count(data, name, observed)):
            # A name that tells comes first, then the coarser grouping: patients before visits.
            candidates.append((not named_like_an_identifier(name), count, name))
    if not candidates:
        return _with_text_as_group(data, observed)
    *_, name = min(candidates)
    note = f"{shown(name)} repeats, so rows that share it are held out together, as with --group"
    schema = replace(schema, group=name, ignored=schema.ignored | {name})
    return replace(data, schema=schema, notes=(*data.notes, note))
