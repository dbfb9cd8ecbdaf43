"""Which labels occur together."""

from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Matrix, csr, stack
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import Labels


def commonest_labelsets(data: Dataset, most: int) -> list[dict[str, Any]]:
    sets, sizes = data.labels.labelsets()
    top = np.argsort(-sizes, kind="stable")[:most]
    return [
        {"labels": [data.schema.label_names[j] for j in np.flatnonzero(row)], "count": int(size)}
        for row, size in zip(sets.present(top), sizes[top], strict=True)
    ]


def cooccurrence(labels: Labels) -> Matrix:
    """For each pair of labels, the number of rows that have both, as a sparse matrix."""
    sets, sizes = labels.labelsets()
    blocks = [
        csr((np.ones(len(rows)), (rows, columns)), shape=(span.stop - span.start, sets.width))
        for span, rows, columns in sets.pairs()
    ]
    y = stack([csr((0, sets.width)), *blocks])
    return csr(y.T @ y.multiply(sizes[:, None]))


def commonest_pairs(data: Dataset, most: int) -> list[dict[str, Any]]:
    both = cooccurrence(data.labels).tocoo()
    upper = both.row < both.col
    first, second, together = both.row[upper], both.col[upper], both.data[upper]
    names, counts = data.label_names, data.labels.counts
    return [
        {
            "labels": [names[first[i]], names[second[i]]],
            "count": int(together[i]),
            "jaccard": float(together[i] / (counts[first[i]] + counts[second[i]] - together[i])),
        }
        for i in np.lexsort((second, first, -together))[:most]
    ]
