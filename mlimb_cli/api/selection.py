"""For scikit-learn's model selection."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import make_scorer
from sklearn.model_selection import BaseCrossValidator

from mlimb_cli.api.arrays import as_dataset, seed_of
from mlimb_cli.api.functions import check_shares, divider_for, labelled, psi_score
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError

__all__ = ["IterativeStratifiedKFold", "psi_scorer"]

psi_scorer = make_scorer(psi_score, greater_is_better=False)
psi_scorer.__doc__ = """Minus psi, for `scoring=`, since scikit-learn maximises.

A coin flip does well on it, so read it beside another metric.

Examples
--------
>>> from mlimb_cli import BinaryRelevance
>>> X, Y = [[0], [1], [8], [9]], [[0], [0], [1], [1]]
>>> abs(psi_scorer(BinaryRelevance().fit(X, Y), X, Y))
0.0
"""


class IterativeStratifiedKFold(BaseCrossValidator):
    """The folds of `mlimb evaluate --cv`: equal in size, with each label's positives spread evenly.

    Rows with equal `groups`, an argument of `split`, stay together, and so do rows with equal
    features.

    Parameters
    ----------
    n_splits : The number of folds.
    n_repeats : How often to divide the rows, each time differently.
    random_state : A seed or a NumPy generator.

    Examples
    --------
    >>> Y = np.array([[1, 0]] * 4 + [[0, 1]] * 2)
    >>> [Y[test].sum(axis=0).tolist() for _, test in IterativeStratifiedKFold(2).split(Y, Y)]
    [[2, 1], [2, 1]]
    """

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(self, n_splits: int = 5, *, n_repeats: int = 1, random_state: Any = 0) -> None:
        self.n_splits = n_splits
        self.n_repeats = n_repeats
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        shares, data = [1] * self.n_splits, labelled(X if y is None else y)
        check_shares(shares)
        if y is not None and X is not y and not isinstance(X, Dataset):
            with suppress(InputError):  # Raw text, say, which a pipeline will make features of.
                data = as_dataset(X, y)
        divider = divider_for(data, groups, seed_of(self.random_state))
        for repeat in range(self.n_repeats):
            part = divider.parts(shares, repeat)
            for fold in range(self.n_splits):
                yield np.flatnonzero(part != fold), np.flatnonzero(part == fold)
