"""What each column of a table holds, from all of its rows. Where that is ambiguous, we ask.

A column that an earlier reading knew keeps its type, so that a cell means the same in every file.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.data.identifiers import MANY_VALUES
from mlimb_cli.data.prose import PHRASE, SENTENCE, mean_words
from mlimb_cli.data.schema import Attribute
from mlimb_cli.data.spellings import respelling_notes, unified
from mlimb_cli.errors import shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.tables import columns
from mlimb_cli.formats.tables.columns import Feature, RowError
from mlimb_cli.formats.tables.missing import Missing
from mlimb_cli.formats.tables.text_dates import LIKE_A_DATE, DateReader, milliseconds
from mlimb_cli.formats.tables.text_numbers import (
    DRESSED,
    NumberStyle,
    is_number_in_some_style,
    number_style,
)

_CODE = re.compile(r"0\d+|\d{16,}")  # As a number it would lose zeros or digits.
_MOSTLY_DISTINCT = 0.8  # Text with more values than this share of the rows is no category,
_PROSE = 50  # nor is text whose values are longer than this on average.
_FEWEST_TEXTS = 8  # Fewer phrases may be the answers to a question.


class Typer:
    """Types the feature columns of one table.

    Parameters
    ----------
    table : Those columns.
    delimiter : Of a file whose cells are all text. Otherwise the columns' own types count.
    conventions : What the user or an earlier reading says. `style` overrules its mark.
    known : The attributes that an earlier reading made of some columns.
    nominal, kept, ignored : The columns that the options of those names apply to.
    """

    def __init__(
        self,
        table: pa.Table,
        delimiter: str | None = None,
        conventions: Conventions = Conventions(),  # noqa: B008  It is frozen.
        style: NumberStyle | None = None,
        known: Mapping[str, Attribute] | None = None,
        nominal: Collection[str] = (),
        kept: Collection[str] = (),
        ignored: Collection[str] = (),
    ) -> None:
        self._columns = dict(zip(table.column_names, table.columns, strict=True))
        self._rows, self._delimiter, self._conventions = table.num_rows, delimiter, conventions
        self._known, self._nominal, self._kept, self._ignored = known or {}, nominal, kept, ignored
        self._missing = Missing(conventions.missing)
        voters = (
            columns.whole_column(column)
            for name, column in self._columns.items()
            if columns.is_text(column.type) and name not in ignored and self._may_be_measured(name)
        )
        self.style = style or number_style(voters, delimiter, conventions)
        self._date_orders: set[str | None] = set()
        self._notes: dict[str, list[str]] = {}

    def _may_be_measured(self, name: str) -> bool:
        if name in self._nominal:
            return False
        if name in self._known:
            return self._known[name].kind not in ("nominal", "string")
        return self._delimiter is not None

    def features(self) -> list[Feature]:
        return list(parallel.imap(self._feature, self._columns, None if self._rows > 10_000 else 1))

    def notes(self, features: list[Feature]) -> list[str]:
        nominal = (f.attribute.name for f in features if f.attribute.kind == "nominal")
        return [note for name in nominal for note in self._notes.get(name, ())]

    def conventions(self) -> Conventions:
        """The given ones, with what the rows have settled."""
        orders = self._date_orders - {None}
        dates = orders.pop() if len(orders) == 1 else self._conventions.dates
        decimal = self.style.decimal or self._conventions.decimal
        return replace(self._conventions, decimal=decimal, dates=dates, delimiter=self._delimiter)

    def _feature(self, name: str) -> Feature:
        column, known = columns.whole_column(self._columns[name]), self._known.get(name)
        if name in self._nominal:
            return self._categories(name, *self._texts(column))
        if pa.types.is_dictionary(column.type) and self._may_be_measured(name):
            column = column.dictionary_decode()
        if columns.is_text(column.type) and self._may_be_measured(name):
            feature = self._parsed(
                name,
                column.cast(pa.large_string()).fill_null("") if column.null_count else column,
                known,
            )
        elif (
            known and known.kind in ("nominal", "string") and not pa.types.is_floating(column.type)
        ):
            feature = None
        else:
            feature = columns.measured(name, column)
        if feature is None:
            return self._textual(name, column, known)
        kind, values = feature.attribute.kind, feature.values
        if kind in ("numeric", "integer"):
            values = self._missing.removed_from(values)
        # Fractions in a column of whole numbers are kept, as in ARFF.
        alike = known and {known.kind, kind} in ({"date"}, {"numeric"}, {"numeric", "integer"})
        return Feature(known._replace(name=name) if known and alike else feature.attribute, values)

    # Categories and strings.

    def _texts(self, column: arrow.Column) -> tuple[list[str | None], Array]:
        """The distinct cells, with None for missing, and each row's position among them."""
        if columns.is_text(column.type):
            column = pc.utf8_trim_whitespace(column) if self._delimiter else column
        found, positions = columns.distinct_texts(column)
        if self._delimiter is None:
            return [None if self._missing.named(text) else text for text in found], positions
        absent = self._missing.as_category
        return [None if absent(text) else unguarded(text) for text in found], positions

    def _textual(self, name: str, column: arrow.Column, known: Attribute | None) -> Feature:
        texts, positions = self._texts(column)
        kind = column.type
        if name in self._kept or (known and known.kind == "nominal"):
            return self._categories(name, texts, positions)
        if known and known.kind == "string":
            return columns.string(name, texts, positions)
        if pa.types.is_boolean(kind):
            return columns.nominal(name, ["false", "true"], texts, positions)
        if pa.types.is_dictionary(kind):
            if len(texts) > MANY_VALUES and mean_words(texts) >= SENTENCE:
                return columns.string(name, texts, positions)
            return self._categories(name, texts, positions, in_order=True)
        if not columns.is_text(kind) and not pa.types.is_time(kind):
            return columns.string(name, texts, positions)
        values = [text for text in texts if text is not None]
        if len(values) > MANY_VALUES and (
            len(values) > _MOSTLY_DISTINCT * len(positions)
            or sum(map(len, values)) > _PROSE * len(values)
            or mean_words(values) >= SENTENCE
        ):
            return columns.string(name, texts, positions)
        return self._categories(name, texts, positions)._replace(guessed=True)

    def _categories(
        self, name: str, texts: list[str | None], positions: Array, in_order: bool = False
    ) -> Feature:
        known = self._known[name].values if name in self._known else ()
        counts: dict[str, int] = {}
        for text, count in zip(
            texts, np.bincount(positions + 1, minlength=len(texts) + 1)[1:].tolist(), strict=True
        ):
            if text is not None:
                counts[text] = counts.get(text, 0) + count
        # An identifier's case may matter, and nothing learns from it.
        spellings = unified(counts, known, self._conventions.exact_text or name in self._ignored)
        self._notes[name] = list(respelling_notes(spellings, shown(name)))
        new = [spellings[text] for text in counts]
        values = list(dict.fromkeys([*known, *(new if in_order else sorted(new))]))
        spelt = [None if text is None else spellings[text] for text in texts]
        return columns.nominal(name, values, spelt, positions)

    # Numbers and dates in text.

    def _parsed(self, name: str, column: arrow.Column, known: Attribute | None) -> Feature | None:
        """The column as numbers or dates; None if it is neither."""
        values = None if known and known.kind == "date" else self._plain_numbers(column)
        if values is not None:
            feature = columns.numeric(name, values)
            whole = feature.attribute.kind == "integer"
            return None if whole and not known and self._holds_codes(column) else feature

        found, positions = columns.distinct_texts(pc.utf8_trim_whitespace(column))
        present = [text for text in found if not self._missing.as_number(text)]
        if known.kind == "date" if known else present and all(map(LIKE_A_DATE.fullmatch, present)):
            return self._dates(name, found, present, positions)
        if not known and _are_codes(present):
            return None
        numbers = [np.nan if self._missing.as_number(t) else self.style.number(t) for t in found]
        wrong = np.array([number is None for number in numbers], bool)
        if not wrong.any():
            return columns.numeric(name, np.array(numbers, float)[positions])
        if name in self._ignored or not (known or self._is_meant_as_numbers(present)):
            return None
        row = int(wrong[positions].argmax())
        raise _not_a_number(name, found[positions[row]], row)

    def _plain_numbers(self, column: arrow.Column) -> Array | None:
        """The quick way, for a column with nothing unusual in it."""
        decimal = self.style.decimal
        has_no_point = decimal == "," or "." in self.style.doubtful
        if has_no_point and pc.any(pc.match_substring(column, ".")).as_py():
            return None
        if decimal == "," and not self.style.doubtful:
            column = pc.replace_substring(column, ",", ".")
        for tidy in (False, True):
            try:
                return arrow.floats(self._without_missing(column) if tidy else column)
            except pa.ArrowInvalid:
                continue
        return None

    def _without_missing(self, column: arrow.Column) -> arrow.Column:
        column = pc.utf8_trim_whitespace(column)
        absent = pc.is_in(pc.ascii_lower(column), arrow.strings(self._missing.words))
        return pc.if_else(absent, pa.nulls(len(column), column.type), column)

    def _holds_codes(self, column: arrow.Column) -> bool:
        distinct = pc.utf8_trim_whitespace(pc.unique(column))
        if not pc.any(pc.match_substring_regex(distinct, f"^(?:{_CODE.pattern})$")).as_py():
            return False
        return _are_codes([t for t in distinct.to_pylist() if not self._missing.as_number(t)])

    def _is_meant_as_numbers(self, texts: list[str]) -> bool:
        """Whether most of the distinct texts look like numbers."""
        meant = sum(bool(is_number_in_some_style(t) or DRESSED.fullmatch(t)) for t in texts)
        return 2 * meant > len(texts)

    def _dates(
        self, name: str, found: list[str], present: list[str], positions: Array
    ) -> Feature | None:
        if name in self._ignored and name not in self._known:
            return None
        order = self._conventions.dates
        dates = milliseconds(name, present, order)
        if dates is None and name in self._known and name not in self._ignored:
            readers = [DateReader(None), DateReader(order)]
            text = next((t for t in present if all(r(t) is None for r in readers)), present[0])
            dates_so = f"{order} dates" if order else "dates"
            raise RowError(
                f"{shown(name)} holds {dates_so}, but {shown(text)} is none",
                "Correct it, or pass --dates or --missing.",
                (positions == found.index(text)).argmax(),
            )
        if dates is None:
            return None
        self._date_orders.add(dates[1])
        value = dict(zip(present, dates[0], strict=True))
        return columns.dated(name, np.array([value.get(t, np.nan) for t in found])[positions])


def _are_codes(texts: list[str]) -> bool:
    return all(map(str.isdigit, texts)) and any(map(_CODE.fullmatch, texts))


def _not_a_number(name: str, text: str, row: int) -> RowError:
    if is_number_in_some_style(text):
        return RowError(
            f"{shown(name)} has {shown(text)}, and the file leaves in doubt whether its mark "
            "is a decimal or groups thousands",
            "Use one style throughout, and pass --decimal . or --decimal , to say which.",
            row,
        )
    return RowError(
        f"{shown(name)} holds numbers, but {shown(text)} is not a plain number",
        f"Correct it, pass --missing {shown(text)} if it means missing, or pass "
        f"--nominal {shown(name)} if the column holds categories.",
        row,
    )


def regardless_of_copies(
    features: list[Feature], count_distinct: Callable[[], int]
) -> list[Feature]:
    """Text that recurs only because whole rows do is no category, unless it is the only feature."""
    alone = sum(f.attribute.kind != "string" for f in features) < 2

    def is_doubtful(values: tuple[str, ...]) -> bool:
        if len(values) >= _FEWEST_TEXTS and mean_words(values) >= PHRASE:
            return True
        return len(values) > MANY_VALUES and not alone

    doubtful = [j for j, f in enumerate(features) if f.guessed and is_doubtful(f.attribute.values)]
    if not doubtful:
        return features
    distinct_rows, settled = count_distinct(), list(features)
    for j in doubtful:
        (name, _, values, *_), codes, _ = features[j]
        if len(values) > _MOSTLY_DISTINCT * distinct_rows:
            positions = np.nan_to_num(codes, nan=-1).astype(np.intp)
            settled[j] = columns.string(name, [*values], positions)
    return settled
