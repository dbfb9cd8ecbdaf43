"""A data set as ARFF. Rows that an ARFF source already has are copied, not spelt again."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, Matrix, row_width, spans
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.formats.arff.header import declarations
from mlimb_cli.formats.arff.reader import ArffSource
from mlimb_cli.formats.arff.tokens import MISSING, quote
from mlimb_cli.formats.metadata import meka
from mlimb_cli.formats.metadata.marks import summary_marks
from mlimb_cli.formats.writing import Writing

_COPY_ROWS = 1 << 17


def header(data: Dataset, part: str | None = None) -> bytes:
    """Everything above the marks of added rows and `@data`."""
    schema = data.schema
    lines = [
        *(f"%{comment}" for comment in schema.comments),
        *(f"% {line}" for line in summary_marks(data, part)),
        *declarations(meka.relation_to_write(schema), list(schema.attributes)),
        "",
        "",
    ]
    return "\n".join(lines).encode()


class RowEncoder:
    def __init__(self, data: Dataset, sparse: bool) -> None:
        from mlimb_cli.formats.spelling import Speller

        self._data, self._sparse = data, sparse
        self._speller = Speller(data.schema.attributes, quote, MISSING)

    def encode(self, block: tuple[Array | slice, Matrix]) -> bytes:
        from mlimb_cli.formats import arrow
        from mlimb_cli.formats.spelling import whole_rows

        rows, x = block
        whole, texts = whole_rows(self._data, rows, x)
        lines: Any
        if self._sparse:
            lines = arrow.glued("{", self._speller.sparse_rows(whole, " ", ",", texts=texts), "}")
        else:
            lines = self._speller.dense_rows(whole, ",", texts)
        if self._data.weights is not None:
            weights = self._data.weights[rows].tolist()
            lines = arrow.glued(
                lines, arrow.strings(["" if w == 1 else f",{{{w}}}" for w in weights])
            )
        return arrow.as_lines(lines)


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    yield 0, header(data, writing.part)
    rows: Iterable[tuple[int, bytes]] = _rows(data, writing)
    if data.provenance.added is not None or data.provenance.stale:
        from mlimb_cli.formats.metadata.row_marks import marks_and_rows

        marks, rows = marks_and_rows(data, lambda some: _rows(some, writing))
        yield from ((0, f"% {line}\n".encode()) for line in marks)
    yield 0, b"@data\n"
    yield from rows


def _rows(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    source = data.source
    sparse = source.sparse if writing.sparse is None else writing.sparse
    if not (writing.copy and isinstance(source, ArffSource)):
        encoder = RowEncoder(data, sparse)
        blocks = data.blocks(densified=not sparse)
        yield from parallel.imap(lambda b: (b[1].shape[0], encoder.encode(b)), blocks)
        return
    for span in spans(len(data), 1, _COPY_ROWS):
        if data.edited is not None and data.edited[span].any():
            yield from _copied_and_edited(data, source, span, data.edited)
        else:
            yield from source.copy(data.source_rows(span))


def _copied_and_edited(
    data: Dataset, source: ArffSource, span: slice, edited: Array
) -> Iterator[tuple[int, bytes]]:
    encoder = RowEncoder(data, source.sparse)
    width = row_width(source.matrix) + data.labels.width
    for block in spans(span.stop - span.start, width, 1 << 19):
        rows = np.arange(block.start, block.stop) + span.start
        fresh = edited[rows]
        if not fresh.any():
            yield from source.copy(data.source_rows(rows))
            continue
        copied = b"".join(text for _, text in source.copy(data.source_rows(rows[~fresh])))
        spelt = encoder.encode((rows[fresh], data.features(rows[fresh])))
        lines = iter(copied.split(b"\n")), iter(spelt.split(b"\n"))
        yield len(rows), b"\n".join([next(lines[which]) for which in fresh.tolist()]) + b"\n"


def losses(data: Dataset) -> list[str]:
    return []
