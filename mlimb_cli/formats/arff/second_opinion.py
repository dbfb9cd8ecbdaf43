"""Read a file with liac-arff, on which most Python tools depend, and say where it disagrees."""

import io
from collections.abc import Iterator
from typing import Any

import arff
import numpy as np

from mlimb_cli.dataset import Dataset
from mlimb_cli.errors import listed, shown
from mlimb_cli.formats.arff.reader import ArffSource
from mlimb_cli.formats.layout import beyond_liac_arff
from mlimb_cli.formats.spelling import whole_rows
from mlimb_cli.matrices import dense


def _first_difference(data: Dataset, rows: Iterator[list[Any]]) -> tuple[str, int] | None:
    """An attribute whose value differs, and the row."""
    attributes = data.schema.attributes
    strings = [i for i, attribute in enumerate(attributes) if attribute.kind == "string"]
    for span, x in data.blocks(densified=True):
        ours, texts = whole_rows(data, span, x)
        ours = dense(ours)
        theirs = [next(rows) for _ in range(len(ours))]
        for own, row in zip(ours, theirs, strict=True) if strings else ():
            for i in strings:
                text = None if np.isnan(own[i]) else texts[int(own[i]) - 1]
                row[i] = own[i] if row[i] == text else -1
        values = np.array(theirs, float)
        differs = (ours != values) & ~(np.isnan(ours) & np.isnan(values))
        # Fractions in integer attributes have a warning of their own.
        differs[:, [a.kind == "integer" for a in attributes]] = False
        if differs.any():
            row, column = np.argwhere(differs)[0]
            return attributes[column].name, span.start + row
    return None


def liac_arff_differences(data: Dataset, source: ArffSource) -> Iterator[tuple[str, int | None]]:
    """Messages, each with its line if it has one."""
    remedy = f"`mlimb convert{' --portable' * bool(beyond_liac_arff(data))}` writes a form it reads"
    _ = (
        data.X,
        *map(data.text, data.schema.strings),
    )  # Our own reading must not move the file later.
    source.file.seek(0)
    text = io.TextIOWrapper(source.file, "utf-8")
    number = 0

    def lines() -> Iterator[str]:
        nonlocal number
        for line in text:
            number += 1
            yield line

    try:
        # Its own errors cannot always be turned into text, so only their kind is reported.
        loaded = arff.ArffDecoder().decode(lines(), encode_nominal=True, return_type=arff.DENSE_GEN)
        names = [name for name, _ in loaded["attributes"]]
        pairs = zip(data.schema.attributes, names, strict=True)
        misread = [ours.name for ours, theirs in pairs if ours.name != theirs]
        difference = _first_difference(data, loaded["data"])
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
