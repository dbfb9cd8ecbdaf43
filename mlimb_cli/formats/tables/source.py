"""A typed table, as the source of a data set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from mlimb_cli.core import parallel
from mlimb_cli.core.hashing import fingerprints
from mlimb_cli.core.matrices import Array, Matrix, filled_by
from mlimb_cli.data.conventions import Conventions, Precedent
from mlimb_cli.data.dataset import HEAD_ROWS, Dataset, Source
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute, Schema
from mlimb_cli.data.spellings import positions
from mlimb_cli.errors import listed, reading_of
from mlimb_cli.formats.metadata.declarations import matching
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.tables.columns import Feature, side_by_side
from mlimb_cli.formats.tables.items import Items
from mlimb_cli.formats.tables.missing import Missing
from mlimb_cli.formats.tables.raw import RawTable
from mlimb_cli.formats.tables.streamed_numbers import StreamedNumbers, streamed_numbers
from mlimb_cli.formats.tables.tag_columns import TagLayout
from mlimb_cli.formats.tables.text_numbers import NumberStyle
from mlimb_cli.formats.tables.typer import Typer, regardless_of_copies


@dataclass(frozen=True, eq=False)
class TableSource(Source):
    """It keeps the table as it was read, so that rows can be written back in its own layout."""

    name: str
    table: RawTable
    reading: Reading
    own: Precedent | None  # What its marks say of it.
    conventions: Conventions  # Of this very file.
    labels: Labels
    tags: TagLayout | None = None
    items: Items | None = None
    origins: str | None = None  # The name of that column.
    respelt: bool = False  # We wrote it in our own plain way, from data that had other conventions.
    features: tuple[Feature, ...] = ()
    numbers: StreamedNumbers | None = None  # These features have no `values`.

    sparse = False
    declared = False

    @property
    def format(self) -> str:  # type: ignore[override]
        return self.table.format

    @cached_property
    def matrix(self) -> Matrix:
        if self.numbers is None:
            return side_by_side(list(self.features), len(self.labels))
        return filled_by(self.blocks(), (len(self.labels), len(self.features)))

    def _streamed(self, columns: Sequence[int]) -> Iterator[Array]:
        assert self.numbers
        features, in_file = [self.features[j] for j in columns], self.numbers.attributes
        places = [at for at, own in enumerate(features) if own.attribute.name in in_file]
        names, done = [features[at].attribute.name for at in places], 0
        held = np.setdiff1d(np.arange(len(features)), places)
        with reading_of(self.name):
            for numbers in self.numbers.blocks(names):
                span, x = slice(done, done := done + len(numbers)), numbers
                if len(held):
                    x = np.empty((len(numbers), len(features)))
                    x[:, places] = numbers
                    x[:, held] = side_by_side([features[at].rows(span) for at in held], len(x))
                yield x

    def _is_in_file(self, columns: Iterable[int]) -> bool:
        names = (self.features[j].attribute.name for j in columns)
        is_loaded = self.numbers is None or "matrix" in self.__dict__
        return not is_loaded and not self.numbers.attributes.keys().isdisjoint(names)  # type: ignore[union-attr]

    def blocks(self) -> Iterator[Matrix]:
        columns = range(len(self.features))
        return self._streamed(columns) if self._is_in_file(columns) else super().blocks()

    def head(self, columns: Sequence[int]) -> Matrix:
        if self._is_in_file(columns):
            with parallel.limit(1):  # So that no later block is read.
                return next(self._streamed(columns))[:HEAD_ROWS]
        if "matrix" in self.__dict__:
            return super().head(columns)
        first = [self.features[j].rows(slice(HEAD_ROWS)) for j in columns]
        return side_by_side(first, min(HEAD_ROWS, len(self.labels)))

    def column(self, column: int) -> Array:
        if self._is_in_file([column]):
            return np.concatenate(list(self._streamed([column]))).ravel()
        return super().column(column) if "matrix" in self.__dict__ else self.features[column].values

    def _distinct_rows(self) -> int:
        keys = np.concatenate([np.empty(0, np.int64), *map(fingerprints, self.blocks())])
        return len(np.unique(3 * keys + fingerprints(self.labels.positive)))

    def text(self, column: int) -> Array:
        return self.features[column].values

    def table_rows(self, rows: Array) -> Array:
        """The first row in the table of each of our rows."""
        return rows if self.items is None else self.items.first[rows]

    def holds(self, data: Dataset) -> bool:
        """Whether each row of `data` is one row of the table, just as it stands."""
        is_edited = data.edited is not None and data.edited.any()
        return not (is_edited or self.items or self.origins or data.made is not None)

    def spelling(self, name: str) -> Array | None:
        if self.table.delimiter is None:
            return None
        texts = [unguarded(text.strip()) for text in self.table.column(name).to_pylist()]
        return np.array(texts, object)[self.table_rows(np.arange(len(self.labels)))]

    def lines(self, rows: Array) -> list[int] | None:
        return self.table.lines(self.table_rows(rows))

    def simplifications(self) -> list[str]:
        if self.table.delimiter is not None:
            nested = [name for name, keys in self.table.file.paths.items() if len(keys) > 1]
            return [f"nested keys become the columns {listed(nested)}"] if nested else []
        types = self.table.sample([feature.attribute.name for feature in self.features]).schema
        tests = {
            "times are written in UTC, without the zones of": lambda t: getattr(t, "tz", None),
            "exact decimals become floats in": pa.types.is_decimal,
            "nested values become text in": pa.types.is_nested,
        }
        found = {what: [f.name for f in types if test(f.type)] for what, test in tests.items()}
        return [f"{what} {listed(names)}" for what, names in found.items() if names]

    def _known(self, names: tuple[str, ...]) -> dict[str, Attribute]:
        """The attribute that a model, or else the file's own marks, made of each column."""
        known: dict[str, Attribute] = {}
        for earlier in filter(None, (self.own, self.reading.like)):
            theirs = [attribute.name for attribute in earlier.features]
            places = positions(theirs, names, self.conventions.exact_text)
            known |= {
                names[j]: a for a, j in zip(earlier.features, places, strict=True) if j is not None
            }
        return known

    def typed(self, schema: Schema) -> tuple["TableSource", Schema, list[str]]:
        """With its features, the schema with their attributes, and notes."""
        names, reading = schema.feature_names, self.reading
        known, ignored = self._known(names), set(schema.ignored)
        if reading.like:  # What the model uses must be read with care, and nothing else need be.
            theirs = [attribute.name for attribute in reading.like.features]
            used = positions(theirs, names, self.conventions.exact_text)
            ignored = set(names).difference(names[j] for j in used if j is not None)
        known |= {name: Attribute(name, "string") for name in schema.texts}
        nominal = matching(reading.nominal, names, "--nominal")
        typer_of = partial(
            Typer,
            delimiter=self.table.delimiter,
            conventions=self.conventions,
            style=NumberStyle(reading.decimal) if reading.decimal else None,
            known=known,
            nominal=set(nominal),
            kept=schema.kept,
            ignored=ignored,
        )
        numbers, used_names = None, [name for name in names if name not in ignored]
        if self.table.streams and used_names and not self.items:
            missing = Missing(self.conventions.missing)
            numbers = streamed_numbers(self.table, used_names, known, missing, typer_of)
        if numbers and numbers.style.decimal:
            typer_of = partial(typer_of, style=numbers.style)
        in_file = numbers.attributes if numbers else {}
        typer = typer_of(self.table.select([name for name in names if name not in in_file]))
        held = iter(typer.features())
        features = [Feature(in_file[n], np.empty(0)) if n in in_file else next(held) for n in names]
        if self.items:
            features = [self.items.merged_feature(feature, ignored) for feature in features]
        source = replace(self, features=tuple(features), numbers=numbers)
        features = regardless_of_copies(features, source._distinct_rows)
        typed: Mapping[str, Attribute] = {f.attribute.name: f.attribute for f in features}
        attributes = tuple(typed.get(attribute.name, attribute) for attribute in schema.attributes)
        schema = replace(schema, attributes=attributes, kept=schema.kept.union(nominal))
        source = replace(source, features=tuple(features), conventions=typer.conventions())
        return source, schema, typer.notes(features)


def merged_conventions(reading: Reading, earlier: Conventions) -> Conventions:
    """What the user says, and for the rest what an earlier reading did."""
    models = reading.like.conventions if reading.like else Conventions()
    return replace(
        earlier,
        blank_label=reading.blank_label or earlier.blank_label,
        exact_text=reading.exact_text or earlier.exact_text or models.exact_text,
        missing=tuple(dict.fromkeys([*reading.missing, *earlier.missing, *models.missing])),
        dates=reading.dates or earlier.dates,
    )


def as_read_by(model: Precedent, data: Dataset) -> Dataset:
    """A table that was loaded on its own, typed again as a model's training table was."""
    source = data.source
    if not isinstance(source, TableSource) or data.made is not None or source.reading.like:
        return data
    reading = replace(source.reading, like=model)
    earlier = source.conventions if source.own else model.conventions
    untyped = replace(source, reading=reading, conventions=merged_conventions(reading, earlier))
    typed, schema, _ = untyped.typed(data.schema)
    return replace(data, source=typed, schema=schema)
