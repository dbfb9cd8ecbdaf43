"""Any object with `fit_resample` as a resampler.

It is given the features that our own resamplers measure distances in, and returns bare arrays. What
it did is worked out from those, so that its new rows are held out as ours are.
"""

from collections import defaultdict, deque
from dataclasses import replace

import numpy as np

from mlimb_cli.core.hashing import fingerprints, rough_fingerprints
from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    csr,
    dense,
    for_foreign_code,
    is_number,
    is_sparse,
    rows_holding,
    spans,
    squared_norms,
    stack,
    stored_like,
)
from mlimb_cli.core.neighbours import nearest
from mlimb_cli.data.dataset import Dataset, Plan
from mlimb_cli.data.labels import UNKNOWN, has_both_classes
from mlimb_cli.errors import MlimbError, shown
from mlimb_cli.features.preparation import Preparation
from mlimb_cli.recipes.outside import Outside
from mlimb_cli.resampling.parentage import parents_among
from mlimb_cli.resampling.synthesis import neighbour_space

# Distances from a given row, as shares of the usual distance between two of them.
_ROUNDING, _SMALL_MOVE = 1e-5, 0.1


def _called(outside: Outside, seed: int, z: Matrix, y: Array) -> tuple[Matrix, Array]:
    with outside.running(seed):
        new_z, new_y = outside.fresh(seed).fit_resample(for_foreign_code(z), y.astype(np.int64))
        features: Matrix = (
            csr(new_z, dtype=float) if hasattr(new_z, "tocsr") else np.asarray(new_z, float)
        )
        new_y = np.asarray(new_y.toarray() if hasattr(new_y, "toarray") else new_y, float)
    new_y = new_y[:, None] if new_y.ndim == 1 else new_y
    shapes = features.shape[1:], new_y.shape
    if shapes != (z.shape[1:], (*features.shape[:1], y.shape[1])):
        raise MlimbError(
            f"{shown(outside)} returned the shapes {features.shape} and {new_y.shape}",
            f"It should return rows of {z.shape[1]:,} features and of {y.shape[1]:,} labels.",
        )
    if (
        not np.isin(new_y, (0, 1)).all()
        or not is_number(features.data if is_sparse(features) else features).all()
    ):
        raise MlimbError(f"{shown(outside)} returned NaN, or labels other than 0 and 1")
    return stored_like(features, z), new_y == 1


def _matched(keys: list[Array], new_keys: list[Array]) -> Array:
    """For each returned row, a given row of its own, or -1. Each kind of key is tried in turn."""
    source = np.full(len(new_keys[0]), -1)
    for given, returned in zip(keys, new_keys, strict=True):
        unclaimed: defaultdict[int, deque[int]] = defaultdict(deque)
        for row in np.setdiff1d(np.arange(len(given)), source).tolist():
            unclaimed[given[row]].append(row)
        for row in np.flatnonzero(source < 0).tolist():
            if rows := unclaimed.get(returned[row]):
                source[row] = rows.popleft()
    return source


def _equal_rows(keys: list[Array], new_keys: list[Array]) -> Array:
    """For each returned row, the first given row with an equal key, or -1."""
    equal = np.full(len(new_keys[0]), -1)
    for given, returned in zip(keys, new_keys, strict=True):
        equal = np.where(equal < 0, rows_holding(returned, given), equal)
    return equal


def _nearest_given(z: Matrix, new_z: Matrix) -> tuple[Array, Array]:
    """Each returned row's nearest given one, and how far that is for these data."""
    bases = nearest(z, 1, new_z)[:, 0]
    spread = 2 * (squared_norms(z).mean() - np.square(z.mean(axis=0)).sum())
    return bases, np.sqrt(squared_norms(new_z - z[bases]) / max(spread, 1e-300))


def _attribute_values(data: Dataset, preparation: Preparation, z: Matrix, bases: Array) -> Matrix:
    """The inverse of the preparation, to the nearest value that each attribute can hold."""
    levels, scale = preparation.levels, preparation.scale
    kinds = np.array([attribute.kind for attribute in data.schema.usable_attributes])
    plain, x = np.flatnonzero(levels == 0), dense(data.X[bases]).copy()
    values = dense(z[:, : len(scale)]) / np.where(scale != 0, scale, np.inf) + preparation.centre
    x[:, plain] = np.where(scale[: len(plain)] != 0, values[:, : len(plain)], x[:, plain])
    start = len(plain)
    for j in np.flatnonzero(levels).tolist():
        indicators = values[:, start : start + levels[j]]
        indicators[:, 0] = 1 - indicators[:, 0]  # It says "not the first value".
        x[:, j], start = indicators.argmax(axis=1), start + levels[j]
    whole, two_valued = kinds != "numeric", (kinds == "nominal") & (levels == 0)
    x[:, whole] = np.rint(x[:, whole])
    sizes = np.array([len(attribute.values) for attribute in data.schema.usable_attributes])
    x[:, two_valued] = x[:, two_valued].clip(0, sizes[two_valued] - 1)
    return stored_like(x, data.X)


def resample(data: Dataset, rng: np.random.Generator, outside: Outside) -> Plan:
    """It sees only the labels that have both classes, and an unknown cell as 0."""
    varying = np.flatnonzero(has_both_classes(data.labels.counts, data.labels.negative_counts))
    if not len(varying):
        return Plan(stopped="no label has both classes")
    (preparation, z), y = neighbour_space(data), data.Y[:, varying] == 1
    new_z, new_y = _called(outside, int(rng.integers(1 << 31)), z, y)

    given, returned = rough_fingerprints(z), rough_fingerprints(new_z)
    before_moving = returned.copy()
    if len(other := np.flatnonzero(~np.isin(returned, given))):
        near, distance = _nearest_given(z, new_z[other])
        returned[other] = np.where(distance < _ROUNDING, given[near], returned[other])
        before_moving[other] = np.where(distance < _SMALL_MOVE, given[near], returned[other])
    keys = [3 * given + fingerprints(y), given]
    new_keys = [3 * returned + fingerprints(new_y), returned]
    source = _matched([*keys, given], [*new_keys, before_moving])
    equal = _equal_rows(keys, new_keys)
    if (source < 0).all():
        raise MlimbError(
            f"{shown(outside)} returned none of the rows that it was given",
            "A resampler must leave the features of the rows that it keeps as they are.",
        )

    def cells(rows: Array, bases: Array) -> Array:
        full = data.Y[bases].copy()
        stays_unknown = (full[:, varying] == UNKNOWN) & ~new_y[rows]
        full[:, varying] = np.where(stays_unknown, UNKNOWN, new_y[rows])
        return full

    def values(rows: Array, bases: Array) -> Matrix:
        return stack(
            [
                _attribute_values(data, preparation, new_z[rows[span]], bases[span])
                for span in spans(len(rows), len(preparation.scale))
            ]
        )

    kept, moved = np.flatnonzero(source >= 0), np.flatnonzero((source >= 0) & (equal < 0))
    changed = kept[(new_y[kept] != y[source[kept]]).any(axis=1)]
    plan = Plan(
        deleted=np.setdiff1d(np.arange(len(data)), source),
        relabelled=(source[changed], cells(changed, source[changed])) if len(changed) else None,
        moved=(source[moved], values(moved, source[moved])) if len(moved) else None,
    )
    if len(made := np.flatnonzero((source < 0) & (equal < 0))):
        parents = parents_among(z, new_z[made])
        bases = parents[:, 0]
        x = values(made, bases)
        # A row that differed from its base only in its text has nothing of its partners left.
        is_base = rough_fingerprints(x) == rough_fingerprints(data.X[bases])
        parents[is_base] = bases[is_base, None]
        plan = replace(plan, bases=bases, x=x, y=cells(made, bases), parents=parents)
    if len(copies := np.flatnonzero((source < 0) & (equal >= 0))):
        is_relabelled = len(changed) or (new_y[copies] != y[equal[copies]]).any()
        own = cells(copies, equal[copies]) if is_relabelled else None
        return Plan(bases=equal[copies], y=own, then=plan)
    return plan
