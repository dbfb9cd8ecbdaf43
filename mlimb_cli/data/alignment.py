"""Match a data set to a model: attributes by name, and nominal values by text."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, dense, pick_columns, stack
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError, listed, shown

_FOREIGN = -1.0
_SAME_DATA = "Use a file with the attributes that the model was trained on."


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return {"false": 0.0, "true": 1.0}.get(text.lower(), np.nan)


def _is_bare_libsvm(data: Dataset) -> bool:
    return data.source.format == "libsvm" and not data.source.declared


def _coding(attribute: Attribute) -> tuple[str, tuple[str, ...]]:
    return "numeric" if attribute.kind == "integer" else attribute.kind, attribute.values


class Alignment:
    """Gives the features of `data` in the order and coding of `features`."""

    def __init__(
        self, features: Sequence[Attribute], data: Dataset, labels: Sequence[str] = ()
    ) -> None:
        self._features, self._data = features, data
        column = {name: j for j, name in enumerate(data.feature_names)}
        wanted = {attribute.name for attribute in features} | set(labels)
        extra = [a.name for a in data.schema.usable_attributes if a.name not in wanted]
        absent = [a.name for a in features if a.name not in column]
        # LibSVM rows do not mention a feature that is zero throughout.
        if absent and not (_is_bare_libsvm(data) and all(re.fullmatch(r"x\d+", n) for n in absent)):
            instead = f"; it has {listed(extra)} instead" if extra else ""
            raise InputError(
                f"lacks the model's features {listed(absent)}{instead}", _SAME_DATA, data.name
            )
        self._padded = bool(absent)
        self._columns = [column.get(attribute.name, len(column)) for attribute in features]
        found = (*data.schema.feature_attributes, None)
        self._recoded = [
            (j, theirs)
            for j, ours in enumerate(features)
            if (theirs := found[self._columns[j]]) and _coding(ours) != _coding(theirs)
        ]
        self.notes = {f"the model does not use {listed(extra)}": None} if extra else {}

    def _mismatch(self, ours: Attribute, theirs: Attribute) -> InputError:
        problem = f"{shown(ours.name)} is {theirs.kind} here, but {ours.kind} in the model"
        return InputError(problem, _SAME_DATA, self._data.name)

    def _recode(self, ours: Attribute, theirs: Attribute, cells: Array) -> Array:
        """`cells` are floats, or texts for a string attribute."""
        there = (
            np.array([cell is not None for cell in cells], bool)
            if cells.dtype == object
            else ~np.isnan(cells)
        )
        distinct, at = np.unique(cells[there], return_inverse=True)
        if theirs.kind == "nominal":
            texts = [theirs.values[int(code)] for code in distinct]
        else:
            texts = [str(value) for value in distinct.tolist()]
        if texts and "date" in (ours.kind, theirs.kind):
            raise self._mismatch(ours, theirs)
        if ours.kind == "nominal":
            code: dict[object, int] = {value: i for i, value in enumerate(ours.values)}
            # A table cannot tell the number 1 from the category "1".
            by_number = (
                {}
                if self._data.source.declared and theirs.kind == "nominal"
                else {n: i for i, n in enumerate(map(_number, ours.values)) if not np.isnan(n)}
            )
            values = np.array(
                [code.get(t, by_number.get(_number(t), _FOREIGN)) for t in texts], float
            )
            if foreign := [
                text for text, value in zip(texts, values, strict=True) if value == _FOREIGN
            ]:
                self._foreign(ours, theirs, foreign)
                values[values == _FOREIGN] = np.nan
        elif np.isnan(values := np.array([_number(text) for text in texts], float)).any():
            raise self._mismatch(ours, theirs)
        recoded = np.full(len(cells), np.nan)
        recoded[there] = values[at]
        return recoded

    def _foreign(self, ours: Attribute, theirs: Attribute, texts: list[str]) -> None:
        numeric = theirs.kind in ("numeric", "integer")
        if numeric and (
            self._data.source.declared or all(np.isnan(_number(v)) for v in ours.values)
        ):
            raise self._mismatch(ours, theirs)
        if self._data.source.declared:
            raise InputError(
                f"{shown(ours.name)} has values that the model does not know: {listed(texts)}",
                f"It knows {listed(ours.values)}. Write ? for other values, or train again.",
                self._data.name,
            )
        # A table declares no values, so a new one is no sign of a different kind of data.
        self.notes[f"values of {shown(ours.name)} that the model has not seen count as missing"] = (
            None
        )

    def features(self, span: slice, x: Matrix) -> Matrix:
        if self._padded:
            x = stack([x, np.zeros((x.shape[0], 1))], axis=1)
        x = pick_columns(x, self._columns)
        if not self._recoded:
            return x
        changed = [j for j, _ in self._recoded]
        block = dense(x[:, changed]).copy()
        for i, (j, theirs) in enumerate(self._recoded):
            cells = block[:, i]
            if theirs.kind == "string":
                cells = self._data.source.text(self._columns[j])[self._data.source_rows(span)]
            block[:, i] = self._recode(self._features[j], theirs, cells)
        order = np.arange(x.shape[1])
        order[changed] = x.shape[1] + np.arange(len(changed))
        return pick_columns(stack([x, block], axis=1), order)

    def blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """The features a bounded number of rows at a time, each block with its span."""
        return ((span, self.features(span, x)) for span, x in self._data.blocks())


def label_order(labels: Sequence[str], data: Dataset) -> list[int]:
    """The column of `data.Y` for each of a model's `labels`."""
    column = {name: j for j, name in enumerate(data.label_names)}
    absent = [name for name in labels if name not in column]
    extra = sorted(column.keys() - set(labels))
    # Labels that are inferred from the rows differ from file to file.
    inferred = data.source.tagged or _is_bare_libsvm(data)
    if absent or (extra and not inferred):
        sides = ("only the model has", absent), ("only the file has", extra)
        differences = "; ".join(f"{side} {listed(names)}" for side, names in sides if names)
        raise InputError(f"the labels differ: {differences}", _SAME_DATA, data.name)
    return [column[name] for name in labels]
