"""Which rows a resampler added to the arrays that it returned, told from their content.

An array has no room for marks, and a pipeline hands a classifier nothing else. So the last few
results are remembered by their labels, which outlast a scaler, and by their rows' features, which
outlast copying, shuffling and trimming.
"""

import threading
from collections import deque
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.hashing import digest, rough_fingerprints
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.data.repeats import repeats_are_chance

_REMEMBERED = 16
_LEAST_SHARE = 0.1  # Of the added rows. Fewer could be real rows that equal them by chance.


class _Result(NamedTuple):
    labels: str  # Their digest.
    provenance: Provenance
    keys: Array | None  # Of the rows, unless real rows are often equal.


_results: deque[_Result] = deque(maxlen=_REMEMBERED)
_lock = threading.Lock()


def remember(data: Dataset) -> None:
    if not data.provenance.oversampled:
        return
    keys = None
    rows_are_known = data.provenance.added is not None and data.schema.learnt_attributes
    if rows_are_known and not repeats_are_chance(data.census().sample, len(data)):
        keys = rough_fingerprints(data.comparable())
    with _lock:
        _results.appendleft(_Result(digest(data.labels.positive), data.provenance, keys))


def _same_rows(keys: Array, known: Array) -> Array | None:
    """For each row a different remembered one, earlier ones first; None if they are too few."""
    order, places = np.argsort(known, kind="stable"), np.argsort(keys, kind="stable")
    ordered = keys[places]
    at = (
        np.searchsorted(known[order], ordered)
        + np.arange(len(keys))
        - np.searchsorted(ordered, ordered)
    )
    if at.max(initial=0) >= len(known) or (known[order][at] != ordered).any():
        return None
    return order[at][np.argsort(places)]


def recalled(data: Dataset) -> Provenance:
    """The provenance of rows that came without one."""
    with _lock:
        results = list(_results)
    if not results or not (len(data) and data.labels.width):
        return Provenance()
    labels, keys = digest(data.labels.positive), rough_fingerprints(data.comparable())
    alike = [result for result in results if result.labels == labels]
    for result in (*alike, *results):
        rows = None if result.keys is None else _same_rows(keys, result.keys)
        if rows is not None:
            found = result.provenance.take(rows)
            if (
                found.added_rows(len(rows)).sum()
                >= _LEAST_SHARE * result.provenance.added_rows(0).sum()
            ):
                return found
    return alike[0].provenance if alike else Provenance()
