"""Predictions from any tool, for `evaluate --predictions`, matched to the rows of a data set."""

import io
from collections.abc import Callable
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mlimb_cli.core.matrices import Array, Matrix, dense
from mlimb_cli.data.alignment import has_open_labels
from mlimb_cli.data.conventions import Conventions, Precedent
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.identifiers import named_like_an_identifier
from mlimb_cli.data.spellings import loose, positions
from mlimb_cli.errors import InputError, counted, listed, reading_of, shown
from mlimb_cli.formats import FASTTEXT_LABEL, arrow, fasttext
from mlimb_cli.formats.arff import reader as arff_reader
from mlimb_cli.formats.files import format_of
from mlimb_cli.formats.metadata.declarations import matches
from mlimb_cli.formats.predictions import identifiers
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.saved_predictions import OURS, SCORE
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.streams import display_name, open_input
from mlimb_cli.formats.tables.columns import RowError, distinct_texts
from mlimb_cli.formats.tables.csv_cells import CsvFile
from mlimb_cli.formats.tables.json_cells import JsonFile
from mlimb_cli.formats.tables.parquet_reader import ParquetTable
from mlimb_cli.formats.tables.raw import MemoryTable, RawTable
from mlimb_cli.formats.tables.tag_columns import read_tags
from mlimb_cli.formats.truth import truth

_HEAD_BYTES = 1 << 16
_NUMBERING = ("row", "fold", "repeat")  # Columns that `--save-predictions` adds.


class Predicted(NamedTuple):
    """For the rows of the data set, in its order."""

    labels: tuple[str, ...]
    decisions: Matrix
    scores: Array | None
    notes: list[str]


def _from_arff(file: BinaryIO, path: str) -> RawTable:
    # No column is taken for a label, since it may hold scores.
    found = arff_reader.read_file(file, path, Reading(like=Precedent(), unlabelled=True))
    columns, x = {}, dense(found.all_features)
    for attribute, values in zip(found.schema.feature_attributes, x.T, strict=True):
        name = attribute.name
        if attribute.kind == "nominal":
            codes = arrow.from_numpy(np.nan_to_num(values).astype(np.int32), np.isnan(values))
            columns[name] = pa.DictionaryArray.from_arrays(codes, arrow.strings(attribute.values))
        elif attribute.kind != "string" and ((values >= 0) & (values <= 1)).all():
            columns[name] = arrow.from_numpy(values)
        else:  # It may name rows, so its spelling counts. That takes a pass over the file.
            columns[name] = arrow.strings([text or "" for text in identifiers(found, name).texts])
    columns |= {
        name: arrow.from_numpy(y) for name, y in zip(found.label_names, found.Y.T, strict=True)
    }
    return MemoryTable(pa.Table.from_arrays(list(columns.values()), list(columns)))


def _format_by_content(head: bytes) -> str:
    if head.startswith(b"PAR1"):
        return "parquet"
    text = head.decode("utf-8-sig", "replace").lstrip()
    starts = {"jsonl": ('{"',), "arff": ("@relation", "% "), "fasttext": (FASTTEXT_LABEL,)}
    return next((name for name, start in starts.items() if text.startswith(start)), "csv")


def _opened(path: str, data: Dataset) -> tuple[RawTable, list[str] | None]:
    """The table, and the labels of its columns if it has no header."""
    format, names = format_of(path), data.label_names
    if format == "parquet":
        return ParquetTable(path, labels_only=False), None
    file = open_input(path)
    format = format or _format_by_content(file.read(_HEAD_BYTES))
    file.seek(0)
    if format == "arff":
        return _from_arff(file, path), None
    if format == "parquet":
        return MemoryTable(pq.read_table(pa.BufferReader(arrow.whole_file(file)))), None
    if format == "jsonl":
        return JsonFile(file, partial(matches, (*data.conventions.tags, "tags"))), None
    if format == "fasttext":
        return fasttext.predicted_tags(file, names), None
    with file:
        content = file.read()
    table = CsvFile(io.BytesIO(content), Reading(), names)
    looks_like_a_row = table.titles != names and not np.isnan(list(map(_value, table.titles))).any()
    if looks_like_a_row and len(table.titles) == len(names):
        return CsvFile(io.BytesIO(content), Reading(header_line=0)), names
    return table, None


def _value(text: str) -> float:
    """A decision, or a score from 0 to 1. Anything else is NaN."""
    if (meaning := truth(text)) is not None:
        return meaning
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return np.nan
    return value if 0 <= value <= 1 else np.nan


def _texts(table: RawTable, name: str) -> tuple[list[str], Array]:
    texts, at = distinct_texts(table.column(name))
    return [*(unguarded(text.strip()) for text in texts), ""], at


def _values(table: RawTable, names: list[str]) -> Array:
    columns = []
    for name in names:
        texts, at = _texts(table, name)
        columns.append(np.array(list(map(_value, texts)))[at])
        if (wrong := np.isnan(columns[-1])).any():
            raise RowError(
                f"{shown(name)} has the value {shown(texts[at[wrong.argmax()]])}",
                "Give 0 or 1, or scores from 0 to 1.",
                wrong.argmax(),
            )
    return np.column_stack(columns)


def _from_columns(table: RawTable, columns: list[str], labels: list[str]) -> Predicted:
    """A label's column holds its decisions or its scores. `score:LABEL` may hold the scores too."""
    values, scored = _values(table, columns), [SCORE + name for name in columns]
    if ((values > 0) & (values < 1)).any():
        note = "it holds scores, which are cut at 0.5 for the metrics of decisions"
        return Predicted(tuple(labels), values > 0.5, values, [note])
    scores = _values(table, scored) if set(scored) <= set(table.names) else None
    return Predicted(tuple(labels), values == 1, scores, [])


def _label_columns(table: RawTable, data: Dataset) -> list[str]:
    """Those of the data's labels and, if its labels are tags, of any other tag."""
    places = positions(data.label_names, table.names, data.conventions.exact_text)
    columns = [table.names[place] for place in places if place is not None]
    absent = [name for name, place in zip(data.label_names, places, strict=True) if place is None]
    if absent and not (columns and has_open_labels(data)):
        raise InputError(
            f"has no column for the labels {listed(absent)}",
            "Give a CSV file whose header names the labels.",
        )
    if not has_open_labels(data):
        return columns
    taken = {*columns, *table.row_names, *data.schema.feature_names}
    others = (name for name in table.names if name not in taken)
    others = (
        name
        for name in others
        if not name.startswith(SCORE) and name.removeprefix(OURS) not in _NUMBERING
    )
    return columns + [
        n for n in others if not np.isnan(list(map(_value, _texts(table, n)[0][:-1]))).any()
    ]


def _tags_column(table: RawTable, data: Dataset) -> list[str]:
    """The one that `predict --as tags` writes, if there is no column for any label."""
    if any(place is not None for place in positions(data.label_names, table.names)):
        return []
    return [name for name in (*data.conventions.tags, "tags") if name in table.names][:1]


def _cells(table: RawTable, name: str) -> list[str]:
    texts, at = _texts(table, name)
    return np.array(texts, object)[at].tolist()


def _counts_up(cells: list[str]) -> bool:
    return any(cells == list(map(str, range(k, k + len(cells)))) for k in (0, 1))


def _id_columns(
    table: RawTable, data: Dataset, labels: list[str], is_numbered: bool
) -> list[tuple[str, str]]:
    """The columns that name rows, as (ours, theirs): identifiers, or else any that both have."""
    schema, shared, named = data.schema, [], []
    for attribute, place in zip(
        schema.feature_attributes, positions(schema.feature_names, table.names), strict=True
    ):
        if place is None:
            continue
        theirs = table.names[place]
        if theirs in table.row_names and _counts_up(_cells(table, theirs)):
            continue  # The numbers that pandas or R gave the predictions say nothing.
        if named_like_an_identifier(attribute.name) or theirs in table.row_names:
            named.append((attribute.name, theirs))
        elif attribute.kind not in ("numeric", "date") or place == 0:
            shared.append((attribute.name, theirs))
    return named + shared or ([] if is_numbered else _renamed_ids(table, data, labels))


def _renamed_ids(table: RawTable, data: Dataset, labels: list[str]) -> list[tuple[str, str]]:
    """A column of distinct values that are those of one which models leave out."""
    left_out = [
        a.name
        for j, a in enumerate(data.schema.feature_attributes)
        if a.name in data.schema.ignored
        or j in data.schema.strings
        or named_like_an_identifier(a.name)
    ]
    for theirs in (name for name in table.names if name not in labels):
        cells = _cells(table, theirs)
        values = set(map(_by_value, cells))
        if len(values) < len(data) or (theirs in table.row_names and _counts_up(cells)):
            continue
        for own in left_out:
            if {_by_value(text or "") for text in identifiers(data, own).texts} <= values:
                return [(own, theirs)]
        in_order = sorted(cells, key=lambda text: (len(text), text))
        if cells != in_order and _counts_up(in_order):
            raise InputError(
                f"{shown(theirs)} numbers its rows in another order, but {data.name} has no such "
                "column",
                "Sort the predictions by it if it gives their places, and otherwise delete it.",
            )
    return []


def _by_value(text: str) -> str:
    return loose(text, exact=True)


def _saved_rows(table: RawTable, data: Dataset) -> Array | None:
    """As `_matched_rows`, by the numbers that `--save-predictions` gave the rows."""
    is_saved = any(name.startswith(SCORE) for name in table.names)
    row, repeat = (
        OURS + name if name in (*data.schema.feature_names, *data.label_names) else name
        for name in ("row", "repeat")
    )
    if not is_saved or row not in table.names:
        return None
    if repeat in table.names and len(set(_cells(table, repeat))) > 1:
        raise InputError("holds several repeats", f"Keep the rows with one {shown(repeat)}.")
    place = {_by_value(cell): at for at, cell in enumerate(_cells(table, row))}
    rows = [place.get(str(number), -1) for number in range(1, len(data) + 1)]
    return np.array(rows, np.intp) if len(place) == len(data) and -1 not in rows else None


def _matched_rows(table: RawTable, data: Dataset, labels: list[str]) -> Array | None:
    """The row of `table` for each row of `data`; None if there is nothing but their order."""
    ours: list[list[str]] = []
    theirs: list[list[str]] = []
    names = []
    saved = _saved_rows(table, data)
    for own, other in _id_columns(table, data, labels, saved is not None):
        ours.append([text or "" for text in identifiers(data, own).texts])
        theirs.append(_cells(table, other))
        names.append(own)
        if len(set(zip(*ours, strict=True))) == len(data):
            break
    if not names:
        return saved
    spellings: list[Callable[[str], str]] = [str, _by_value]
    for spelling in spellings:
        wanted, given = (
            list(zip(*(map(spelling, c) for c in side), strict=True)) for side in (ours, theirs)
        )
        if wanted == given:
            return None
        row_of = {key: row for row, key in enumerate(given)}
        if not (unmatched := [key for key in wanted if key not in row_of]):
            break
    if unmatched:
        raise InputError(
            f"by {listed(names)}, it has no prediction for {counted(len(unmatched), 'row')} of "
            f"{data.name}, such as {listed(unmatched[0])}",
            "Give the predictions for this file.",
        )
    if len(row_of) < len(given) or len(set(wanted)) < len(wanted):
        if saved is not None and [given[row] for row in saved] == wanted:
            return saved
        raise InputError(
            f"its rows are in another order than in {data.name}, and {listed(names)} repeats",
            "Sort both files alike, or give both a column of ids.",
        )
    return np.array([row_of[key] for key in wanted], np.intp)


def read_predictions(path: str, data: Dataset) -> Predicted:
    """Labels are matched by name, or by position if there is no header; rows by id, or in order."""
    with reading_of(display_name(path)):
        table, labels = _opened(path, data)
        with table.locating():
            if not labels and (columns := _tags_column(table, data)):
                cells = {columns[0]: table.column(columns[0])}
                found = read_tags(cells, Conventions(), None, data.label_names)
                predicted = Predicted(
                    tuple(found.names), found.labels.sparse().astype(bool), None, []
                )
            else:
                columns = table.names if labels else _label_columns(table, data)
                predicted = _from_columns(table, columns, labels or columns)
        _, decisions, scores, _ = predicted
        rows = None if labels else _matched_rows(table, data, columns)
        if rows is None and decisions.shape[0] != len(data):
            raise InputError(
                f"has {counted(decisions.shape[0], 'row')}, but {data.name} has {len(data):,}",
                "Give one row of predictions for each row of data, in the same order.",
            )
    if rows is None:
        return predicted
    return predicted._replace(
        decisions=decisions[rows], scores=None if scores is None else scores[rows]
    )
