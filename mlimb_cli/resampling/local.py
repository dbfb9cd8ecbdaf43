"""MLSOL and MLUL, which follow local imbalance (Liu, Blekas and Tsoumakas 2022)."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, squared_norms, stack
from mlimb_cli.core.neighbours import nearest
from mlimb_cli.data.dataset import Dataset, Plan
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.resampling.budget import budget, sparing_last_positives
from mlimb_cli.resampling.synthesis import TOO_FEW_ROWS, interpolate, neighbour_space, text_terms


class LocalImbalance(NamedTuple):
    """The article's quantities, for the cells that are in their label's minority class."""

    near: Array
    minority_class: Array  # g
    rows: Array
    labels: Array
    opposed: Array  # C: the share of the row's neighbours in the other class.
    share: Array  # S: C as a share of the label's total, and 0 for an outlier.
    weight: Array  # w: for each row, the sum of its S.


def local_imbalance(data: Dataset, z: Matrix, neighbors: int) -> LocalImbalance:
    y, near = data.Y, nearest(z, neighbors)
    known = len(data) - data.labels.unknown_counts
    minority_class = (2 * data.labels.counts <= known).astype(np.int8)
    rows, labels = np.nonzero(y == minority_class)
    others = y[near[rows], labels[:, None]]
    voters = (others != UNKNOWN).sum(axis=1)
    opposed = (others == 1 - minority_class[labels, None]).sum(axis=1) / np.maximum(voters, 1)
    informative = np.where(opposed < 1, opposed, 0)
    totals = np.bincount(labels, informative, y.shape[1])
    share = informative / np.where(totals > 0, totals, 1)[labels]
    weight = np.bincount(rows, share, len(data))
    return LocalImbalance(near, minority_class, rows, labels, opposed, share, weight)


# How far from a parent in the minority class a new row may lie and still take that class.
_SAFE, _BORDERLINE, _RARE, _OUTLIER = 0.5, 0.75, 2.0, -1.0


def reach(local: LocalImbalance, shape: tuple[int, ...]) -> Array:
    """The threshold of each minority-class cell, by its type."""
    kinds = [local.opposed < limit for limit in (0.3, 0.7, 1)]
    limits = np.zeros(shape, np.float16)
    limits[local.rows, local.labels] = np.select(kinds, [_SAFE, _BORDERLINE, _RARE], _OUTLIER)
    while True:
        rare = limits[local.rows, local.labels] == _RARE
        rows, labels = local.rows[rare], local.labels[rare]
        around = limits[local.near[rows], labels[:, None]]
        promoted = ((around == _SAFE) | (around == _BORDERLINE)).any(axis=1)
        if not promoted.any():
            return limits
        limits[rows[promoted], labels[promoted]] = _BORDERLINE


def mlsol(data: Dataset, rng: np.random.Generator, percent: float, neighbors: int) -> Plan:
    """Draw rows by their weight w, and interpolate from each toward one of its neighbours."""
    asked = budget(len(data), percent)
    if len(data) < 2 or not asked:
        return Plan(asked, TOO_FEW_ROWS)
    preparation, z = neighbour_space(data)
    local = local_imbalance(data, z, neighbors)
    if not local.weight.any():
        return Plan(asked, "no row of a minority class has neighbours of both classes")
    bases = np.sort(rng.choice(len(data), asked, p=local.weight / local.weight.sum()))
    partners = local.near[bases, rng.integers(local.near.shape[1], size=asked)]
    parents = np.column_stack([bases, partners])

    def either(values: Array) -> Array:
        return np.where(rng.random(len(values)) < 0.5, values[:, 0], values[:, 1])

    x = interpolate(data, parents, rng, either)
    new = stack(
        [preparation.transform(x), *(own[bases] for own in text_terms(preparation, z))], axis=1
    )
    to_base, to_partner = (np.sqrt(squared_norms(new - z[rows])) for rows in (bases, partners))
    apart = to_base + to_partner
    along = np.where(apart > 0, to_base / np.where(apart > 0, apart, 1), 0.5)[:, None]

    # Where the parents disagree, the one in the minority class wins if the new row is near enough.
    limits = reach(local, data.Y.shape)
    first, second, scarce = data.Y[bases], data.Y[partners], local.minority_class
    reached = np.where(first == scarce, along <= limits[bases], 1 - along <= limits[partners])
    y = np.where(first + second == 1, np.where(reached, scarce, 1 - scarce), first)
    return Plan(asked, bases=bases, x=x, y=y.astype(np.int8), parents=parents)


def importance(data: Dataset, local: LocalImbalance) -> Array:
    """v: a row's own weight, plus the mean good that it does to rows whose neighbour it is."""
    near = local.near[local.rows]
    theirs, own = data.Y[near, local.labels[:, None]], local.minority_class[local.labels, None]
    effect = local.share[:, None] * np.select([theirs == UNKNOWN, theirs == own], [0, 1], -1)
    reverse = np.bincount(local.near.ravel(), minlength=len(data))
    value = local.weight + np.bincount(near.ravel(), effect.ravel(), len(data)) / reverse.clip(1)
    return value - value.min()


def mlul(data: Dataset, rng: np.random.Generator, percent: float, neighbors: int) -> Plan:
    """Keep rows in proportion to their importance v."""
    asked = budget(len(data), percent)
    if len(data) < 2 or not asked:
        return Plan(asked, TOO_FEW_ROWS)
    value = importance(data, local_imbalance(data, neighbour_space(data)[1], neighbors))
    # Sorting by value over an exponential variate draws without replacement in proportion to value.
    noise = rng.exponential(size=len(data))
    condemned = np.lexsort((noise, value / noise))
    deleted = sparing_last_positives(data.labels, condemned, asked)
    return Plan(asked, "each row left is the last of some label", deleted=deleted)
