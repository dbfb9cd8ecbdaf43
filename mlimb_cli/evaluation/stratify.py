"""Divide rows among parts of exact sizes, with each label's positives in proportion.

Iterative stratification (Sechidis, Tsoumakas and Vlahavas 2011) places the rows of the rarest
label first. Holding it to exact sizes leaves the commonest labels uneven, so rows are then swapped
between parts for as long as that helps.
"""

from itertools import combinations

import numpy as np

from mlimb_cli.core.matrices import Array, ranges, spans
from mlimb_cli.data.labels import Labels

_STRETCH = 1 << 21
_SWAP_CANDIDATES = 192
_SWAP_ROUNDS = 600
_MANY_LABELS = 1500
_PULL_OF_SIZE = 0.1
_MOST_IN_TURN = 40  # With more parts, pairs of them are drawn at random.


def apportion(wants: Array, count: int, room: Array | None = None) -> Array:
    """Hand out `count` units one at a time, each to whichever wants most and has room left."""
    room = np.full(len(wants), count) if room is None else room
    low, high = wants.min() - count - 1, wants.max() + 1
    given = np.zeros(len(wants), np.int64)
    # The units go to everything above some level, so bisect for the level.
    while high - low > 0.5 and given.sum() < count:
        level = (low + high) / 2
        trial = np.clip(np.ceil(wants - level), 0, room).astype(np.int64)
        low, high, given = (level, high, given) if trial.sum() > count else (low, level, trial)
    for _ in range(count - given.sum()):
        given[np.where(given < room, wants - given, -np.inf).argmax()] += 1
    return given


def part_sizes(rows: int, shares: Array) -> Array:
    return apportion(rows * shares, rows)


def _interleaved(quotas: Array, rng: np.random.Generator) -> Array:
    """Each part's number `quota` times, spread evenly along the result."""
    parts = np.repeat(np.arange(len(quotas), dtype=np.int32), quotas)
    places = np.concatenate(
        [(np.arange(q, dtype=np.float32) + rng.random()) / max(q, 1) for q in quotas.tolist()]
    )
    return parts[np.argsort(places, kind="stable")]


def stratified(labels: Labels, shares: Array, rng: np.random.Generator) -> Array:
    """The part of each row."""
    wants = np.zeros((len(shares), labels.width))
    return _fill(labels, part_sizes(len(labels), shares), wants, rng)


def with_copies(labels: Labels, first: Array, shares: Array, rng: np.random.Generator) -> Array:
    """The same, with each row in the part of its `first`.

    Rows that have equally many copies are stratified together, those with the most first. The
    single rows come last, and make the sizes exact if there are enough of them.
    """
    sizes = np.zeros(len(first), first.dtype)
    np.add.at(sizes, first, 1)
    part = np.empty(len(first), np.min_scalar_type(len(shares)))
    filled, wants = np.zeros(len(shares), np.int64), np.zeros((len(shares), labels.width))
    for size in np.unique(sizes[sizes > 0])[::-1].tolist():
        rows = np.flatnonzero(sizes == size).astype(first.dtype)
        lacking = shares * (filled.sum() + size * len(rows)) - filled
        counts = apportion(lacking / size, len(rows))
        wants /= size
        part[rows] = _fill(labels.take(rows), counts.copy(), wants, rng)
        wants *= size
        filled += size * counts
    return part[first]


def _fill(labels: Labels, sizes: Array, wants: Array, rng: np.random.Generator) -> Array:
    """Parts of the given `sizes`. `wants` holds the positives that each part is still owed."""
    part = np.empty(len(labels), np.min_scalar_type(len(sizes)))
    # A very large file is done a stretch at a time. What one leaves wanting, the next makes up.
    for span in spans(len(labels), 1, _STRETCH):
        stretch = labels.take(span)
        room = apportion(sizes * len(stretch) / sizes.sum(), len(stretch), sizes)
        sizes -= room
        wants += np.outer(room / len(stretch), stretch.counts)
        if labels.width > _MANY_LABELS:
            part[span] = _row_by_row(stretch, room, wants, rng)
            continue
        part[span] = _rarest_first(stretch, room, wants, rng)
        _swap(stretch, part[span], wants, rng)
    return part


def _rarest_first(labels: Labels, room: Array, wants: Array, rng: np.random.Generator) -> Array:
    """Fill each part's `room`, lowering its `wants` by the positives that it gets."""
    part, left = np.empty(len(labels), np.int32), labels.counts
    # Dealing rows out in order of labelset spreads their other labels evenly too.
    waiting = labels.shuffled_by_labelset(rng)
    rest, free = labels.take(waiting), np.ones(len(waiting), bool)
    while left.any():
        label = int(np.where(left > 0, left, len(labels) + 1).argmin())
        at = np.flatnonzero(rest.having(label) & free)
        ties = 1e-3 * room / room.sum() + 1e-9 * rng.random(len(room))
        quotas = apportion(wants[:, label] + ties, len(at), room)
        part[waiting[at]] = dealt = _interleaved(quotas, rng)
        placed = _counts_by_part(rest.take(at), dealt, len(room))
        wants -= placed
        left, room, free[at] = left - placed.sum(axis=0), room - quotas, False
        if 2 * room.sum() < len(free):
            waiting, rest, free = waiting[free], rest.take(free), free[free]
    part[waiting[free]] = _interleaved(room, rng)
    return part


def _row_by_row(labels: Labels, room: Array, wants: Array, rng: np.random.Generator) -> Array:
    """The same for labels so many that a step for each would cost more than one for each row.

    Rows with rare labels go first, each to the part that is owed the largest share of its labels.
    """
    rows, columns = labels.positive_cells()
    rarest = np.full(len(labels), len(labels) + 1)
    np.minimum.at(rarest, rows, labels.counts[columns])
    bounds = np.searchsorted(rows, np.arange(len(labels) + 1)).tolist()
    worth, columns = (1 / np.maximum(labels.counts, 1)).tolist(), columns.tolist()
    owed, left, sizes = wants.tolist(), room.tolist(), room.tolist()
    pull = _PULL_OF_SIZE / len(labels)
    part, open_parts = np.empty(len(labels), np.int32), np.flatnonzero(room).tolist()
    for row in np.lexsort((rng.random(len(labels)), rarest)).tolist():
        own = columns[bounds[row] : bounds[row + 1]]
        claims = [
            (sum((owed[p][j] - 0.5) * worth[j] for j in own) + pull * left[p]) / sizes[p]
            for p in open_parts
        ]
        part[row] = best = open_parts[claims.index(max(claims))]
        for j in own:
            owed[best][j] -= 1
        left[best] -= 1
        if not left[best]:
            open_parts.remove(best)
    wants[:] = owed
    return part


def _counts_by_part(labels: Labels, part: Array, parts: int) -> Array:
    counts = np.zeros(parts * labels.width, np.int64)
    for span, rows, columns in labels.pairs():
        counts += np.bincount(
            part[span][rows] * np.int64(labels.width) + columns, minlength=len(counts)
        )
    return counts.reshape(parts, -1)


def _swap(labels: Labels, part: Array, wants: Array, rng: np.random.Generator) -> None:
    """Swap rows between pairs of parts while that lowers the sum of the squared `wants`."""
    members = [np.flatnonzero(part == p) for p in range(len(wants))]
    pairs = list(combinations(range(min(len(wants), _MOST_IN_TURN)), 2))
    idle = 0
    for turn in range(_SWAP_ROUNDS if pairs else 0):
        a, b = pairs[turn % len(pairs)]
        if len(wants) > _MOST_IN_TURN:
            a, b = rng.choice(len(wants), 2, replace=False)
        idle += 1
        if idle > 3 * len(pairs) + 3:
            return
        # One row moves a label by one, so only a gap of more than one can be narrowed.
        if np.abs(wants[a] - wants[b]).max() <= 1 + 1e-9 or not (
            len(members[a]) and len(members[b])
        ):
            continue
        picks = [
            rng.choice(len(m), min(len(m), _SWAP_CANDIDATES), replace=False)
            for m in (members[a], members[b])
        ]
        ours, theirs = (
            labels.present(members[p][k]).astype(np.float32)
            for p, k in zip((a, b), picks, strict=True)
        )
        apart = ours.sum(axis=1)[:, None] + theirs.sum(axis=1) - 2 * ours @ theirs.T
        for _ in range(8):
            gap = (wants[a] - wants[b]).astype(np.float32)
            cost = apart + (ours @ gap)[:, None] - theirs @ gap
            i, j = np.unravel_index(cost.argmin(), cost.shape)
            if cost[i, j] > -1e-3:
                break
            wants[a] += ours[i] - theirs[j]
            wants[b] -= ours[i] - theirs[j]
            first, second = members[a][picks[0][i]], members[b][picks[1][j]]
            members[a][picks[0][i]], members[b][picks[1][j]] = second, first
            part[first], part[second] = b, a
            apart[i], apart[:, j], idle = np.inf, np.inf, 0


def at_random(rows: int, shares: Array, rng: np.random.Generator) -> Array:
    part = np.repeat(
        np.arange(len(shares), dtype=np.min_scalar_type(len(shares))), part_sizes(rows, shares)
    )
    rng.shuffle(part)
    return part


def by_group(labels: Labels | None, group: Array, shares: Array, rng: np.random.Generator) -> Array:
    """The part of each row, with groups kept whole; stratified if `labels` are given.

    Groups are placed largest first, each where it best fills what is still wanted.
    """
    sizes = np.bincount(group)
    width = labels.width if labels else 0
    owners, columns = labels.positive_cells() if labels else np.empty((2, 0), np.intp)
    bounds = np.searchsorted(owners, np.arange(len(group) + 1))
    order = np.argsort(group, kind="stable")
    starts = np.cumsum(sizes) - sizes
    totals = np.append(labels.counts if labels else [], len(group))
    # Each label weighs alike, and the size as much as all of them together.
    scale = np.append(np.ones(width), max(1, width)) / np.maximum(totals, 1)
    wants = np.outer(shares, totals)
    placed = np.zeros(len(sizes), np.int32)
    empty = np.ones(len(shares), bool)
    queue = rng.permutation(len(sizes))
    queue = queue[np.argsort(-sizes[queue], kind="stable")] if labels else queue
    for done, g in enumerate(queue.tolist()):
        rows = order[starts[g] : starts[g] + sizes[g]]
        own = columns[ranges(bounds[rows], bounds[rows + 1] - bounds[rows])]
        at, holds = np.unique(np.append(own, width), return_counts=True)
        holds[-1] = sizes[g]
        gain = (wants[:, at] - holds / 2) @ (scale[at] * holds) / shares
        # A part that is full takes more only if all are, and none may end up empty.
        gain[wants[:, -1] < sizes[g] / 2] -= 1e9
        if len(queue) - done <= empty.sum():
            gain[~empty] -= 1e12
        placed[g] = best = gain.argmax()
        wants[best, at] -= holds
        empty[best] = False
    return placed[group]
