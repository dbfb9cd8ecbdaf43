"""Match a data set to a model: attributes and labels by name, and nominal values by text."""

import re
from collections.abc import Iterator

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, dense, pick_columns, stack
from mlimb_cli.data.conventions import Precedent
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute
from mlimb_cli.data.spellings import Vocabulary, positions
from mlimb_cli.errors import InputError, listed, shown

_SAME_DATA = "Use a file with the attributes that the model was trained on."


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}.get(text.lower(), np.nan)


def _is_bare_libsvm(data: Dataset) -> bool:
    return data.source.format == "libsvm" and not data.source.declared


def _coding(attribute: Attribute) -> tuple[str, tuple[str, ...]]:
    return "numeric" if attribute.kind == "integer" else attribute.kind, attribute.values


def _as_text(data: Dataset, column: int) -> Array:
    """A file of its own may have made categories of a few texts, or numbers of empty ones."""
    name, kind, categories, *_ = data.schema.feature_attributes[column]
    cells = data.column(name)
    if kind == "string":
        return cells
    spelt = (
        None if np.isnan(v) else categories[int(v)] if categories else repr(v).removesuffix(".0")
        for v in cells.tolist()
    )
    return np.array(list(spelt), object)


def _refuse_longer_vectors(ours: list[str], extra: list[str], file: str) -> None:
    vectors = {name.removesuffix("[0]") for name in ours if name.endswith("[0]")}
    for name in extra if vectors else ():
        if (match := re.fullmatch(r"(.*)\[\d+\]", name)) and match[1] in vectors:
            problem = f"its vectors in {shown(match[1])} are longer than the model's"
            raise InputError(problem, "Make them as those of the training rows were made.", file)


class Alignment:
    """Gives the features of `data` in the order and coding of a `model`'s, and its `texts`.

    A category that the model does not know becomes a missing value. `notes` says what the user
    should know, and is complete once every row has been aligned.
    """

    def __init__(self, model: Precedent, data: Dataset) -> None:
        self._data, self._exact = data, model.conventions.exact_text
        self._features = [attribute for attribute in model.features if attribute.kind != "string"]
        theirs = data.schema.feature_attributes
        names = [attribute.name for attribute in model.features]  # Those of texts come last.
        columns = positions(names, data.schema.feature_names, self._exact)
        used, labels = set(columns), set(model.labels)
        self.unused_columns = [j for j in range(len(theirs)) if j not in used]
        self._extra = [
            theirs[j].name
            for j in (*data.schema.usable, *data.schema.text_columns)
            if j not in used and theirs[j].name not in labels
        ]
        _refuse_longer_vectors(names, self._extra, data.name)
        absent = [name for name, column in zip(names, columns, strict=True) if column is None]
        # LibSVM rows do not mention a feature that is zero throughout.
        if absent and not (_is_bare_libsvm(data) and all(re.fullmatch(r"x\d+", n) for n in absent)):
            instead = f"; it has {listed(self._extra)} instead" if self._extra else ""
            raise InputError(
                f"lacks the model's features {listed(absent)}{instead}", _SAME_DATA, data.name
            )
        count = len(self._features)
        self.texts = [_as_text(data, j) for j in columns[count:] if j is not None]
        self._padded, columns = bool(absent), columns[:count]
        self._columns = [len(theirs) if column is None else column for column in columns]
        self._recoded = [
            (j, theirs[column])
            for j, column in enumerate(columns)
            if column is not None and _coding(self._features[j]) != _coding(theirs[column])
        ]
        self.new_values: dict[str, dict[str, None]] = {}

    @property
    def notes(self) -> list[str]:
        unused = [f"the model does not use {listed(self._extra)}"] if self._extra else []
        return unused + [
            f"new values of {shown(name)} count as missing: {listed(new, 3)}"
            for name, new in self.new_values.items()
        ]

    def _mismatch(self, ours: Attribute, theirs: Attribute) -> InputError:
        problem = f"{shown(ours.name)} is {theirs.kind} here, but {ours.kind} in the model"
        return InputError(problem, _SAME_DATA, self._data.name)

    def _codes(self, ours: Attribute, theirs: Attribute, texts: list[str]) -> Array:
        """The model's code for each text."""
        places = list(map(Vocabulary(ours.values, self._exact).place, texts))
        if theirs.kind in ("numeric", "integer"):
            # A column of numbers has lost its spellings, so it is matched by value.
            by_value = {n: i for i, n in enumerate(map(_number, ours.values)) if not np.isnan(n)}
            places = [by_value.get(_number(text)) for text in texts]
            if None in places and not by_value:
                raise self._mismatch(ours, theirs)
        elif sorted(meanings := [_number(value) for value in ours.values]) == [0, 1]:
            # yes and no, true and false, and 1 and 0 are one pair.
            places = [meanings.index(n) if n in meanings else None for n in map(_number, texts)]
        for text, place in zip(texts, places, strict=True):
            if place is None:
                self.new_values.setdefault(ours.name, {})[text] = None
        return np.array(places, float)

    def _recode(self, ours: Attribute, theirs: Attribute, cells: Array) -> Array:
        """`cells` are floats, or texts for a string attribute."""
        if cells.dtype == object:
            known = np.array([cell is not None for cell in cells], bool)
        else:
            known = ~np.isnan(cells)
        distinct, at = np.unique(cells[known], return_inverse=True)
        if theirs.kind == "nominal":
            texts = [theirs.values[int(code)] for code in distinct]
        else:
            texts = [str(value) for value in distinct.tolist()]
        if texts and "date" in (ours.kind, theirs.kind):
            raise self._mismatch(ours, theirs)
        if ours.kind == "nominal":
            values = self._codes(ours, theirs, texts)
        elif np.isnan(values := np.array([_number(text) for text in texts], float)).any():
            raise self._mismatch(ours, theirs)
        recoded = np.full(len(cells), np.nan)
        recoded[known] = values[at]
        return recoded

    def features(self, span: slice, x: Matrix) -> Matrix:
        """`x` holds all the data set's features for the rows in `span`."""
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

    def matrix(self) -> Matrix:
        """The features of all rows."""
        return self.features(slice(None), self._data.all_features)

    def blocks(self, labels: int | None = None) -> Iterator[tuple[slice, Matrix]]:
        """The features a bounded number of rows at a time, each block with its span."""
        return ((span, self.features(span, x)) for span, x in self._data.blocks(labels=labels))


def has_open_labels(data: Dataset) -> bool:
    """Whether its labels are just those that its rows mention, and so differ from file to file."""
    return bool(data.conventions.tags) or _is_bare_libsvm(data)


def joint_labels(
    data: Dataset, predicted: tuple[str, ...], exact: bool = False, open_labels: bool = False
) -> tuple[list[str], Labels, Array]:
    """The labels of `data`, then the `predicted` ones that no row has.

    Gives their names, their true cells, and the place among them of each predicted label. Unless
    the labels are open, both must have the same.
    """
    names = data.label_names
    places = positions(predicted, names, exact)
    absent = [name for name, place in zip(predicted, places, strict=True) if place is None]
    unpredicted = [names[j] for j in sorted(set(range(len(names))).difference(places))]
    if (absent and not has_open_labels(data)) or (
        unpredicted and not (open_labels or has_open_labels(data))
    ):
        sides = ("only the model has", absent), ("only the file has", unpredicted)
        differences = "; ".join(f"{side} {listed(own)}" for side, own in sides if own)
        raise InputError(f"the labels differ: {differences}", _SAME_DATA, data.name)
    appended = iter(range(len(names), len(names) + len(absent)))
    columns = [next(appended) if place is None else place for place in places]
    return names + absent, data.labels.widened(len(absent)), np.array(columns, np.intp)


def known_labels_first(
    data: Dataset, known: tuple[str, ...], exact: bool, open_labels: bool
) -> tuple[list[str], Labels]:
    """The names and cells of the `known` labels in their order, then those that only `data` has."""
    names, cells, columns = joint_labels(data, known, exact, open_labels)
    new = np.setdiff1d(np.arange(len(names)), columns)
    return [*known, *(names[j] for j in new)], cells.in_order(np.append(columns, new))
