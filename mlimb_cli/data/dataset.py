"""A data set: its schema and labels at once, its features on request.

Taking rows or resampling gives a view of the same source, so that a writer can copy the source's
own bytes and cross-validation can reuse one parsed matrix.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import (
    BLOCK_CELLS,
    Array,
    Matrix,
    dense,
    is_sparse,
    pick_columns,
    row_width,
    spans,
    stack,
    stored_like,
)
from mlimb_cli.data.conventions import Conventions, Precedent
from mlimb_cli.data.labels import Labels, index_type
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.data.repeats import Census, census
from mlimb_cli.data.schema import Schema
from mlimb_cli.data.texts import Embedding, with_text_keys
from mlimb_cli.errors import InputError, shown

HEAD_ROWS = 200


class Source(ABC):
    """Where the features of a data set are."""

    format = "arff"
    sparse: bool
    declared = True  # Its attributes and their values were declared, not inferred from the rows.

    @property
    @abstractmethod
    def matrix(self) -> Matrix:
        """All features of all rows."""

    @abstractmethod
    def text(self, column: int) -> Array:
        """A string feature as objects, with None for missing."""

    def blocks(self) -> Iterator[Matrix]:
        """`matrix` in order, a bounded number of rows at a time."""
        return (self.matrix[span] for span in spans(self.matrix.shape[0], row_width(self.matrix)))

    def head(self, columns: Sequence[int]) -> Matrix:
        """Some features of the first rows, at little cost."""
        return self.matrix[:HEAD_ROWS][:, columns]

    def column(self, column: int) -> Array:
        return dense(self.matrix[:, [column]]).ravel()

    def spelling(self, name: str) -> Array | None:
        """A feature's cells as the file spells them, if it is text; empty for an omitted one."""
        return None

    def simplifications(self) -> list[str]:
        """What its own file holds, but a file that is written afresh from the features does not."""
        return []

    def lines(self, rows: Array) -> list[int] | None:
        """The line on which each row starts, if the source has lines."""
        return None


class MemorySource(Source):
    def __init__(
        self, x: Matrix, texts: dict[int, Array] | None = None, format: str = "arff"
    ) -> None:
        self._x = x
        self._texts = texts or {}
        self.sparse = is_sparse(x)
        self.format = format

    @property
    def matrix(self) -> Matrix:
        return self._x

    def text(self, column: int) -> Array:
        return self._texts[column]


@dataclass(frozen=True, eq=False)
class Plan:
    """What a resampler decided: which rows stay, and which are appended after them."""

    asked: int | None = None  # The budget in rows, if the method has one.
    stopped: str | None = None  # Why it changed fewer rows than asked, or none at all.
    deleted: Array | None = None
    relabelled: tuple[Array, Array] | None = None  # Rows, and their new label cells.
    moved: tuple[Array, Matrix] | None = None  # Rows, and their new usable features.
    bases: Array | None = None  # Each appended row starts as a copy of this row,
    y: Array | None = None  # then takes these label cells
    x: Matrix | None = None  # and these usable features.
    parents: Array | None = None  # The rows that went into each; None for copies.
    then: "Plan | None" = None  # Applied to the result.


@dataclass(frozen=True, eq=False)
class Dataset:
    """Multi-label rows, from `load` or `as_dataset`. It never changes; `take` gives another.

    Attributes
    ----------
    X : The features that a model may use, as floats. Text and ignored columns are not among them.
    texts : The columns of text that a model may use, by name.
    Y : The labels: 1, 0, or -1 for unknown.
    feature_names, label_names : Of their columns.
    nominal : The columns of `X` that hold category codes.
    weights : Of the rows, or None.
    notes : What the reader decided that you should know.

    Examples
    --------
    >>> from mlimb_cli import as_dataset
    >>> data = as_dataset([[0.5], [1.5], [2.5]], [[1, 0], [0, 1], [1, 1]])
    >>> data.take([2, 0]).Y.tolist()
    [[1, 1], [1, 0]]
    """

    name: str
    schema: Schema
    labels: Labels
    source: Source
    weights: Array | None = None
    provenance: Provenance = field(default_factory=Provenance)
    notes: tuple[str, ...] = ()  # What the reader decided that the user should know.
    conventions: Conventions = field(default_factory=Conventions)  # Of the table that it came from.
    origin: Array | None = None  # The source row behind each row; None for all, in order.
    edited: Array | None = None  # Rows that differ from their source row.
    made: Matrix | None = None  # Features that no source row has,
    made_at: Array | None = None  # and each row's position among them, or -1.
    embedding: Embedding | None = None
    deleted: "tuple[Dataset, ...]" = ()  # Observed rows that resamplers took out.

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        shape = (
            f"{len(self)} rows, {len(self.schema.features)} features, {self.labels.width} labels"
        )
        return f"<Dataset {self.name!r}: {shape}>"

    @cached_property
    def all_features(self) -> Matrix:
        """As `X`, with a column for every feature: the ignored ones too, and 0 for a string."""
        return self.source.matrix if self.origin is None else self.features(slice(None))

    @cached_property
    def X(self) -> Matrix:
        """Features as floats: nominal values by position, NaN for missing, CSR if stored sparse."""
        return pick_columns(self.all_features, self.schema.usable)

    @cached_property
    def Y(self) -> Array:
        """Labels as 1, 0, or -1 for unknown. Read-only: copy it to change it."""
        cells = self.labels.cells()
        cells.flags.writeable = False
        return cells

    @property
    def feature_names(self) -> list[str]:
        return [attribute.name for attribute in self.schema.usable_attributes]

    @property
    def label_names(self) -> list[str]:
        return list(self.schema.label_names)

    @property
    def nominal(self) -> list[int]:
        """The columns of `X` that are nominal."""
        return [j for j, a in enumerate(self.schema.usable_attributes) if a.kind == "nominal"]

    @property
    def precedent(self) -> Precedent:
        """How a test file for it is to be read."""
        return Precedent(self.schema.learnt_attributes, self.schema.label_names, self.conventions)

    def usable_features(self) -> Matrix:
        """`X`, which has no columns if all there is to learn from is text."""
        if not self.schema.learnt_attributes:
            raise InputError(
                "there is no feature to learn from",
                "Name a column of strings with --text, --ignore fewer attributes, or --keep one.",
                self.name,
            )
        return self.X

    @property
    def texts(self) -> dict[str, Array]:
        return {self.schema.feature_names[j]: self.text(j) for j in self.schema.text_columns}

    @property
    def embedded(self) -> Array | None:
        """Each row's vector. A synthetic row has its base row's text, and so its vector."""
        return None if self.embedding is None else self.embedding.vectors[self.source_rows()]

    def comparable(self) -> Matrix:
        """`X` with columns that stand for the texts, for telling which rows are equal."""
        return with_text_keys(self.X, list(self.texts.values()))

    def source_rows(self, rows: Array | slice = slice(None)) -> Array:
        if self.origin is not None:
            return self.origin[rows]
        if isinstance(rows, slice):
            return np.arange(*rows.indices(len(self)), dtype=index_type(len(self)))
        return rows

    def features(self, rows: Array | slice) -> Matrix:
        x = self.source.matrix
        if self.made is None or self.made_at is None:
            return x[self.source_rows(rows)]
        at = self.made_at[rows]
        real = at < 0
        both = stack([x[self.source_rows(rows)[real]], self.made[at[~real]]])
        return both[np.argsort(np.argsort(~real, kind="stable"))]

    def text(self, column: int) -> Array:
        return self.source.text(column)[self.source_rows()]

    def column(self, name: str) -> Array:
        """Any feature, ignored or not: floats, or objects for a string attribute."""
        if name not in self.schema.feature_names:
            raise InputError(
                f"there is no feature named {shown(name)}", "Names are case-sensitive.", self.name
            )
        column = self.schema.feature_names.index(name)
        if column in self.schema.strings:
            return self.text(column)
        if self.made is not None:
            return dense(self.all_features[:, [column]]).ravel()
        values = self.source.column(column)
        return values if self.origin is None else values[self.origin]

    def blocks(
        self, densified: bool = False, labels: int | None = None
    ) -> Iterator[tuple[slice, Matrix]]:
        """The features a bounded number of rows at a time, each block with its span.

        `densified` bounds them for a caller that will spell out every zero. It will also hold a
        cell for each of `labels` labels, which by default are all.
        """
        width = self.labels.width if labels is None else labels
        width += len(self.schema.features) if densified else 0
        if self.origin is None:
            blocks = self.source.blocks()
        else:
            blocks = map(self.features, spans(len(self), row_width(self.source.matrix)))
        start = 0
        for block in blocks:
            for span in spans(block.shape[0], width, BLOCK_CELLS // 2):
                yield slice(start + span.start, start + span.stop), block[span]
            start += block.shape[0]

    def usable_blocks(self, densified: bool = False) -> Iterator[Matrix]:
        """`X` in the same way."""
        return (pick_columns(x, self.schema.usable) for _, x in self.blocks(densified, labels=0))

    def census(self) -> Census:
        """Each row's fingerprint, and a sample of rows, in one pass over the `comparable` rows."""
        texts, usable = self.texts.values(), self.schema.usable
        blocks = (
            with_text_keys(pick_columns(x, usable), [column[span] for column in texts])
            for span, x in self.blocks(labels=0)
        )
        return census(blocks, len(self))

    def __getstate__(self) -> dict[str, Any]:
        """For pickle, which cannot hold an open file."""
        copy = self.in_memory()
        return {field.name: getattr(copy, field.name) for field in fields(copy)}

    def in_memory(self) -> "Dataset":
        """A copy that holds no open file, to share among threads or send to a worker."""
        texts = {column: self.text(column) for column in self.schema.strings}
        source = MemorySource(self.all_features, texts, self.source.format)
        source.declared = self.source.declared
        data = replace(self, source=source, origin=None, edited=None, made=None, made_at=None)
        if self.embedding is None or self.origin is None:
            return data
        return replace(
            data, embedding=Embedding(self.embedding.encoder, self.embedding.vectors[self.origin])
        )

    def take(self, rows: Array) -> "Dataset":
        """The given rows, in that order."""

        def taken(per_row: Array | None) -> Array | None:
            return None if per_row is None else per_row[rows]

        rows = np.asarray(rows)
        if rows.dtype == bool:
            rows = np.arange(len(self), dtype=index_type(len(self)))[rows]
        return replace(
            self,
            labels=self.labels.take(rows),
            weights=taken(self.weights),
            provenance=self.provenance.take(rows),
            origin=rows if self.origin is None else self.origin[rows],
            edited=taken(self.edited),
            made_at=taken(self.made_at),
        )

    def apply(self, plan: Plan) -> "Dataset":
        data = self
        if plan.bases is not None and len(plan.bases):
            data = data._extended(plan.bases, plan)
        if plan.relabelled is not None:
            data = data._relabelled(*plan.relabelled)
        if plan.moved is not None:
            data = data._moved(*plan.moved)
        if plan.deleted is not None and len(plan.deleted):
            kept = np.ones(len(data), bool)
            kept[plan.deleted] = False
            gone = replace(data, deleted=()).take(~kept & ~data.provenance.added_rows(len(data)))
            data = replace(data.take(kept), deleted=(*data.deleted, gone))
        return data.apply(plan.then) if plan.then else data

    def _extended(self, bases: Array, plan: Plan) -> "Dataset":
        count = len(self)
        kind = index_type(count + len(bases))
        rows = np.concatenate([np.arange(count, dtype=kind), bases], dtype=kind)
        provenance = self.provenance.extended(count, bases, plan.parents)
        data = replace(replace(self, provenance=Provenance()).take(rows), provenance=provenance)
        if plan.y is not None:
            data = data._relabelled(np.arange(count, len(data)), plan.y)
        if plan.x is None or not self.schema.usable:
            return data
        # Texts, and what no distance may use, are inherited from the base row.
        usable = np.array(self.schema.usable)
        others = np.setdiff1d(np.arange(len(self.schema.features)), usable)
        new = stored_like(plan.x, self.source.matrix)
        if len(others):
            new = stack([new, self.features(bases)[:, others]], axis=1)
            new = new[:, np.argsort(np.concatenate([usable, others]))]
        made = new if self.made is None else stack([self.made, new])
        made_at = np.full(len(data), -1) if data.made_at is None else data.made_at
        made_at[count:] = np.arange(made.shape[0] - len(bases), made.shape[0])
        return replace(data, made=made, made_at=made_at)

    def _moved(self, rows: Array, x: Matrix) -> "Dataset":
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(rows))
        return self._extended(rows, Plan(x=x)).take(order)

    def _relabelled(self, rows: Array, cells: Array) -> "Dataset":
        cells = cells.copy()
        # Mulan refuses a row that has a child label without its parent.
        for child, parent in self.schema.ancestry():
            cells[cells[:, child] == 1, parent] = 1
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(rows))
        labels = Labels.concatenate([self.labels, Labels.from_cells(cells)]).take(order)
        edited = np.zeros(len(self), bool) if self.edited is None else self.edited.copy()
        edited[rows] = True
        return replace(self, labels=labels, edited=edited, origin=self.source_rows())
