"""What a model remembers of its training rows, to tell if new ones are too like or unlike them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.hashing import rough_fingerprints
from mlimb_cli.core.matrices import Array, Matrix, dense, is_number, mapped, weighted_sums
from mlimb_cli.core.storable import Indices, Storable, Vector, require
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import group_keys, rows_in_groups
from mlimb_cli.data.repeats import coincidence, first_equal, recurring_rows, repeats_are_chance
from mlimb_cli.data.schema import Attribute
from mlimb_cli.data.texts import key_attributes
from mlimb_cli.errors import listed

_SPOILING_SHARE = 0.15  # Of a test file, beyond chance. Official splits share a few.
_MARGIN = 0.5  # Of the training range. A value further out than that is far.
_ODD_SHARE = 0.25  # A column is named if this many of its cells are far out.
_UNLIKELY = 1e-4


class Tally(NamedTuple):
    """Of some new rows."""

    rows: int
    seen: int
    missing: Array  # For each feature.
    far: Array

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


@dataclass(frozen=True, eq=False)
class TrainingRows(Storable):
    """
    Attributes
    ----------
    fingerprints : Of their features, sorted.
    chance : The share of new rows that would equal one of them by chance.
    low, high : For each feature, the bounds of what is not far from them.
    missing : For each feature, the share of them that lack it; never quite 0.
    group, group_keys : The column that grouped them, and the keys of its values.
    """

    fingerprints: Indices
    chance: float
    low: Vector
    high: Vector
    missing: Vector
    group: str | None = None
    group_keys: Indices | None = None

    @classmethod
    def of(cls, data: Dataset) -> "TrainingRows":
        x, group = data.comparable(), data.schema.group
        keys, attributes = rough_fingerprints(x), key_attributes(data.schema.learnt_attributes)
        lacking = weighted_sums(x, np.ones(len(data)), lambda values, _: ~is_number(values))
        low, high = _bounds(x, bool(lacking.any()))
        # Dates move on, categories have no order, and a constant column was not learnt from.
        measured = np.array([a.kind in ("numeric", "integer") for a in attributes])
        margin = np.where(measured & (high > low), _MARGIN * (high - low), np.inf)
        return cls(
            np.unique(keys),
            _chance_of_repeats(data, x, keys),
            np.minimum(low, 1e100) - margin,
            np.maximum(high, -1e100) + margin,
            (lacking + 1) / (len(data) + 2),
            group,
            None if group is None else np.unique(group_keys(data, group)),
        )

    def check(self, inputs: int) -> int:
        require(len(self.low) == len(self.high) == len(self.missing) == inputs)
        require(len(self.fingerprints))
        return inputs

    def tally(self, x: Matrix, count_seen: bool) -> Tally:
        """`x` is in the model's order and coding, `with_text_keys`."""
        ones, seen = np.ones(x.shape[0]), 0
        if count_seen:
            keys = rough_fingerprints(x)
            at = np.searchsorted(self.fingerprints, keys).clip(max=len(self.fingerprints) - 1)
            seen = int((self.fingerprints[at] == keys).sum())
        missing = weighted_sums(x, ones, lambda values, _: np.isnan(values))
        far = weighted_sums(x, ones, lambda v, at: (v < self.low[at]) | (v > self.high[at]))
        return Tally(x.shape[0], seen, missing, far)

    def spoil(self, tally: Tally) -> bool:
        """Whether so many of the rows were trained on that their scores mean little."""
        noise = 3 * math.sqrt(self.chance * (1 - self.chance) / max(1, tally.rows))
        return tally.seen > (self.chance + noise + _SPOILING_SHARE) * tally.rows

    def are_notable(self, tally: Tally) -> bool:
        """Whether more of the rows were trained on than chance explains."""
        return tally.seen > 2 * self.chance * tally.rows or self.spoil(tally)

    def rows_in_known_groups(self, data: Dataset) -> int:
        if self.group is None or self.group_keys is None:
            return 0
        return rows_in_groups(data, self.group, self.group_keys)

    def remarks(self, tally: Tally, features: Sequence[Attribute]) -> Iterator[str]:
        """About the columns that have gone wrong."""
        names = np.array([attribute.name for attribute in key_attributes(features)], object)
        share = tally.missing / max(1, tally.rows)
        emptied = (share >= self.missing + (1 - self.missing) * 0.75) & (tally.missing >= 3)
        emptied &= self.missing**tally.missing < _UNLIKELY
        if emptied.any():
            yield f"empty in most rows, unlike in training: {listed(dict.fromkeys(names[emptied]))}"
        if (far := tally.far > _ODD_SHARE * tally.rows).any():
            yield f"far outside the training range, perhaps in other units: {listed(names[far])}"


def _chance_of_repeats(data: Dataset, x: Matrix, keys: Array) -> float:
    """A new row repeats an old one as often as an old one repeats another (Good 1953).

    But repeats count only as far as they can be chance, and are no copies.
    """
    observed = np.flatnonzero(~data.provenance.added_rows(len(data)))
    first = first_equal(keys[observed])
    repeated = np.bincount(first)[first] > 1
    if not repeated.any():
        return 0.0
    if repeats_are_chance(data.census().sample, len(observed)):
        return float(repeated.mean())
    recurring = recurring_rows(first, data.labels.take(observed)).mean()
    # Features that are correlated coincide more often than independent ones.
    return float(np.clip(2 * coincidence(x, observed), recurring, repeated.mean()))


def _bounds(x: Matrix, has_gaps: bool) -> tuple[Array, Array]:
    """Each column's least and greatest number."""

    def gaps_as(filler: float) -> Matrix:
        return mapped(x, lambda v, _: np.where(is_number(v), v, filler)) if has_gaps else x

    return dense(gaps_as(1e100).min(axis=0)).ravel(), dense(gaps_as(-1e100).max(axis=0)).ravel()
