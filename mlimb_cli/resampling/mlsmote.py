"""MLSMOTE (Charte, Rivera, del Jesus and Herrera 2015, Knowledge-Based Systems 89)."""

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, dense, mapped, pick_columns, stack
from mlimb_cli.core.neighbours import nearest
from mlimb_cli.data.dataset import Dataset, Plan
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.features.preparation import Preparation
from mlimb_cli.measures.imbalance import minority
from mlimb_cli.resampling.budget import NO_MINORITY, budget
from mlimb_cli.resampling.synthesis import interpolate, neighbour_space, text_terms


class ValueDifference:
    """Points whose squared distances are those of numeric features plus the VDM of nominal ones.

    For one label, the VDM of the values a and b is 2 |P(label | a) - P(label | b)|. That is a
    distance along a line, so a column for each gap between neighbouring values reproduces it.
    """

    def __init__(self, data: Dataset, preparation: Preparation, z: Matrix) -> None:
        kinds = np.array([attribute.kind for attribute in data.schema.usable_attributes])
        self._levels = preparation.levels[preparation.levels > 0]
        self._two_valued = (kinds == "nominal")[preparation.levels == 0]
        self._plain = pick_columns(z, np.arange(len(self._two_valued)))
        self._wide = data.usable_features()[:, np.flatnonzero(preparation.levels)]
        self._terms = text_terms(preparation, z)
        self._fill = preparation.fill[preparation.levels > 0]

    def points(self, y: Array, bag: Array) -> Matrix:
        known, positive = (y != UNKNOWN).astype(float), (y == 1).astype(float)
        plain = self._plain
        weight = np.ones(plain.shape[1])
        if self._two_valued.any():
            ones, hits = known @ plain, positive @ plain
            gap = hits / np.maximum(ones, 1) - (len(bag) - hits) / np.maximum(known.sum() - ones, 1)
            weight = np.where(self._two_valued, np.sqrt(2 * np.abs(gap)), 1)
        parts = [mapped(plain[bag], lambda values, columns: values * weight[columns])]
        for j, levels in enumerate(self._levels):
            codes = np.nan_to_num(dense(self._wide[:, [j]]).ravel(), nan=self._fill[j])
            codes = codes.astype(np.intp)
            share = np.bincount(codes, positive, levels) / np.bincount(codes, known, levels).clip(1)
            own = share[codes[bag]]
            steps = np.unique(own)
            parts.append((own[:, None] > steps[:-1]) * np.sqrt(2 * np.diff(steps)))
        return stack([*parts, *(own[bag] for own in self._terms)], axis=1)


def _commonest(values: Array) -> Array:
    """The neighbours' most frequent known value; of equals, the nearest one's."""
    votes = values[:, 2:]
    support = sum(votes == votes[:, [j]] for j in range(votes.shape[1]))
    return votes[np.arange(len(votes)), np.argmax(support, axis=1)]


def _voted(data: Dataset, voters: Array, strategy: str) -> Array:
    cells = [data.labels.cells(rows) for rows in voters.T]
    yes, known = sum(y == 1 for y in cells), sum(y != UNKNOWN for y in cells)
    won = {"ranking": 2 * yes > known, "union": yes > 0, "intersection": yes == known}[strategy]
    return np.where(known, won, UNKNOWN).astype(np.int8)


def mlsmote(
    data: Dataset, rng: np.random.Generator, percent: float | None, neighbors: int, strategy: str
) -> Plan:
    """From each row of each minority label, interpolate toward a neighbour with that label."""
    asked = None if percent is None else budget(len(data), percent)
    counts = data.labels.counts
    rare = np.flatnonzero(minority(counts) & (counts > 1))
    if not len(rare):
        lone = "no minority label has two rows to interpolate between"
        return Plan(asked, lone if minority(counts).any() else NO_MINORITY)
    total = counts[rare].sum()
    chosen = rng.permutation(total) < (total if asked is None else asked)
    space = ValueDifference(data, *neighbour_space(data))

    bases, xs, ys, parents = [], [], [], []
    for label, wanted in zip(rare, np.split(chosen, np.cumsum(counts[rare])[:-1]), strict=True):
        if not wanted.any():
            continue
        bag = np.flatnonzero(data.labels.having(label))
        base = bag[wanted]
        near = bag[nearest(space.points(data.Y[:, label], bag), neighbors)[wanted]]
        partner = near[np.arange(len(base)), rng.integers(near.shape[1], size=len(base))]
        voters = np.column_stack([base, near])
        bases.append(base)
        xs.append(interpolate(data, np.column_stack([base, partner, near]), rng, _commonest))
        ys.append(_voted(data, voters, strategy))
        # A row that is held out takes its children along. If those included every row whose labels
        # it voted on, it would leave a hole among the positives, and score worse than a new row.
        lineage = voters if data.nominal else np.column_stack([base, partner])
        lineage = lineage if data.schema.usable else base[:, None]  # Only its text went in.
        parents.append(np.pad(lineage, ((0, 0), (0, neighbors + 1 - lineage.shape[1])), "edge"))
    if not bases:
        return Plan(asked)
    return Plan(
        asked,
        None if asked is None else "every row of every minority label was used once",
        bases=np.concatenate(bases),
        x=stack(xs),
        y=np.concatenate(ys),
        parents=np.concatenate(parents),
    )
