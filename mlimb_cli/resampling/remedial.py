"""REMEDIAL (Charte, Rivera, del Jesus and Herrera 2015, HAIS)."""

import numpy as np

from mlimb_cli.data.dataset import Dataset, Plan
from mlimb_cli.measures.imbalance import ROUNDING, irlbl, minority, scumble_by_row


def remedial(data: Dataset, rng: np.random.Generator) -> Plan:
    """Each row of above-average SCUMBLE keeps its majority labels; a twin takes the others."""
    counts = data.labels.counts
    scumble = scumble_by_row(data.labels, irlbl(counts))
    rows = np.flatnonzero(scumble > scumble.mean() + ROUNDING)
    if not len(rows):
        return Plan(stopped="no row mixes rare and common labels more than the others do")
    y, rare = data.labels.cells(rows), minority(counts)
    common_only = np.where((y == 1) & rare, 0, y)
    rare_only = np.where((y == 1) & ~rare, 0, y)
    return Plan(relabelled=(rows, common_only), bases=rows, y=rare_only)
