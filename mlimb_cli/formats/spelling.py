"""Values as text, a block at a time, for every text format."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    csr,
    dense,
    entries,
    is_sparse,
    pick_columns,
    stack,
)
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute
from mlimb_cli.formats import arrow
from mlimb_cli.formats.dates import format_date
from mlimb_cli.formats.truth import label_values


class Speller:
    """Spells cells of some attributes. A number gets the shortest text that reads back exactly."""

    def __init__(
        self, attributes: Sequence[Attribute], quote: Callable[[str], str], missing: str
    ) -> None:
        self._attributes, self._quote = attributes, quote
        words = [missing, "Infinity", "-Infinity"]
        starts: dict[tuple[str, ...], int] = {}
        for attribute in attributes:
            if attribute.values not in starts:
                starts[attribute.values] = len(words)
                words.extend(map(quote, attribute.values))
        self._words = arrow.strings(words)
        self._start = np.array([starts[attribute.values] for attribute in attributes], np.int64)
        self._nominal = np.array([a.kind == "nominal" for a in attributes], bool)
        self._textual = np.array([a.kind in ("string", "date") for a in attributes], bool)

    def cells(self, columns: Array, values: Array, texts: Sequence[str] = ()) -> arrow.Column:
        """A string cell's value is its position in `texts`, counting from 1."""
        finite = np.isfinite(values)
        nominal, textual = finite & self._nominal[columns], finite & self._textual[columns]
        numeric = finite & ~nominal & ~textual
        at = (values == np.inf) + 2 * (values == -np.inf)
        at[nominal] = self._start[columns[nominal]] + values[nominal]
        spelt = [
            self._quote(
                format_date(value, attribute.pattern)
                if (attribute := self._attributes[column]).kind == "date"
                else texts[int(value) - 1]
            )
            for column, value in zip(
                columns[textual].tolist(), values[textual].tolist(), strict=True
            )
        ]
        at[textual] = len(self._words) + np.arange(len(spelt))
        numbers = arrow.from_numpy(values[numeric]).cast(pa.large_string())
        at[numeric] = len(self._words) + len(spelt) + np.arange(len(numbers))
        choices = pa.concat_arrays([self._words, arrow.strings(spelt), numbers])
        return choices.take(arrow.from_numpy(at))

    def dense_rows(self, x: Matrix, separator: str, texts: Sequence[str] = ()) -> arrow.Column:
        rows, width = x.shape
        cells = self.cells(np.tile(np.arange(width), rows), dense(x).ravel(), texts)
        return arrow.joined(cells, np.full(rows, width), separator)

    def sparse_rows(
        self, x: Matrix, link: str, separator: str, first: int = 0, texts: Sequence[str] = ()
    ) -> arrow.Column:
        """`index link value` for each cell that is not zero, with indices counting from `first`."""
        rows, columns, values = entries(x)
        indices = arrow.from_numpy(columns + first).cast(pa.large_string())
        pairs = arrow.glued(indices, link, self.cells(columns, values, texts))
        return arrow.joined(pairs, np.bincount(rows, minlength=x.shape[0]), separator)


def _label_codes(data: Dataset, rows: Array | slice, sparse: bool) -> Matrix:
    """Each label cell's place among its attribute's values."""
    attributes = [data.schema.attributes[j] for j in data.schema.labels]
    labels = data.labels.take(rows)
    if sparse and labels.unknown is None and {own.values for own in attributes} == {("0", "1")}:
        return labels.sparse().astype(float)
    # For each label, the value to write for negative, positive and (at -1) unknown.
    codes = np.tile([0, 1, np.nan], (len(attributes), 1))
    for j, attribute in enumerate(attributes):
        for code, meaning in enumerate(label_values(attribute).values()):
            codes[j, meaning] = code
    return codes[np.arange(len(codes)), labels.cells()]


def whole_rows(data: Dataset, rows: Array | slice, x: Matrix) -> tuple[Matrix, list[str]]:
    """Features and labels side by side in the attributes' order, and the texts of string cells."""
    schema, parts = data.schema, [x, _label_codes(data, rows, is_sparse(x))]
    order = np.argsort([*schema.features, *schema.labels])
    texts: list[str] = []
    for column in schema.strings:
        cells = data.source.text(column)[data.source_rows(rows)].tolist()
        places = len(texts) + 1.0 + np.arange(len(cells))
        places[[cell is None for cell in cells]] = np.nan
        texts.extend(cells)
        order[schema.features[column]] = sum(part.shape[1] for part in parts)
        parts.append(places[:, None])
    whole = stack([csr(part) for part in parts] if is_sparse(x) else parts, axis=1)
    return pick_columns(whole, order), texts
