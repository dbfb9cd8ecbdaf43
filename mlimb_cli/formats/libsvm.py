"""Multi-label LibSVM: `0,3 1:0.5 7:1`. Our own files carry names and types in `#` comments."""

import math
import os
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array, Matrix, entries, from_entries, pick_columns
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.errors import InputError, OutputError, listed, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.metadata.declarations import with_roles
from mlimb_cli.formats.metadata.marks import Marks, attribute_marks, summary_marks
from mlimb_cli.formats.metadata.row_marks import marks_and_rows, read_row_marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spelling import Speller
from mlimb_cli.formats.streams import display_name, open_input, split_name, text_lines
from mlimb_cli.formats.writing import Writing

_NUMBER = r"[+-]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[+-]?+\d{1,9}+)?+|nan|inf(?:inity)?+)"
_ROW = re.compile(
    rf"((?:\d{{1,9}}+(?:\s*+,\s*+\d{{1,9}}+)*+,?+(?=\s|$))?)((?:\s*+\d{{1,9}}+:{_NUMBER}(?=\s|$))*+)",
    re.I | re.ASCII,
)
_SIZES = re.compile(r"(\d{1,9}) (\d{1,9}) (\d{1,9})")  # The Extreme Classification Repository's.


class LibsvmSource(MemorySource):
    def __init__(self, x: Matrix, rows: list[str], declared: bool, sized: bool) -> None:
        super().__init__(x, format="libsvm")
        self.rows, self.declared, self.sized = rows, declared, sized


def _numbers(texts: list[str]) -> Array:
    import pyarrow.compute as pc

    words = pc.ascii_split_whitespace(arrow.strings(texts)).flatten()
    return arrow.floats(pc.ascii_ltrim(words.filter(pc.binary_length(words).cast("bool")), "+"))


def read(path: str, reading: Reading) -> Dataset:
    comments: list[str] = []
    lines: list[int] = []
    texts, tags, cells = [], [], []
    sizes = None
    with open_input(path, reading.encoding) as file:
        for number, _, line in text_lines(file):
            text, _, comment = (part.strip() for part in line.partition("#"))
            # scikit-learn writes a row with no labels and no features as a space.
            if not text and not (line.rstrip("\r\n") == " " or (sizes and not comment)):
                comments.extend([" " + comment] if comment and not lines else [])
            elif match := _ROW.fullmatch(text):
                tags.append(match[1].replace(",", " "))
                cells.append(match[2])
                lines.append(number)
                texts.append(line.rstrip("\r\n"))
            elif lines or sizes or not (sizes := _SIZES.fullmatch(text)):
                raise InputError(
                    f"{shown(text, 40)} is not a multi-label LibSVM row",
                    "Write label numbers joined by commas, then index:value pairs: 0,3 1:0.5 7:1",
                    line=number,
                )
    if sizes:
        while len(lines) > int(sizes[1]) and not texts[-1].strip():
            for by_row in (lines, texts, tags, cells):
                by_row.pop()
        if len(lines) != int(sizes[1]):
            raise InputError(
                f"has {len(lines):,} rows, but its first line says {int(sizes[1]):,}",
                "Is the file cut short? If rows were added or removed, correct that line.",
            )
    marks = Marks(comments)
    rows = np.arange(len(lines))
    tag_rows = np.repeat(rows, [len(text.split()) for text in tags])
    tag_numbers = _numbers(tags).astype(np.int64)
    cell_rows = np.repeat(rows, [text.count(":") for text in cells])
    indices, values = _numbers([text.replace(":", " ") for text in cells]).reshape(-1, 2).T
    indices = indices.astype(np.int64)

    features, names = marks.attributes(), marks.names("labels")
    if names:
        columns, tag_columns = indices - 1, tag_numbers
    else:
        # Named by their own numbers, so that files which count from 0 or from 1 both line up.
        first = 0 if sizes or (indices == 0).any() else 1
        end = max(int(sizes[2]) if sizes else 0, indices.max(initial=0) + 1)
        limits.check_attributes(end + (int(sizes[3]) if sizes else 0))
        features, columns = [Attribute(f"x{i}") for i in range(first, end)], indices - first
        used = np.union1d(tag_numbers, np.arange(int(sizes[3]) if sizes else 0))
        names, tag_columns = [f"y{i}" for i in used], np.searchsorted(used, tag_numbers)
    if not names and not reading.expected:
        raise InputError("no row has a label", "Start each row with its label numbers.")

    def refuse(at: Array, problem: str, remedy: str) -> None:
        if len(at):
            raise InputError(problem, remedy, line=lines[at.min()])

    stale = "Correct it, or delete the `# mlimb` comment lines."
    refuse(tag_rows[tag_columns >= len(names)], "a label number is not among those named", stale)
    refuse(cell_rows[(columns < 0) | (columns >= len(features))], "an index is not declared", stale)
    if sizes:
        beyond = "Correct it, or the counts in the first line."
        refuse(tag_rows[tag_numbers >= int(sizes[3])], "a label number is past the count", beyond)
        refuse(cell_rows[indices >= int(sizes[2])], "an index is past the count", beyond)
    choices = np.array([len(a.values) if a.kind == "nominal" else 0 for a in features], int)[
        columns
    ]
    foreign = (choices > 0) & ((values < 0) | (values >= choices) | (values > np.floor(values)))
    refuse(cell_rows[foreign], "a nominal value's number is not declared", stale)
    keys = np.sort(cell_rows * len(features) + columns)
    twice = keys[1:][keys[1:] == keys[:-1]]
    refuse(twice // max(1, len(features)), "an index occurs twice", "Remove one of them.")

    x = from_entries(cell_rows, columns, values, (len(lines), len(features)), sparse=True)
    # A model's label that no row mentions is simply absent from every row.
    names += [
        name
        for name in reading.expected
        if name not in names and "labels" not in marks and re.fullmatch(r"y\d+", name)
    ]
    labels = Labels.from_pairs(tag_rows, tag_columns, (len(lines), len(names)))
    schema = Schema(
        os.path.basename(split_name(path)[0]),
        (*features, *map(label_attribute, names)),
        tuple(range(len(features), len(features) + len(names))),
        {child: parent for child, parent in marks.label_tree().items() if parent is not None},
        comments=tuple(marks.comments),
    )
    source = LibsvmSource(x, texts, declared="labels" in marks, sized=bool(sizes))
    provenance = marks.provenance(len(lines))
    if marks.names_rows_by_content:
        provenance = read_row_marks(marks, map(str.encode, texts))
    schema = with_roles(schema, reading, marks)
    return Dataset(
        display_name(path), schema, labels, source, None, provenance, (), marks.conventions()
    )


def _held(data: Dataset) -> list[int]:
    return [j for j, a in enumerate(data.schema.feature_attributes) if a.kind != "string"]


def losses(data: Dataset, writing: Writing) -> list[str]:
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
    lines = [source.rows[row].encode() for row in data.source_rows().tolist()]
    if data.edited is not None and len(edited := np.flatnonzero(data.edited)):
        new = spelt(data.features(edited), data.labels.present(edited)).split(b"\n")
        for row, line in zip(edited.tolist(), new, strict=False):
            lines[row] = line
    yield len(data), b"\n".join([*lines, b""])
