"""ML-ROS and ML-RUS (Charte, Rivera, del Jesus and Herrera 2015, Neurocomputing 163).

Both are defined one row at a time. Here a batch of rows is tried at once and cut at the first
row after which some label changes sides, which gives the same result.
"""

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset, Plan
from mlimb_cli.data.labels import index_type
from mlimb_cli.measures.imbalance import ROUNDING, mean_ir, minority
from mlimb_cli.resampling.budget import NO_MINORITY, budget

_BATCH_CELLS = 1 << 16


def _first_change(changes: Array) -> int:
    """How many rows of a batch hold, the first row with a change included."""
    changed = changes.any(axis=1)
    return int(changed.argmax()) + 1 if changed.any() else len(changes)


def ml_ros(data: Dataset, rng: np.random.Generator, percent: float) -> Plan:
    """Copy a random row of each minority label in turn, until it reaches the original MeanIR."""
    labels, counts = data.labels, data.labels.counts
    asked, target = budget(len(data), percent), mean_ir(counts) * (1 + ROUNDING)
    rare = np.flatnonzero(minority(counts))
    if not len(rare):
        return Plan(asked, NO_MINORITY)
    pool = np.concatenate([np.flatnonzero(labels.having(label)) for label in rare])
    sizes = counts[rare]
    starts = np.cumsum(sizes) - sizes

    clones, left = [np.empty(0, np.intp)], asked
    cycle = np.arange(len(rare))  # The bags that are not retired, the next to draw from first.
    while left and len(cycle):
        bags = cycle[np.arange(min(left, _BATCH_CELLS // labels.width + 1)) % len(cycle)]
        rows = pool[starts[bags] + rng.integers(sizes[bags])]
        running = counts + labels.present(rows).cumsum(axis=0)
        retired = running.max(axis=1, keepdims=True) <= target * running[:, rare[cycle]]
        used = _first_change(retired)
        clones.append(rows[:used])
        counts, left = running[used - 1], left - used
        cycle = np.roll(cycle, -used)[~np.roll(retired[used - 1], -used)]
    stopped = "every minority label reached the original MeanIR"
    return Plan(asked, stopped, bases=np.sort(np.concatenate(clones)))


def ml_rus(data: Dataset, rng: np.random.Generator, percent: float) -> Plan:
    """Delete random rows, but none with a label that is as rare as the original MeanIR."""
    labels, counts = data.labels, data.labels.counts
    asked, target = budget(len(data), percent), mean_ir(counts) * (1 - ROUNDING)
    if np.isnan(target):
        return Plan(asked, "no row has a label")

    def at_limit(counts: Array) -> Array:
        return (counts.max(axis=-1, keepdims=True) >= target * counts) | (counts <= 1)

    protected = at_limit(counts)
    queue = np.arange(len(data), dtype=index_type(len(data)))[~labels.having_any(protected)]
    rng.shuffle(queue)
    deleted, left = [queue[:0]], asked
    while left and len(queue):
        batch = queue[: _BATCH_CELLS // labels.width + 1]
        free = np.flatnonzero(~labels.take(batch).having_any(protected))[:left]
        if not len(free):
            queue = queue[len(batch) :]
            continue
        running = counts - labels.present(batch[free]).cumsum(axis=0)
        reached = at_limit(running) & ~protected
        used = _first_change(reached)
        deleted.append(batch[free[:used]])
        counts, left, protected = running[used - 1], left - used, protected | reached[used - 1]
        queue = queue[free[used - 1] + 1 :]
    stopped = "every row left has a label that is, or has become, as rare as the original MeanIR"
    return Plan(asked, stopped, deleted=np.concatenate(deleted))
