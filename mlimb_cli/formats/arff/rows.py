"""Some columns of the rows in a block of ARFF text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, factorize, ranges
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats.arff import cells
from mlimb_cli.formats.arff.cells import CellError, Converter
from mlimb_cli.formats.arff.lexer import Block
from mlimb_cli.formats.arff.tokens import tokenize
from mlimb_cli.formats.streams import undecodable


class Rows(NamedTuple):
    """Rows count from the block's first, and slots are positions among the columns asked for."""

    starts: Array  # Each row's text, as an offset in the block
    sizes: Array  # and a length.
    weights: Array | None
    sparse: Array
    dense_rows: Array  # These rows' cells are in `dense_values`,
    dense_values: Array
    rows: Array  # and the cells that other rows spell out are here.
    slots: Array
    values: Array
    faults: list[tuple[int, InputError]]  # By offset. Faulty rows are left out.

    def filled(self, omitted: Any) -> Array:
        if len(self.dense_rows) == len(self.starts):
            return self.dense_values
        out = np.full((len(self.starts), self.dense_values.shape[1]), omitted, self.values.dtype)
        out[self.dense_rows] = self.dense_values
        out[self.rows, self.slots] = self.values
        return out


class RowReader:
    """Checks the shape of every row, and converts the cells of `columns`.

    Those among `labels` become label cells. The others become feature values or, if `dtype` is
    object, their text.
    """

    def __init__(
        self,
        attributes: Sequence[Attribute],
        columns: Sequence[int],
        dtype: type,
        labels: Sequence[int] = (),
        most_faults: int = 1,
    ) -> None:
        self._attributes = attributes
        self._columns = np.array(columns, np.intp)
        self._dtype = dtype
        self.most_faults = most_faults
        self._slot = np.full(len(attributes), -1)
        self._slot[self._columns] = np.arange(len(columns))
        # Attributes that are declared alike form a family, which shares one converter.
        self._converters: list[Converter] = []
        families: dict[object, int] = {}
        family, label_columns = [], set(labels)
        for column in columns:
            attribute, is_label = attributes[column], column in label_columns
            family.append(families.setdefault((attribute[1:], is_label), len(families)))
            if len(families) > len(self._converters):
                converter = cells.label_converter if is_label else cells.feature_converter
                self._converters.append(cells.text if dtype is object else converter(attribute))
        self._family = np.array(family, np.intp)
        self._numeric = np.array([c is cells.number for c in self._converters], bool)[self._family]

    def read(self, data: bytes) -> Rows:
        block = Block(data)
        odd = block.odd
        if not data.isascii():
            try:
                data.decode()
            except UnicodeDecodeError:
                odd[:] = True
        weights = self._weights(block)
        dense_lines, dense_values = self._dense(block)
        lines, slots, values = self._sparse(block)

        is_row = ~block.blank & ~odd
        faults: list[tuple[int, InputError]] = []
        if odd.any():
            kept = ~odd[dense_lines]
            dense_lines, dense_values = dense_lines[kept], dense_values[kept]
            kept = ~odd[lines]
            found = self._odd_lines(block, is_row, weights, faults)
            lines, slots, values = (
                np.concatenate([fast[kept], np.array([cell[i] for cell in found], fast.dtype)])
                for i, fast in enumerate((lines, slots, values))
            )
        row_of = np.cumsum(is_row) - 1
        starts = block.breaks[:-1][is_row] + 1
        return Rows(
            starts,
            block.breaks[1:][is_row] - starts,
            weights[is_row] if block.weighted.any() else None,
            block.sparse[is_row],
            row_of[dense_lines],
            dense_values,
            row_of[lines],
            slots,
            values,
            faults,
        )

    def _weights(self, block: Block) -> Array:
        weights = np.ones(len(block.odd))
        lines = np.flatnonzero(block.weighted & ~block.odd)
        if len(lines):
            tokens = block.first[lines] + block.count[lines]
            weights[lines], wrong = _by_text(block, tokens, None, [cells.row_weight], float)
            if wrong is not None:
                block.odd[lines[wrong]] = True
        return weights

    def _dense(self, block: Block) -> tuple[Array, Array]:
        candidates = ~block.sparse & ~block.blank
        block.odd |= candidates & (block.count != len(self._attributes))
        lines = np.flatnonzero(candidates & ~block.odd)
        tokens = block.first[lines, None] + self._columns
        values, wrong = self._convert(block, tokens, np.arange(len(self._columns)))
        if wrong is not None:
            block.odd[lines[wrong.any(axis=1)]] = True
        return lines, values

    def _sparse(self, block: Block) -> tuple[Array, Array, Array]:
        block.odd |= block.sparse & (block.count & 1 == 1)
        lines = np.flatnonzero(block.sparse & ~block.odd)
        if not len(lines):
            return lines, lines, np.empty(0, self._dtype)
        pairs = block.count[lines] >> 1
        tokens = ranges(block.first[lines], pairs, step=2)
        lines = np.repeat(lines, pairs)
        width = len(self._attributes)
        columns = block.indices(tokens, width)
        if columns.max(initial=0) >= width:
            block.odd[lines[columns >= width]] = True
            columns = np.minimum(columns, width - 1)
        keys = lines * width + columns
        if (keys[1:] <= keys[:-1]).any():
            keys.sort()
            block.odd[keys[1:][keys[1:] == keys[:-1]] // width] = True
        slots = self._slot[columns]
        wanted = np.flatnonzero(slots >= 0)
        lines, slots = lines[wanted], slots[wanted]
        values, wrong = self._convert(block, tokens[wanted] + 1, slots)
        if wrong is not None:
            block.odd[lines[wrong]] = True
        return lines, slots, values

    def _convert(self, block: Block, tokens: Array, slots: Array) -> tuple[Array, Array | None]:
        """The tokens' values, and which are wrong, if any. `slots` runs along the last axis."""
        if not tokens.size:
            return np.empty(tokens.shape, self._dtype), None
        numeric = self._numeric[slots]
        if numeric.any() and not numeric.all():
            values: Array = np.empty(tokens.shape, self._dtype)
            wrong = np.zeros(tokens.shape, bool)
            for part in (np.flatnonzero(numeric), np.flatnonzero(~numeric)):
                values[..., part], bad = self._convert(block, tokens.take(part, -1), slots[part])
                wrong[..., part] = False if bad is None else bad
            return values, wrong
        if numeric[0]:
            sample = tokens.ravel()[:: max(1, tokens.size // 64)]
            # Single digits are quicker to look up than to parse.
            if (block.ends[sample] - block.starts[sample]).max() > 1 and (
                parsed := block.numbers(tokens)
            ) is not None:
                return parsed, None
        families = self._family[slots] if len(self._converters) > 1 else None
        return _by_text(block, tokens, families, self._converters, self._dtype)

    def _odd_lines(
        self, block: Block, is_row: Array, weights: Array, faults: list[tuple[int, InputError]]
    ) -> list[tuple[int, int, Any]]:
        """Read the odd lines plainly. Gives their cells, and fills in the other arguments."""
        found: list[tuple[int, int, Any]] = []
        for line in np.flatnonzero(block.odd).tolist():
            if len(faults) >= self.most_faults:
                break
            offset = int(block.breaks[line]) + 1
            try:
                if not (tokens := tokenize(block.line(line).decode())):
                    continue
                row, block.sparse[line], weight = cells.split_row(tokens, len(self._attributes))
            except (InputError, UnicodeDecodeError) as error:
                faults.append((offset, error if isinstance(error, InputError) else undecodable()))
                continue
            values, errors = self._plain_cells(row)
            try:
                weights[line] = 1.0 if weight is None else cells.row_weight(weight)
            except CellError as error:
                errors.append(error.about("the row's weight", str(weight)))
            faults.extend((offset, error) for error in errors)
            if not errors:
                is_row[line], block.weighted[line] = True, weight is not None
                found.extend((line, slot, value) for slot, value in values)
        return found

    def _plain_cells(self, row: dict[int, str]) -> tuple[list[tuple[int, Any]], list[InputError]]:
        values, errors = [], []
        columns = np.fromiter(row, np.intp, len(row))
        for column in columns[self._slot[columns] >= 0].tolist():
            slot = self._slot[column]
            try:
                values.append((slot, self._converters[self._family[slot]](row[column])))
            except CellError as error:
                errors.append(error.about(shown(self._attributes[column].name), row[column]))
        return values, errors


def _by_text(
    block: Block, tokens: Array, families: Array | None, converters: list[Converter], dtype: type
) -> tuple[Array, Array | None]:
    """Convert each distinct pair of family and text once."""
    texts, keys = block.distinct(tokens)
    if families is not None:
        keys = families * len(texts) + keys
    size = len(texts) * len(converters)
    if size <= 1 << 16:
        keys = keys.astype(np.intp, copy=False)
        pairs = places = np.flatnonzero(np.bincount(keys.ravel()))
    else:
        pairs, keys = factorize(keys)
        size, places = len(pairs), np.arange(len(pairs))
    table: Array = np.zeros(size, dtype)
    wrong = np.zeros(size, bool)
    for place, pair in zip(places.tolist(), pairs.tolist(), strict=True):
        family, text = divmod(pair, len(texts))
        try:
            table[place] = converters[family](texts[text].decode())
        except CellError:
            wrong[place] = True
    return table[keys], wrong[keys] if wrong.any() else None
