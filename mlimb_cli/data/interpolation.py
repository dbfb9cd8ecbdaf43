"""Finds rows that some tool interpolated between two others, as SMOTE does, and did not mark.

Such a row lies between two of its nearest neighbours in every feature. For a real row that is
unlikely if it is strictly so in many features, or if the three rows lie on one line, as nearly as
rounding lets them. This is a net
and no substitute for marks: it finds little in nominal or sparse data.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.hashing import fingerprints
from mlimb_cli.core.matrices import Array, Matrix, dense, is_number, pick_columns, spans
from mlimb_cli.core.neighbours import nearest
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.repeats import Census, distinct_in_order

_NEIGHBOURS = 16
_MANY_FEATURES = 10  # Strictly between in this many is seldom chance,
_FEATURES_ON_A_LINE = 3  # or in this many, if the rows are in line.
_NOVEL, _FEWEST_DIMENSIONS = 0.3, 5  # Many features that say the same are as good as few.
_LEAST_EVIDENCE = 8.0  # In nats. A row has some 120 pairs of neighbours, which is 4.8.
_MOST_TO_WEIGH = 40  # Features.
_FEWEST_VALUES = 10  # A feature with fewer is a code or a flag.
_WIDEST = 5000
_FEWEST_ROWS = 50
_PROBES = 500
_LEAST_SHARE = 0.02  # Of the probes, beyond chance.


class _Verdicts(NamedTuple):
    """For each row that was asked about."""

    interpolated: Array
    ends: Array  # The two neighbours that it lies between.
    bend: Array  # How nearly it is in line with any two: 1 + the cosine of the angle at the row.
    chance: Array  # Of a real row's lying between two neighbours that are at such angles.


class _Precision(NamedTuple):
    """For each of some features, spread evenly over all."""

    columns: slice
    step: Array  # To which it is rounded.
    novelty: Array  # The part of its deviation that the features before it do not explain.

    def on_a_line(self, a: Array, b: Array, usual: Array) -> Array:
        """Whether 0 lies between each row of `a` and of `b` more exactly than chance allows.

        `usual` is how far the neighbours of that point are from it, feature by feature.
        """
        start, span = a / self.step, (b - a) / self.step
        share = -(start * span).sum(axis=1) / np.maximum((span**2).sum(axis=1), 1e-300)
        fits = (np.abs(start + share[:, None] * span) <= 1).all(axis=1)
        # A real row strays from the line by about as much as it differs from the nearer end.
        to_a, to_b, to_any = (np.linalg.norm(part, axis=1) for part in (a, b, usual))
        stray = usual * (np.minimum(to_a, to_b) / to_any.clip(1e-300))[:, None] * self.novelty
        evidence = np.log(np.maximum(stray / self.step, 1))
        # One feature only says where on the line the row is.
        return fits & (evidence.sum(axis=1) - evidence.max(axis=1) > _LEAST_EVIDENCE)


def _judged(rows: Array, neighbours: Array, precision: _Precision) -> _Verdicts:
    """`neighbours` is rows by neighbours by features. Arrays below have a cell for each pair."""
    offsets = neighbours - rows[:, None]
    above, below = (offsets > 0).astype(np.float32), (offsets < 0).astype(np.float32)
    # The numbers of features in which two neighbours are on one side of the row, and on both.
    one_side = above @ above.transpose(0, 2, 1) + below @ below.transpose(0, 2, 1)
    both_sides = above @ below.transpose(0, 2, 1)
    both_sides += both_sides.transpose(0, 2, 1)

    products = offsets @ offsets.transpose(0, 2, 1)
    lengths = np.sqrt(np.einsum("ijj->ij", products))
    cosine = (products / np.maximum(lengths[:, :, None] * lengths[:, None], 1e-300)).clip(-1, 1)
    bend, many = 1 + cosine, one_side + both_sides >= _MANY_FEATURES

    # Lines are judged in the features that were weighed.
    row, i, j = np.nonzero((one_side == 0) & (both_sides >= _FEATURES_ON_A_LINE))
    weighed = offsets[:, :, precision.columns]
    usual = np.median(np.abs(weighed), axis=1)[row]
    in_line = np.zeros(many.shape, bool)
    in_line[row, i, j] = precision.on_a_line(weighed[row, i], weighed[row, j], usual)
    many &= (precision.novelty > _NOVEL).sum() >= _FEWEST_DIMENSIONS
    between = (one_side == 0) & (many | in_line)
    # A random axis separates two vectors with the probability angle / pi (Goemans and Williamson
    # 1995). Each pair is counted twice.
    by_chance = np.where(many & ~in_line, (np.arccos(cosine) / np.pi) ** (one_side + both_sides), 0)
    chance = 1 - np.exp(-by_chance.sum(axis=(1, 2)) / 2)

    # The pair that is furthest apart is the likeliest to be its parents, and not its siblings.
    apart = np.where(between, lengths[:, :, None] + lengths[:, None], -1).reshape(len(rows), -1)
    ends = np.column_stack(np.divmod(apart.argmax(axis=1), neighbours.shape[1]))
    on_a_line = (between & in_line).any(axis=(1, 2))
    return _Verdicts(
        between.any(axis=(1, 2)), ends, bend.min(axis=(1, 2)), np.where(on_a_line, 0, chance)
    )


def _verdicts(rows: Array, points: Array, near: Array, precision: _Precision) -> _Verdicts:
    def judge(span: slice) -> _Verdicts:
        found = _judged(rows[span], points[near[span]], precision)
        return found._replace(ends=np.take_along_axis(near[span], found.ends, 1))

    blocks = parallel.imap(judge, spans(len(rows), near.shape[1] * rows.shape[1], 1 << 18))
    return _Verdicts(*map(np.concatenate, zip(*blocks, strict=True)))


class _Space:
    """The measured features, each scaled by its spread in a sample."""

    def __init__(self, data: Dataset, sample: Matrix) -> None:
        measured = [j for j, a in enumerate(data.schema.usable_attributes) if a.kind != "nominal"]
        self.columns = np.array(measured, np.intp)
        steps = np.diff(np.sort(self._cells(sample[:_PROBES]), axis=0), axis=0) > 0
        self.columns = self.columns[steps.sum(axis=0) >= _FEWEST_VALUES]
        values = self._cells(sample)
        self._centre, self._spread = values.mean(axis=0), np.ptp(values, axis=0)
        self._sample = (values - self._centre) / self._spread

    @property
    def precision(self) -> _Precision:
        most = min(_MOST_TO_WEIGH, len(self._sample) // 2)
        columns = slice(None, None, -(-len(self.columns) // most))
        sample = self._sample[:, columns]
        gaps = np.diff(np.sort(sample, axis=0), axis=0)
        step = gaps.min(axis=0, where=gaps > 1e-9, initial=1)
        unexplained = np.abs(np.diag(np.linalg.qr(sample, mode="r")))
        return _Precision(columns, step, unexplained / np.linalg.norm(sample, axis=0))

    def _cells(self, x: Matrix) -> Array:
        cells = dense(pick_columns(x, self.columns))
        return np.where(is_number(cells), cells, 0)

    def points(self, x: Matrix) -> Array:
        return (self._cells(x) - self._centre) / self._spread


def _nearest_points(probes: Array, blocks: Iterable[Array]) -> tuple[Array, Array]:
    """Distinct points that include each probe's neighbours, and which those are."""
    kept = probes
    for block in blocks:
        points = np.concatenate([kept, block])
        points = points[distinct_in_order(fingerprints(points))[0]]
        kept = points[np.unique(nearest(points, _NEIGHBOURS + 1, probes))]
    return kept, nearest(kept, _NEIGHBOURS + 1, probes)[:, 1:]


def interpolated_share(data: Dataset, census: Census | None = None) -> float:
    """An estimate of the share of the distinct rows that are interpolated; 0 if it is no sign."""
    measured = sum(attribute.kind != "nominal" for attribute in data.schema.usable_attributes)
    if not _FEATURES_ON_A_LINE <= measured <= _WIDEST or len(data) < _FEWEST_ROWS:
        return 0.0
    census = census or data.census()
    sample = census.sample
    space = _Space(data, sample)
    if len(space.columns) < _FEATURES_ON_A_LINE or sample.shape[0] < _FEWEST_ROWS:
        return 0.0
    probes = space.points(sample[:_PROBES])
    blocks = map(space.points, [sample] if census.complete else data.usable_blocks(densified=True))
    found = _verdicts(probes, *_nearest_points(probes, blocks), space.precision)
    share = float(found.interpolated.mean() - found.chance.mean())
    noise = float(np.sqrt(found.chance.mean() / len(probes)))
    if share < _LEAST_SHARE + 3 * noise or found.interpolated.mean() > 0.95:
        return 0.0
    # The rows of a smooth series lie between their neighbours too. But there the other rows nearly
    # do, while the real rows of an oversampled file are far from it.
    nearly = 0.1 if len(space.columns) >= _MANY_FEATURES else 8e-3
    return share if np.median(found.bend[~found.interpolated]) > nearly else 0.0


def with_interpolation_found(data: Dataset) -> Dataset:
    """With any interpolated rows that are not known as added put in its provenance, and a note."""
    observed = np.flatnonzero(~data.provenance.added_rows(len(data)))
    rest = data if len(observed) == len(data) else data.take(observed)
    if not interpolated_share(rest):
        return data
    space = _Space(rest, rest.census().sample)
    points = space.points(rest.X)
    first, same = distinct_in_order(fingerprints(points))
    distinct = points[first]
    found = _verdicts(distinct, distinct, nearest(distinct, 2 * _NEIGHBOURS), space.precision)
    children = np.flatnonzero(found.interpolated[same])
    parents = first[found.ends[same[children]]]
    provenance = data.provenance.with_synthetic(len(data), observed[children], observed[parents])
    note = (
        f"{len(children):,} rows lie between two others, as SMOTE's do, so they help to fit but "
        "are not scored. Others may be missed, which makes held-out rates too good: use the file "
        "as it was before it was oversampled"
    )
    return replace(data, provenance=provenance, notes=(*data.notes, note))
