"""Predictions as a column of tags, as fastText's lines, or as Parquet."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.formats.predictions import Identifiers
from mlimb_cli.formats.spreadsheet import csv_field

Blocks = Iterable[tuple[slice, Array]]


def _tags(decisions: Array, labels: Sequence[str]) -> list[list[str]]:
    return [[labels[j] for j in np.flatnonzero(row).tolist()] for row in decisions]


def tag_chunks(
    blocks: Blocks, labels: Sequence[str], column: str, format: str, ids: Sequence[Identifiers]
) -> Iterator[bytes]:
    """`format` is csv, tsv or json. A cell is `a|b`, or a JSON list if that could be misread.

    It could if a label is no plain word, or if no ids show that | is not the delimiter.
    """
    names, delimiter = [*(own.name for own in ids), column], "\t" if format == "tsv" else ","
    plain = ids and all(label.replace("-", "_").isidentifier() for label in labels)

    def line(*cells: str | list[str] | None) -> str:
        if format == "json":
            return json.dumps(dict(zip(names, cells, strict=True))) + "\n"
        *first, tags = cells
        last = "|".join(tags or ()) if plain else json.dumps(tags, ensure_ascii=False)
        # A row with nothing in it would be skipped as an empty line.
        texts = [*(str(cell or "") for cell in first), last if last or any(first) else "[]"]
        return delimiter.join(map(csv_field, texts)) + "\n"

    head = "" if format == "json" else delimiter.join(map(csv_field, names)) + "\n"
    for span, decisions in blocks:
        lines = map(line, *(own.texts[span] for own in ids), _tags(decisions, labels))
        yield (head + "".join(lines)).encode()
        head = ""
    yield head.encode()


def fasttext_chunks(blocks: Blocks, labels: Sequence[str]) -> Iterator[bytes]:
    """As `fasttext predict` writes them."""
    from mlimb_cli.formats.fasttext import label_words

    words = label_words(labels)
    for _, decisions in blocks:
        yield "".join(" ".join(own) + "\n" for own in _tags(decisions, words)).encode()


def write_parquet(
    file: BinaryIO,
    blocks: Blocks,
    labels: Sequence[str],
    scores: bool,
    tags_column: str | None,
    ids: Sequence[Identifiers],
) -> None:
    """With a list column of tags, or else a column for each label."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    kind, dtype = (pa.float64(), np.float64) if scores else (pa.int8(), np.int8)
    own = [(tags_column, pa.list_(pa.string()))] if tags_column else [(n, kind) for n in labels]
    schema = pa.schema([*((column.name, pa.string()) for column in ids), *own])
    with pq.ParquetWriter(file, schema) as writer:
        for span, values in blocks:
            cells = [_tags(values, labels)] if tags_column else list(values.T.astype(dtype, "C"))
            writer.write_batch(pa.record_batch([*(c.texts[span] for c in ids), *cells], schema))
