"""LP-ROS and LP-RUS (Charte, Rivera, del Jesus and Herrera 2015, Neurocomputing 163)."""

import numpy as np

from mlimb_cli.core.matrices import Array, ranges
from mlimb_cli.data.dataset import Dataset, Plan
from mlimb_cli.resampling.budget import budget


def _shares(room: Array, rows: int, rng: np.random.Generator) -> Array:
    """Share whole rows equally among groups, each passing on what it has no room for."""
    order = rng.permutation(np.flatnonzero(room > 0))
    order = order[np.argsort(room[order], kind="stable")]
    given = []
    for done, space in enumerate(room[order].tolist()):
        given.append(min(space, rows // (len(order) - done)))
        rows -= given[-1]
    shares = np.zeros(len(room), np.intp)
    shares[order] = given
    return shares


def _groups(
    data: Dataset, rng: np.random.Generator, percent: float, sign: int
) -> tuple[Plan, Array, Array, Array]:
    """A plan with no rows yet, and each labelset's size, first position and share of the budget."""
    sizes = data.labels.labelsets()[1]
    asked, mean = budget(len(data), percent), -(-len(data) // len(sizes))
    room = sign * (mean - sizes)
    stopped = f"every {'rare' if sign > 0 else 'common'} labelset reached the mean size of {mean:,}"
    if sizes.min() == sizes.max():
        stopped = "every labelset is unique" if mean == 1 else "all labelsets are equally common"
    return Plan(asked, stopped), sizes, np.cumsum(sizes) - sizes, _shares(room, asked, rng)


def lp_ros(data: Dataset, rng: np.random.Generator, percent: float) -> Plan:
    """Share the budget of copies among the labelsets that are below the mean size."""
    plan, sizes, starts, shares = _groups(data, rng, percent, +1)
    picks = np.repeat(starts, shares) + rng.integers(np.repeat(sizes, shares))
    return Plan(
        plan.asked, plan.stopped, bases=np.sort(data.labels.shuffled_by_labelset(rng)[picks])
    )


def lp_rus(data: Dataset, rng: np.random.Generator, percent: float) -> Plan:
    """Share the budget of deletions among the labelsets that are above the mean size."""
    plan, _, starts, shares = _groups(data, rng, percent, -1)
    deleted = data.labels.shuffled_by_labelset(rng)[ranges(starts, shares)]
    return Plan(plan.asked, plan.stopped, deleted=deleted)
