"""MLeNN (Charte et al. 2014) and MLTL (Pereira, Costa and Silla 2020)."""

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.core.neighbours import nearest
from mlimb_cli.data.dataset import Dataset, Plan
from mlimb_cli.data.labels import Labels
from mlimb_cli.measures.imbalance import mean_ir, minority
from mlimb_cli.resampling.budget import budget, sparing_last_positives
from mlimb_cli.resampling.synthesis import TOO_FEW_ROWS, neighbour_space


def _overlap(labels: Labels, near: Array) -> tuple[Array, Array]:
    """|A xor B| and |A and B| for each row and neighbour, over the labels that both know."""
    own, theirs = labels.positive[:, None], labels.positive[near]
    differing = own ^ theirs
    if labels.unknown is not None:
        differing &= ~(labels.unknown[:, None] | labels.unknown[near])
    return np.bitwise_count(differing).sum(axis=2), np.bitwise_count(own & theirs).sum(axis=2)


def _deleting(
    data: Dataset, rng: np.random.Generator, marked: Array, badness: Array, percent: float
) -> Plan:
    """Delete the marked rows, the worst first, as far as the guards allow."""
    condemned = rng.permutation(np.flatnonzero(marked))
    condemned = condemned[np.argsort(-badness[condemned], kind="stable")]
    if not len(condemned):
        return Plan(stopped="no row that may be deleted disagrees with its neighbours")
    most = budget(len(data), percent)
    deleted = sparing_last_positives(data.labels, condemned, most)
    stopped = "the other marked rows are the last of some label"
    if len(deleted) == most:
        stopped = f"it reached the cap of {percent} percent of the rows (--percent)"
    return Plan(len(condemned), stopped, deleted=deleted)


def mlenn(
    data: Dataset, rng: np.random.Generator, percent: float, neighbors: int, distance: float
) -> Plan:
    """Delete a row without minority labels if half of its neighbours' labelsets differ from it.

    Labelsets A and B are |A xor B| / (|A| + |B|) apart.
    """
    if len(data) < 2:
        return Plan(stopped=TOO_FEW_ROWS)
    differing, shared = _overlap(data.labels, nearest(neighbour_space(data)[1], neighbors))
    distances = differing / np.maximum(differing + 2 * shared, 1)
    marked = 2 * (distances > distance).sum(axis=1) >= distances.shape[1]
    marked &= ~data.labels.having_any(minority(data.labels.counts))
    return _deleting(data, rng, marked, distances.mean(axis=1), percent)


def mltl(
    data: Dataset, rng: np.random.Generator, percent: float, distance: float | None, scope: str
) -> Plan:
    """Delete a row if its nearest neighbour's labelset differs from it.

    Labelsets A and B are |A xor B| / |A or B| apart.
    """
    if len(data) < 2:
        return Plan(stopped=TOO_FEW_ROWS)
    counts = data.labels.counts
    if distance is None:
        balance = 1 / np.sqrt(mean_ir(counts))
        distance = 0.5 if balance > 0.5 else 0.3 if balance > 0.3 else 0.15
    differing, shared = _overlap(data.labels, nearest(neighbour_space(data)[1], 1))
    distances = (differing / np.maximum(differing + shared, 1))[:, 0]
    marked = distances > distance
    if scope == "majority":
        marked &= data.labels.having_any(~minority(counts))
    return _deleting(data, rng, marked, distances, percent)
