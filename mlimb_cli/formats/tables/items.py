"""Long format: a row for each tag of each item."""

from collections.abc import Collection, Sequence

import numpy as np

from mlimb_cli.core.matrices import Array, ranges
from mlimb_cli.data.identifiers import named_like_an_identifier
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.repeats import distinct_in_order
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables.columns import Feature, RowError, distinct_texts, whole_column
from mlimb_cli.formats.tables.raw import RawTable

_FEWEST_REPEATS = 2
_MOST_COLUMNS = 12  # An identifier is among the first columns, or is named like one.


class Items:
    """Which rows of a table make up each item. `keys` are equal for the rows of one."""

    def __init__(self, keys: Array) -> None:
        self.first, self.item = distinct_in_order(keys)
        self.sizes = np.bincount(self.item, minlength=len(self.first))
        self._by_item = np.argsort(self.item, kind="stable")
        self._starts = np.cumsum(self.sizes) - self.sizes

    @classmethod
    def named_by(cls, name: str, column: arrow.Column, origins: arrow.Column | None) -> "Items":
        """A copy has its original's name, and only the column of `origins` tells them apart."""
        texts, positions = distinct_texts(column)
        stripped: dict[str, int] = {"": -1}
        keys = np.array([*(stripped.setdefault(t.strip(), len(stripped)) for t in texts), -1])
        keys = keys[positions]
        if (keys < 0).any():
            raise RowError(
                f"the row has no {shown(name)}", "Name the item in every row.", (keys < 0).argmax()
            )
        if origins is not None:
            keys = keys * (len(keys) + 1) + distinct_texts(origins)[1]
        return cls(keys)

    def rows_of(self, items: Array) -> Array:
        return self._by_item[ranges(self._starts[items], self.sizes[items])]

    def merged_labels(self, labels: Labels) -> Labels:
        if not len(labels):
            return labels
        positive = np.bitwise_or.reduceat(labels.positive[self._by_item], self._starts)
        unknown = np.zeros(len(positive), bool)
        if labels.unknown is not None:
            unknown[self.item[labels.unknown.any(axis=1)]] = True
        return Labels.with_unknown_rows(positive, unknown, labels.width)

    def merged_feature(self, feature: Feature, ignored: Collection[str]) -> Feature:
        """An item's rows must agree, where they give a value."""
        attribute, values, _ = feature
        if attribute.kind == "string" or attribute.name in ignored:
            return feature._replace(values=values[self.first])
        given = np.flatnonzero(~np.isnan(values))
        merged = np.full(len(self.first), np.nan)
        merged[self.item[given[::-1]]] = values[given[::-1]]
        if (differs := values[given] != merged[self.item[given]]).any():
            raise RowError(
                f"{shown(attribute.name)} differs between the rows of one item",
                f"If it describes the tag and not the item, pass --ignore {shown(attribute.name)}.",
                given[differs.argmax()],
            )
        return feature._replace(values=merged)


def refuse_long_format(table: RawTable, features: Sequence[str], labels: Labels) -> None:
    """Stop if every row has one tag at most, and some column repeats with different ones."""
    if not features or (np.bitwise_count(labels.positive).sum(axis=1) > 1).any():
        return
    tag = np.zeros(len(labels), np.int64)
    for span, rows, columns in labels.pairs():
        tag[span][rows] = columns + 1
    names = [n for j, n in enumerate(features) if j < _MOST_COLUMNS or named_like_an_identifier(n)]
    cells = table.select(names)
    distinct = {name: distinct_texts(whole_column(cells[name])) for name in names}
    for name, (texts, codes) in distinct.items():
        pairs = len(np.unique(codes * (labels.width + 1) + tag))
        is_named = named_like_an_identifier(name)
        repeats = pairs - len(texts)
        # Among an item's rows, a tag occurs once. A patient's visits repeat theirs.
        if repeats < (1 if is_named else _FEWEST_REPEATS) or pairs < 0.98 * len(labels):
            continue
        if len(texts) < 4 or any(
            text.replace(".", "", 1).isdigit() and "." in text for text in texts
        ):
            continue
        first, item = distinct_in_order(codes)
        others = [own for other, (_, own) in distinct.items() if other != name]
        constant = sum(bool((own == own[first][item]).all()) for own in others)
        if 2 * constant >= len(others) and (others or is_named or not texts[0].isdigit()):
            raise InputError(
                f"each row has one tag, and {shown(name)} repeats with different ones",
                f"If its rows belong together, pass --item {shown(name)}. If each is an item of "
                "its own, pass --item ''.",
            )
