"""A data set as multi-label LibSVM."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import Array, Matrix, entries, pick_columns, spans
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import OutputError, listed
from mlimb_cli.formats import arrow
from mlimb_cli.formats.libsvm_reader import LibsvmSource
from mlimb_cli.formats.metadata.marks import attribute_marks, summary_marks
from mlimb_cli.formats.metadata.row_marks import marks_and_rows
from mlimb_cli.formats.spelling import Speller
from mlimb_cli.formats.streams import lines_in
from mlimb_cli.formats.writing import Writing

_COPY_ROWS = 1 << 15


def _held(data: Dataset) -> list[int]:
    return [j for j, a in enumerate(data.schema.feature_attributes) if a.kind != "string"]


def losses(data: Dataset) -> list[str]:
    if data.labels.unknown_counts.any():
        raise OutputError(
            "LibSVM cannot hold unknown label cells, and would turn them into negatives",
            "Write ARFF, CSV or Parquet instead.",
            data.name,
        )
    strings = [data.schema.feature_names[j] for j in data.schema.strings]
    return [
        *([f"string attributes, so {listed(strings)} were left out"] if strings else []),
        *(["row weights"] if data.weights is not None else []),
    ]


def _own_file(data: Dataset, writing: Writing) -> LibsvmSource | None:
    return data.source if isinstance(data.source, LibsvmSource) and writing.copy else None


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    attributes = [data.schema.feature_attributes[j] for j in _held(data)]
    source = _own_file(data, writing)
    # A file from elsewhere keeps its own numbering, which no header of ours describes.
    named = source is None or source.declared
    row_marks, rows = marks_and_rows(data, lambda some: _rows(some, writing))
    marks = [
        *summary_marks(data, writing.part, named),
        *attribute_marks(attributes if named else []),
        *row_marks,
    ]
    header = [*(f"#{comment}\n" for comment in data.schema.comments), *(f"# {m}\n" for m in marks)]
    if source and source.sized:
        header.append(f"{len(data)} {len(attributes)} {data.labels.width}\n")
    yield 0, "".join(header).encode()
    yield from rows


def _rows(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    columns, source = _held(data), _own_file(data, writing)
    speller = Speller([Attribute("")] * len(columns), str, str(math.nan))
    first, numbers = 1, np.arange(data.labels.width)
    if source and not source.declared:  # Its names are its numbers: x7 and y3.
        first = int(data.schema.feature_names[0][1:]) if columns else 1
        numbers = np.array([int(name[1:]) for name in data.label_names])

    def spelt(x: Matrix, y: Array) -> bytes:
        import pyarrow.compute as pc

        tags = arrow.from_numpy(numbers[entries(y)[1]]).cast(pa.large_string())
        cells = speller.sparse_rows(pick_columns(x, columns), ":", " ", first=first)
        lines = arrow.glued(arrow.joined(tags, y.sum(axis=1), ","), " ", cells)
        # Readers skip a blank line, so a row with no labels and no features spells out one zero.
        return arrow.as_lines(pc.replace_substring_regex(lines, "^ $", f" {first}:0"))

    if source is None:
        for span, x in data.blocks():
            yield x.shape[0], spelt(x, data.labels.present(span))
        return
    for span in spans(len(data), 1, _COPY_ROWS):
        copied = source.copy(data.source_rows(span))
        if data.edited is None or not data.edited[span].any():
            yield from copied
            continue
        lines, edited = list(lines_in(copied)), np.flatnonzero(data.edited[span])
        rows = span.start + edited
        new = spelt(data.features(rows), data.labels.present(rows)).split(b"\n")
        for at, line in zip(edited.tolist(), new, strict=False):
            lines[at] = line
        yield len(lines), b"\n".join([*lines, b""])
