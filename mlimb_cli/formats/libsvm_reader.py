"""Multi-label LibSVM: `0,3 1:0.5 7:1`. Our own files carry names and types in `#` comments.

One pass checks every row and finds the labels. A large file's features are read again on request.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import TypeVar

import numpy as np

from mlimb_cli.core import limits, parallel
from mlimb_cli.core.matrices import Array, Matrix, csr, dense, from_entries, stack
from mlimb_cli.data.dataset import HEAD_ROWS, Dataset, Source
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.errors import InputError
from mlimb_cli.formats.libsvm_rows import Header, Rows, parse_rows, read_header, text_blocks
from mlimb_cli.formats.metadata.declarations import with_roles
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.metadata.row_marks import read_row_marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.shared_file import SharedFile
from mlimb_cli.formats.streams import display_name, lines_in, open_input, split_name, text_lines

T = TypeVar("T")

KEPT_BYTES = 1 << 23  # A smaller file is parsed only once.


class LibsvmSource(Source):
    """The rows of an open file."""

    format = "libsvm"
    sparse = True

    def __init__(self, file: SharedFile, header: Header, marks: Marks) -> None:
        self.file, self._header, self.sized = file, header, bool(header.sizes)
        self.declared = "labels" in marks
        self.features, self._names = marks.attributes(), marks.names("labels")
        self._first = 1  # The index of the first feature.
        self._choices = np.array([len(own.values) for own in self.features], int)
        self._kept: list[Rows] | None = None

    def _parsed(self, then: Callable[[Rows], T]) -> Iterator[T]:
        def parse(block: tuple[int, bytes]) -> T:
            return then(parse_rows(self.file, block, self.sized))

        if self._kept is not None:
            return map(then, self._kept)
        return parallel.imap(parse, text_blocks(self.file, self._header.end), most=4)

    def _check(self, rows: Rows) -> None:
        def refuse(at: Array, problem: str, remedy: str) -> None:
            if len(at):
                line = self.file.lines_at([int(rows.starts[at.min()])])[0]
                raise InputError(problem, remedy, line=line)

        *_, tag_rows, tags, cell_rows, indices, values = rows
        if self._names:
            stale = "Correct it, or delete the `# mlimb` comment lines."
            unnamed, outside = (
                tags >= len(self._names),
                (indices < 1) | (indices > len(self.features)),
            )
            refuse(tag_rows[unnamed], "a label number is not among those named", stale)
            refuse(cell_rows[outside], "an index is not declared", stale)
            choices = self._choices[indices - 1]
            foreign = (choices > 0) & (
                (values < 0) | (values >= choices) | (values > np.floor(values))
            )
            refuse(cell_rows[foreign], "a nominal value's number is not declared", stale)
        if sizes := self._header.sizes:
            beyond = "Correct it, or the counts in the first line."
            refuse(tag_rows[tags >= sizes[2]], "a label number is past the count", beyond)
            refuse(cell_rows[indices >= sizes[1]], "an index is past the count", beyond)
        keys = np.sort(cell_rows << 32 | indices, kind="stable")
        refuse(
            keys[1:][keys[1:] == keys[:-1]] >> 32, "an index occurs twice", "Remove one of them."
        )

    def _summary(self, rows: Rows) -> Rows:
        """Checked, and with no more of its features than the extreme indices."""
        self._check(rows)
        extremes = [rows.indices.min(), rows.indices.max()] if len(rows.indices) else []
        nothing = np.empty(0, np.int64)
        return rows._replace(
            tag_rows=rows.tag_rows.astype(np.int32),
            tags=rows.tags.astype(np.int32),
            cell_rows=nothing,
            indices=np.array(extremes, np.int64),
            values=nothing,
        )

    def _row_count(self, is_blank: Array) -> int:
        if not (sizes := self._header.sizes):
            return len(is_blank)
        count = max(min(sizes[0], len(is_blank)), np.flatnonzero(~is_blank).max(initial=-1) + 1)
        if count != sizes[0]:
            raise InputError(
                f"has {count:,} rows, but its first line says {sizes[0]:,}",
                "Is the file cut short? If rows were added or removed, correct that line.",
            )
        return sizes[0]

    def scan(self, expected: Sequence[str]) -> tuple[list[str], Labels]:
        """Check every row and settle the features. Gives the labels, with a model's `expected`."""
        if self.file.size < KEPT_BYTES:
            self._kept = list(self._parsed(lambda rows: rows))
        nothing = Rows(*(np.empty(0, kind) for kind in (int, int, bool, *[np.int32] * 5)))
        blocks, done = [nothing], 0
        for rows in self._parsed(self._summary):
            blocks.append(rows._replace(tag_rows=rows.tag_rows + done))
            done += len(rows.starts)
        whole = Rows(*map(np.concatenate, zip(*blocks, strict=True)))
        del blocks
        count = self._row_count(whole.is_blank)
        self._starts, self._ends = whole.starts[:count], whole.ends[:count]
        names, columns = self._names, whole.tags
        if not names:
            # Named by their own numbers, so that files which count from 0 or from 1 both line up.
            _, width, labels = self._header.sizes or (0, 0, 0)
            self._first = 0 if self.sized or (whole.indices == 0).any() else 1
            end = max(width, int(whole.indices.max(initial=0)) + 1)
            limits.check_attributes(end + labels)
            self.features = [Attribute(f"x{i}") for i in range(self._first, end)]
            used = np.union1d(whole.tags, np.arange(labels))
            names, columns = [f"y{i}" for i in used], np.searchsorted(used, whole.tags)
        if not names and not expected:
            raise InputError("no row has a label", "Start each row with its label numbers.")
        if not self.declared:  # A model's label that no row mentions is absent from every row.
            numbered = (name for name in expected if re.fullmatch(r"y\d+", name))
            names = list(dict.fromkeys([*names, *numbered]))
        return names, Labels.from_pairs(whole.tag_rows, columns, (count, len(names)))

    def _features(self, rows: Rows) -> Matrix:
        is_counted = rows.starts <= self._starts[-1:].max(initial=-1)
        shape = int(is_counted.sum()), len(self.features)
        return from_entries(rows.cell_rows, rows.indices - self._first, rows.values, shape, True)

    def blocks(self) -> Iterator[Matrix]:
        if "matrix" in self.__dict__:
            return super().blocks()
        return (block for block in self._parsed(self._features) if block.shape[0])

    @cached_property
    def matrix(self) -> Matrix:
        return stack([csr((0, len(self.features))), *self.blocks()])

    def head(self, columns: Sequence[int]) -> Matrix:
        with parallel.limit(1):  # So that no later block is read.
            return next(self.blocks())[:HEAD_ROWS][:, columns]

    def column(self, column: int) -> Array:
        return np.concatenate(
            [np.empty(0), *(dense(x[:, [column]]).ravel() for x in self.blocks())]
        )

    def text(self, column: int) -> Array:
        raise NotImplementedError  # It has no strings.

    def copy(self, rows: Array) -> Iterator[tuple[int, bytes]]:
        return self.file.copy(self._starts[rows], self._ends[rows])


def read(path: str, reading: Reading) -> Dataset:
    file = SharedFile(open_input(path, reading.encoding), display_name(path))
    with closing(text_lines(file.stream)) as lines:
        header = read_header(lines)
    marks = Marks(header.comments)
    source = LibsvmSource(file, header, marks)
    names, labels = source.scan(reading.expected)
    width = len(source.features)
    schema = Schema(
        os.path.basename(split_name(path)[0]),
        (*source.features, *map(label_attribute, names)),
        tuple(range(width, width + len(names))),
        {child: parent for child, parent in marks.label_tree().items() if parent is not None},
        comments=tuple(marks.comments),
    )
    provenance = marks.provenance(len(labels))
    if marks.names_rows_by_content:
        provenance = read_row_marks(marks, lines_in(source.copy(np.arange(len(labels)))))
    schema = with_roles(schema, reading, marks)
    return Dataset(file.name, schema, labels, source, None, provenance, (), marks.conventions())
