"""Resamplers for imbalanced-learn's `Pipeline`, whose base class refuses multi-label targets."""

from typing import Any, Self

from mlimb_cli.api import recall
from mlimb_cli.api.arrays import features_like, labels_like, seed_of
from mlimb_cli.api.estimator import Estimator, runs, runs_any
from mlimb_cli.core import host, parallel
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.recipes.specs import resampling
from mlimb_cli.training.resampler_steps import resample

__all__ = [
    "LPROS",
    "LPRUS",
    "MLROS",
    "MLRUS",
    "MLSMOTE",
    "MLSOL",
    "MLTL",
    "MLUL",
    "REMEDIAL",
    "MLeNN",
    "Resampler",
]


class _Sampler(Estimator):
    def resample(self, data: Dataset) -> Dataset:
        """Resample a Dataset. Sets `outcomes_`, and `sample_indices_`: each row's source row."""
        steps = resampling(self._spec(), self._flags())
        with parallel.limit(self.n_jobs), host.serial_blas:
            result, self.outcomes_ = resample(data.in_memory(), steps, seed_of(self.random_state))
        self.sample_indices_ = result.source_rows()
        recall.remember(result)
        return result

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Resample arrays, sparse matrices or data frames, and return the same types.

        Parameters
        ----------
        X : The features.
        y : Rows by labels: 0, 1, and -1 or NaN for unknown.
        """
        given = self._dataset(X, y)
        result = self.resample(given)
        return features_like(X, result, given), labels_like(y, result)

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_resample(X, y)
        return self


@runs_any("ml-ros", "Resamplers joined by +, each with its options.")
class Resampler(_Sampler):
    """Any method or chain of methods, as `mlimb resample --method` takes it.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = Resampler("remedial+mlsmote:neighbors=2").fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [8, 6]
    """


@runs("ml-ros")
class MLROS(_Sampler):
    """Copy random rows of minority labels (Charte et al. 2015).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = MLROS(percent=20).fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [8, 5]
    """


@runs("ml-rus")
class MLRUS(_Sampler):
    """Delete random rows that have no minority label (Charte et al. 2015).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = MLRUS(percent=20).fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [6, 3]
    """


@runs("lp-ros")
class LPROS(_Sampler):
    """Copy random rows of rare labelsets (Charte et al. 2015).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = LPROS(percent=20).fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [9, 5]
    """


@runs("lp-rus")
class LPRUS(_Sampler):
    """Delete random rows of common labelsets (Charte et al. 2015).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = LPRUS(percent=20).fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [6, 3]
    """


@runs("mlsmote")
class MLSMOTE(_Sampler):
    """Interpolate between neighbouring rows of each minority label (Charte et al. 2015).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = MLSMOTE(neighbors=2).fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [8, 6]
    """


@runs("remedial")
class REMEDIAL(_Sampler):
    """Split rows that mix minority and majority labels (Charte et al. 2015).

    Each label keeps its count, but the rare ones get rows of their own.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = REMEDIAL().fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [8, 3]
    """


@runs("mlsol")
class MLSOL(_Sampler):
    """Interpolate where labels are locally outnumbered (Liu et al. 2022).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = MLSOL(percent=20).fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [8, 5]
    """


@runs("mlul")
class MLUL(_Sampler):
    """Delete rows that harm their neighbours (Liu et al. 2022).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = MLUL(percent=20).fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [6, 3]
    """


@runs("mlenn")
class MLeNN(_Sampler):
    """Delete rows that most of their neighbours disagree with (Charte et al. 2014).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 6 + [[0, 1], [0, 1], [1, 0], [0, 1]]
    >>> new_X, new_Y = MLeNN().fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [6, 3]
    """


@runs("mltl")
class MLTL(_Sampler):
    """Delete rows that their nearest neighbour disagrees with (Pereira et al. 2020).

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [6.0], [7.0], [8.0], [9.0]]
    >>> Y = [[1, 0]] * 7 + [[1, 1], [0, 1], [0, 1]]
    >>> new_X, new_Y = MLTL(distance=0.4).fit_resample(X, Y)
    >>> new_Y.sum(axis=0).tolist()
    [7, 2]
    """
