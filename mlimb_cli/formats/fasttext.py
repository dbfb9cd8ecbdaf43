"""fastText's lines: a text, with a word `__label__NAME` for each of its labels."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import Array, spans
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.prose import with_prose_found
from mlimb_cli.errors import InputError, OutputError, counted, listed, shown
from mlimb_cli.formats import FASTTEXT_LABEL, arrow
from mlimb_cli.formats.metadata.companion import read_companion
from mlimb_cli.formats.metadata.marks import mark, summary_marks
from mlimb_cli.formats.metadata.row_marks import marks_and_rows, read_row_marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_input, text_lines
from mlimb_cli.formats.tables.raw import MemoryTable
from mlimb_cli.formats.tables.table import table_dataset
from mlimb_cli.formats.writing import Writing

_TAGS = "tags"
_LABEL = re.compile(rf"{FASTTEXT_LABEL}((?:(?!{FASTTEXT_LABEL})\S)*)")
_BLOCK_ROWS = 10_000


def _tags_in(line: str) -> list[str]:
    """Some files put a comma after each label."""
    return [word.removesuffix(",") or word for word in _LABEL.findall(line)]


class _Lines(MemoryTable):
    format = "fasttext"

    def __init__(self, lines: dict[int, str], text_name: str) -> None:
        self._numbers = list(lines)
        tags = [_tags_in(line) for line in lines.values()]
        for number, own in zip(lines, tags, strict=True):
            if not all(own):
                problem = f"{FASTTEXT_LABEL} is followed by no name"
                raise InputError(problem, f"Write {FASTTEXT_LABEL}NAME, as one word.", line=number)
        offsets = arrow.from_numpy(np.cumsum([0, *map(len, tags)]))
        names = arrow.strings([tag for own in tags for tag in own])
        texts = arrow.strings([" ".join(_LABEL.sub("", line).split()) for line in lines.values()])
        lists = pa.LargeListArray.from_arrays(offsets, names)
        super().__init__(pa.Table.from_arrays([texts, lists], [text_name, _TAGS]))

    def lines(self, rows: Array) -> list[int]:
        return [self._numbers[row] for row in rows.tolist()]


def read(path: str, reading: Reading) -> Dataset:
    return read_file(open_input(path, reading.encoding), path, reading)


def read_file(file: BinaryIO, path: str, reading: Reading) -> Dataset:
    """A blank line is a row only in predicting, which must answer every line."""
    if reading.names_labels or reading.tags not in ((), (_TAGS,)):
        file.close()
        raise InputError("fastText lines name their own labels", "Leave out the label options.")
    with file, closing(text_lines(file)) as found:
        lines = {number: line for number, _, line in found if reading.unlabelled or line.strip()}
    if not reading.unlabelled and not any(map(_LABEL.search, lines.values())):
        raise InputError(f"no line has a {FASTTEXT_LABEL}NAME", "Is this fastText's format?")
    theirs = reading.expected_texts
    name = theirs[0] if len(theirs) == 1 and theirs[0] != _TAGS else "text"
    marks = read_companion(path)
    reading = replace(reading, tags=(_TAGS,), text=(name,), item="")
    data = table_dataset(path, _Lines(lines, name), reading, marks)
    if not marks.names_rows_by_content or reading.labels_only:
        return data
    return replace(data, provenance=read_row_marks(marks, map(str.encode, lines.values())))


def predicted_tags(file: BinaryIO, labels: Sequence[str]) -> MemoryTable:
    """The output of `predict` as a column of tags, with the spaces that `labels` have."""
    names = dict(zip(label_words(labels), labels, strict=True))
    with file, closing(text_lines(file)) as lines:
        tags = [[names.get(m[0], m[1]) for m in _LABEL.finditer(line)] for _, _, line in lines]
    return MemoryTable(pa.Table.from_arrays([arrow.strings(list(map(json.dumps, tags)))], [_TAGS]))


def label_words(labels: Sequence[str]) -> list[str]:
    words = [FASTTEXT_LABEL + "_".join(name.split()) for name in labels]
    if len(set(words)) < len(words):
        raise OutputError(
            "two labels differ only in spaces and _, which fastText cannot tell apart"
        )
    return words


def _texts(data: Dataset) -> dict[str, Array]:
    if texts := with_prose_found(data).texts:
        return texts
    raise InputError("has no text to write as fastText lines", "Name it with --text.", data.name)


def losses(data: Dataset) -> list[str]:
    texts = _texts(data)
    others = [name for name in data.schema.feature_names if name not in texts]
    spaced = [name for name in data.label_names if len(name.split()) > 1]
    rows = [" ".join(filter(None, row)) for row in zip(*texts.values(), strict=True)]
    is_empty = np.array([not row.strip() for row in rows], bool)
    blank = int((is_empty & ~data.labels.positive.any(axis=1)).sum())
    present = {
        f"the features {listed(others)}": others,
        f"several texts, so {listed(texts)} are joined": len(texts) > 1,
        f"spaces in labels, which become _: {listed(spaced)}": spaced,
        f"{shown(FASTTEXT_LABEL)} in a text, which becomes _label_": any(map(_LABEL.search, rows)),
        f"{counted(blank, 'row')} with neither text nor labels": blank,
        "unknown labels, which become negative": data.labels.unknown is not None,
        "row weights": data.weights is not None,
    }
    return [what for what, found in present.items() if found]


def _with_texts(data: Dataset) -> Dataset:
    return replace(data, schema=replace(data.schema, texts=frozenset(_texts(data))))


def _rows(data: Dataset) -> Iterator[tuple[int, bytes]]:
    words, texts = np.array(label_words(data.label_names), object), data.texts.values()
    for span in spans(len(data), 1, _BLOCK_ROWS):
        lines = []
        for y, *own in zip(data.labels.cells(span), *(t[span] for t in texts), strict=True):
            text = re.sub("_+label_+", "_label_", " ".join(filter(None, own)))
            lines.append(" ".join([*words[y == 1], *text.split()]) + "\n")
        yield len(lines), "".join(lines).encode(errors="replace")


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    return _rows(_with_texts(data))


def marks(data: Dataset, writing: Writing) -> list[str]:
    """For the file's companion, since fastText has no comments."""
    data = _with_texts(data)
    names = [word.removeprefix(FASTTEXT_LABEL) for word in label_words(data.label_names)]
    lines = summary_marks(
        replace(data, conventions=Conventions(tags=(_TAGS,))), writing.part, False
    )
    return [mark("labels", names), *lines, *marks_and_rows(data, _rows)[0]]
