"""Every figure that `measure` reports. Undefined ones are NaN."""

import math
from typing import Any, NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.measures.imbalance import irlbl, mean_of_defined, minority, scumble_by_row

# Data is imbalanced when it is above both (Charte et al. 2015).
MEAN_IR_LIMIT = 1.5
CVIR_LIMIT = 0.2


class LabelMeasures(NamedTuple):
    name: str
    count: int  # type: ignore[assignment]  # The JSON key hides tuple.count.
    unknown: int
    irlbl: float
    minority: bool
    scumble: float
    scumble_cv: float


class Measures(NamedTuple):
    """The fields are the keys of `mlimb measure --format json`."""

    file: str
    rows: int
    features: int
    labels: int
    labelsets: int
    single_labelsets: int
    cardinality: float
    density: float
    max_ir: float
    mean_ir: float
    cvir: float
    imbalanced: bool
    scumble: float
    scumble_cv: float
    tcs: float
    mean_imr: float
    per_label: list[LabelMeasures]


def _ratio(above: Any, below: Any) -> Array:
    return above / np.where(np.asarray(below) > 0, below, np.nan)


def _mean_and_cv(count: Any, total: Any, squares: Any) -> tuple[Array, Array]:
    """The mean, and the sample deviation over the mean, from sums."""
    mean = _ratio(total, count)
    variance = _ratio(np.maximum(squares - total * mean, 0), count - 1)
    return mean, _ratio(np.sqrt(variance), mean)


def measure(data: Dataset) -> Measures:
    labels, rows, features = data.labels, len(data), len(data.schema.features)
    counts, unknown = labels.counts, labels.unknown_counts
    ratios = irlbl(counts)
    defined = ratios[counts > 0]
    mean_ir = mean_of_defined(ratios)
    cvir = float(defined.std(ddof=1)) / mean_ir if len(defined) > 1 else math.nan
    negatives = labels.negative_counts

    sets, sizes = labels.labelsets()
    scumble = scumble_by_row(sets, ratios)
    moments = sizes * scumble, sizes * scumble**2
    mean_scumble, scumble_cv = _mean_and_cv(rows, moments[0].sum(), moments[1].sum())
    sums = np.zeros((2, labels.width))
    for span, at, columns in sets.pairs():
        sums += [np.bincount(columns, moment[span][at], labels.width) for moment in moments]

    per_label = counts, unknown, ratios, minority(counts), *_mean_and_cv(counts, *sums)
    cardinality = float(_ratio(counts.sum(), rows))
    return Measures(
        file=data.name,
        rows=rows,
        features=features,
        labels=labels.width,
        labelsets=len(sizes),
        single_labelsets=int((sizes == 1).sum()),
        cardinality=cardinality,
        density=cardinality / labels.width,
        max_ir=float(defined.max()) if len(defined) else math.nan,
        mean_ir=mean_ir,
        cvir=cvir,
        imbalanced=mean_ir > MEAN_IR_LIMIT and cvir > CVIR_LIMIT,
        scumble=float(mean_scumble),
        scumble_cv=float(scumble_cv),
        tcs=math.log(features * labels.width * len(sizes)) if features and rows else math.nan,
        mean_imr=mean_of_defined(
            _ratio(np.maximum(counts, negatives), np.minimum(counts, negatives))
        ),
        per_label=list(map(LabelMeasures, data.label_names, *(a.tolist() for a in per_label))),
    )
