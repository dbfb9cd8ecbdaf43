"""The features of new rows, and the space in which resamplers look for neighbours."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    entries,
    factorize,
    from_entries,
    is_number,
    is_sparse,
    row_width,
    spans,
    stack,
)
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.features.preparation import Preparation, fit_preparation
from mlimb_cli.features.texts import fit_texts

TOO_FEW_ROWS = "a single row has no neighbours"


def neighbour_space(data: Dataset) -> tuple[Preparation, Matrix]:
    """The table's preparation, and its prepared features with the texts' terms after them."""
    x = data.usable_features()
    preparation = fit_preparation(x, data.schema.usable_attributes, "range", plain=True)
    z = preparation.transform(x)
    if data.schema.text_names:
        texts, _ = fit_texts(z, replace(data, embedding=None), for_distances=True)
        z = texts.beside(z, list(data.texts.values()))
    return preparation, z


def text_terms(preparation: Preparation, z: Matrix) -> list[Matrix]:
    """The texts' part of a `neighbour_space`, if it has one."""
    table = len(preparation.scale)
    return [z[:, table:]] if z.shape[1] > table else []


def _family_cells(x: Matrix, families: Array) -> tuple[Array, Array, Array]:
    """Family, column and each member's value, for the cells in which some member is not zero."""
    width, size = x.shape[1], families.shape[1]
    if not is_sparse(x):
        values = x[families].transpose(0, 2, 1).reshape(-1, size)
        cells = np.flatnonzero(values.any(axis=1))
        return *np.divmod(cells, width), values[cells]
    rows, columns, found = entries(x[families.ravel()])
    cells, at = factorize(rows // size * width + columns)
    values = np.zeros((len(cells), size))
    values[at, rows % size] = found
    return *np.divmod(cells, width), values


def interpolate(
    data: Dataset, families: Array, rng: np.random.Generator, choose: Callable[[Array], Array]
) -> Matrix:
    """One new row for each family of rows: the base, the partner, then any others.

    A number lies between the base's and the partner's, or is the base's if either is missing.
    `choose` picks a nominal value from each row of the members' values. Texts are the base's.
    """
    x = data.usable_features()
    kinds = np.array([attribute.kind for attribute in data.schema.usable_attributes])
    nominal, whole = kinds == "nominal", np.isin(kinds, ["integer", "date"])
    # Drawing from a stream of its own keeps the numbers independent of the blocks' sizes.
    shares = rng.spawn(1)[0]
    blocks = []
    for span in spans(len(families), row_width(x) * families.shape[1]):
        rows, columns, values = _family_cells(x, families[span])
        base, partner = values[:, 0], values[:, 1]
        new = base.copy()
        both = is_number(base) & is_number(partner) & ~nominal[columns]
        new[both] += shares.random(both.sum()) * (partner[both] - base[both])
        new[whole[columns]] = np.rint(new[whole[columns]])
        new[nominal[columns]] = choose(values[nominal[columns]])
        blocks.append(
            from_entries(rows, columns, new, (span.stop - span.start, x.shape[1]), is_sparse(x))
        )
    return stack(blocks)
