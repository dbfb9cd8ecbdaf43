"""The undersampling inside COCOA and ECCRU."""

import numpy as np

from mlimb_cli.core.matrices import Array


def balanced_rows(classes: Array, rng: np.random.Generator, bootstrap: bool = False) -> Array:
    """As many random rows of each class as the smallest has. A negative class is unknown.

    A `bootstrap` draws with replacement. If no class is known, that gives all rows.

    Examples
    --------
    >>> classes = np.array([0, 0, 0, 2, -1])
    >>> classes[balanced_rows(classes, np.random.default_rng(0))].tolist()
    [0, 2]
    """
    members = [np.flatnonzero(classes == own) for own in np.unique(classes[classes >= 0])]
    if not members:
        return np.arange(len(classes))
    size = min(map(len, members))
    return np.sort(np.concatenate([rng.choice(own, size, replace=bootstrap) for own in members]))
