"""What a model keeps of its held-out scores, so that it can be cut again without its data."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.storable import Grid, Indices, Storable, require
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.learners.calibration import platt
from mlimb_cli.learners.scorers import logit, sigmoid

_EACH = 96  # Cuts among the positives, among all rows, and among the highest rows.
_BINS = 3 * _EACH + 1
UNSCORED = -1.0  # The floor of a bin of cells that get no score, and that no cut flags.
_COMMON_FLOORS = np.append([UNSCORED, 0], sigmoid(np.arange(-8, 4.1, 0.5)))


class Curve(NamedTuple):
    """One label's hits and false alarms among the rows above each cut. The last has none."""

    cuts: Array  # Ascending, from below all scores.
    hits: Array
    alarms: Array

    @property
    def first(self) -> int:
        """The place of the lowest cut that can be taken. The counts at 0 are of all rows anyway."""
        return int(self.cuts[0] == UNSCORED)

    @property
    def fnr(self) -> Array:
        return 1 - self.hits / self.hits[0]

    @property
    def fpr(self) -> Array:
        return self.alarms / self.alarms[0]

    def at(self, cut: float) -> tuple[float, float]:
        """The hits and the alarms at any cut."""
        hits, alarms = (np.interp(cut, self.cuts, own) for own in (self.hits, self.alarms))
        return float(hits), float(alarms)


def _from_the_top(weights: Array) -> Array:
    return np.append(np.cumsum(weights[::-1])[::-1], 0)


@dataclass(frozen=True, eq=False)
class Curves(Storable):
    """Each label's rows in bins of rising score. The grids are labels by bins; some bins are empty.

    Attributes
    ----------
    floors : A bin has the scores above its floor, up to the next bin's.
    chances : The calibrated probability of a positive in each bin.
    positives, negatives : Their weights, where an average row weighs 1.
    rows : Each label's number of positive rows.
    independent : The same, with those of one group or unit counted once.
    """

    floors: Grid
    chances: Grid
    positives: Grid
    negatives: Grid
    rows: Indices
    independent: Indices

    def check(self, inputs: int) -> int:
        grids = self.floors, self.chances, self.positives, self.negatives
        require(len({grid.shape for grid in grids}) == 1, self.floors.shape[1])
        require(len(self.rows) == len(self.independent) == len(self.floors))
        require((self.positives >= 0).all(), (self.negatives >= 0).all())
        require(((self.chances > 0) & (self.chances < 1)).all())
        return len(self.rows)

    def varies(self, label: int) -> bool:
        return bool(self.positives[label].any() and self.negatives[label].any())

    def with_labels_of(self, other: "Curves", labels: list[int]) -> "Curves":
        parts = {name: own.copy() for name, own in vars(self).items()}
        for name, own in parts.items():
            own[labels] = getattr(other, name)[labels]
        return Curves(**parts)

    def curve(self, label: int, half_trusted: float = 0) -> Curve:
        """With `half_trusted` positives, a row counts half by its label and half by its chance.

        Such soft counts keep a rare label's cut from hanging on where its few positives fell.
        """
        positives, negatives = self.positives[label], self.negatives[label]
        # Bins that all labels share are coarse, so where one is empty is worth knowing.
        filled = np.flatnonzero((positives + negatives > 0) | (self.floors[label, 0] == UNSCORED))
        positives, total = positives[filled], (positives + negatives)[filled]
        trust = self.rows[label] / max(self.rows[label] + half_trusted, 1e-300)
        soft = trust * positives + (1 - trust) * total * self.chances[label, filled]
        cuts = np.append(self.floors[label, filled], 1.0)
        return Curve(cuts, _from_the_top(soft), _from_the_top((total - soft).clip(0)))


def _floors(scores: Array, positive: Array) -> Array:
    """Midway between adjacent distinct scores, and closest where cuts are likely."""
    ordered, share = np.sort(scores), np.linspace(0, 1, _EACH)
    of_positives = np.sort(scores[positive]) if positive.any() else ordered
    wanted = np.concatenate(
        [
            of_positives[(share * (len(of_positives) - 1)).round().astype(int)],
            ordered[(share * (len(ordered) - 1)).astype(int)],
            ordered[-(len(ordered) ** share).astype(int)],
        ]
    )
    at = np.unique(np.searchsorted(ordered, wanted))
    at = at[at > 0]
    floors = np.append(-1e-9, (ordered[at - 1] + ordered[at]) / 2)
    return np.pad(floors, (0, _BINS - len(floors)), constant_values=1)


def curves_of(probabilities: Array, y: Array, weights: Array, groups: Array) -> Curves:
    """`y` holds the true labels, of which unknown cells take no part. The rest are the rows'."""
    floors, log_odds, positives, negatives = np.zeros((4, y.shape[1], _BINS))
    independent = np.zeros(y.shape[1], np.int64)
    weights = weights / weights.mean()
    for j, (column, cells) in enumerate(zip(probabilities.T, y.T.copy(), strict=True)):
        known = np.flatnonzero(cells != UNKNOWN)
        if not len(known):
            continue
        scores, positive = column.astype(float)[known], cells[known] == 1
        floors[j] = _floors(scores, positive)
        bins, own = np.searchsorted(floors[j], scores) - 1, weights[known]
        positives[j] = np.bincount(bins, own * positive, _BINS)
        negatives[j] = np.bincount(bins, own * ~positive, _BINS)
        sums = np.bincount(bins, own * logit(scores).clip(-15, 15), _BINS)
        log_odds[j] = sums / np.maximum(positives[j] + negatives[j], 1e-300)
        independent[j] = len(np.unique(groups[known[positive]]))
    total = positives + negatives
    slope, offset = platt(log_odds.T, (positives / np.maximum(total, 1e-300)).T, total.T)
    chances = sigmoid((slope.clip(0)[:, None] * log_odds + offset[:, None]).clip(-30, 30))
    return Curves(floors, chances, positives, negatives, (y == 1).sum(axis=0), independent)


def sparse_curves(probabilities: Matrix, labels: Labels, weights: Array, groups: Array) -> Curves:
    """For very many labels: a few bins, the same for all. The first has the cells with no score."""
    weights, shape = weights / weights.mean(), (labels.width, len(_COMMON_FLOORS))
    cells = probabilities.tocoo()
    y = labels.at(cells.row, cells.col)
    bins = cells.col * shape[1] + np.searchsorted(_COMMON_FLOORS, cells.data) - 1

    def binned(values: Array) -> Array:
        return np.bincount(bins, weights[cells.row] * values, math.prod(shape)).reshape(shape)

    positives, negatives, sums = binned(y == 1), binned(y == 0), binned(cells.data * (y >= 0))
    rows, columns = labels.positive_cells()
    all_positives = np.bincount(columns, weights[rows], labels.width)
    unknown = np.zeros(labels.width)
    if labels.unknown is not None:
        unknown = weights @ Labels(labels.unknown, None, labels.width).sparse()
    positives[:, 0] = (all_positives - positives.sum(axis=1)).round(6)
    negatives[:, 0] = (weights.sum() - unknown - all_positives - negatives.sum(axis=1)).round(6)
    sums[:, 0] = positives[:, 0]
    chances = (sums / np.maximum(positives + negatives, 1e-12)).clip(1e-9, 1 - 1e-6)
    independent = np.bincount(
        np.unique(groups[rows] * labels.width + columns) % labels.width, minlength=labels.width
    )
    grids = np.broadcast_to(_COMMON_FLOORS, shape), chances, positives.clip(0), negatives.clip(0)
    floors, chances, positives, negatives = (grid.astype(np.float32) for grid in grids)
    return Curves(floors, chances, positives, negatives, labels.counts, independent)
