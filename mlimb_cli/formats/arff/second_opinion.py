"""Read a file with liac-arff, on which most Python tools depend, and say where it disagrees."""

import io
from collections.abc import Iterator
from typing import Any

import arff
import numpy as np

from mlimb_cli.core.matrices import Matrix, dense, entries, from_entries, mapped, stored_like
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import listed, shown
from mlimb_cli.formats.arff.reader import ArffSource
from mlimb_cli.formats.layout import beyond_liac_arff
from mlimb_cli.formats.spelling import whole_rows


def _as_matrix(rows: list[Any], width: int) -> Matrix:
    """liac-arff's rows, which are lists or, if read as sparse, dicts. None is missing."""
    if isinstance(rows[0], list):
        return np.array(rows, float)
    at = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    columns = np.array([column for row in rows for column in row], int)
    values = np.array([value for row in rows for value in row.values()], float)
    return from_entries(at, columns, values, (len(rows), width), sparse=True)


def _first_difference(data: Dataset, rows: Iterator[Any], sparse: bool) -> tuple[str, int] | None:
    """An attribute whose value differs, and the row."""
    attributes = data.schema.attributes
    strings = [i for i, attribute in enumerate(attributes) if attribute.kind == "string"]
    # Fractions in integer attributes have a warning of their own.
    compared = np.array([attribute.kind != "integer" for attribute in attributes])
    for span, x in data.blocks(densified=not sparse):
        ours, texts = whole_rows(data, span, x)
        theirs = [next(rows) for _ in range(x.shape[0])]
        for own, row in zip(dense(ours), theirs, strict=True) if strings else ():
            for i in strings:
                text = None if np.isnan(own[i]) else texts[int(own[i]) - 1]
                row[i] = own[i] if row[i] == text else -1
        a, b = (
            mapped(
                m, lambda values, _: np.nan_to_num(values, nan=1e300, posinf=2e300, neginf=-2e300)
            )
            for m in (ours, _as_matrix(theirs, len(attributes)))
        )
        at, columns, _ = entries(stored_like(a, b) != b)
        if len(found := np.flatnonzero(compared[columns])):
            return attributes[columns[found[0]]].name, span.start + at[found[0]]
    return None


def liac_arff_differences(data: Dataset, source: ArffSource) -> Iterator[tuple[str, int | None]]:
    """Messages, each with its line if it has one."""
    command = "mlimb convert --portable" if beyond_liac_arff(data) else "mlimb convert"
    remedy = f"`{command}` writes a form it reads"
    _ = (
        data.all_features,
        *map(data.text, data.schema.strings),
    )  # Our own reading must not move the file later.
    source.file.stream.seek(0)
    text = io.TextIOWrapper(source.file.stream, "utf-8")
    number = 0
    # Its dense reading spells out every zero, but is the only one for dense rows.
    sparse = source.only_sparse and not data.schema.strings

    def lines() -> Iterator[str]:
        nonlocal number
        for line in text:
            number += 1
            yield line

    try:
        # Its own errors cannot always be turned into text, so only their kind is reported.
        loaded = arff.ArffDecoder().decode(
            lines(), encode_nominal=True, return_type=arff.LOD_GEN if sparse else arff.DENSE_GEN
        )
        names = [name for name, _ in loaded["attributes"]]
        pairs = zip(data.schema.attributes, names, strict=True)
        misread = [ours.name for ours, theirs in pairs if ours.name != theirs]
        difference = _first_difference(data, loaded["data"], sparse)
    except (arff.ArffException, ValueError, IndexError, OverflowError, StopIteration) as error:
        yield f"liac-arff refuses the file ({type(error).__name__}); {remedy}", number
        return
    finally:
        text.detach()
    if misread:
        fixable = not any(
            set(name) & set("\\\n\r\t") or name != name.strip("'\"") for name in misread
        )
        yield (
            f"liac-arff misreads the names {listed(misread)}; "
            + (remedy if fixable else "rename them"),
            None,
        )
    if difference:
        name, row = difference
        yield (
            f"liac-arff reads another value for {shown(name)}; {remedy}",
            source.lines(np.array([row]))[0],
        )
