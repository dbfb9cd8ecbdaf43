"""Resamplers for imbalanced-learn's `Pipeline`, whose base class refuses multi-label targets."""

from dataclasses import KW_ONLY
from typing import Any, Self

from mlimb_cli import parallel
from mlimb_cli.api.arrays import as_dataset, features_like, labels_like, remember, seed_of
from mlimb_cli.api.estimator import Estimator, parameters
from mlimb_cli.dataset import Dataset
from mlimb_cli.recipe import resampling
from mlimb_cli.resampling.chain import resample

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
        with parallel.limit(self.n_jobs), parallel.serial_blas():
            result, self.outcomes_ = resample(data.in_memory(), steps, seed_of(self.random_state))
        self.sample_indices_ = result.source_rows()
        remember(result.Y, result.provenance)
        return result

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Resample arrays, sparse matrices or data frames, and return the same types."""
        result = self.resample(as_dataset(X, y, nominal=self.nominal))
        return features_like(X, result), labels_like(y, result)

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_resample(X, y)
        return self


@parameters
class Resampler(_Sampler):
    """Any method or chain, as `--method` takes it: `Resampler("remedial+mlsmote:neighbors=3")`."""

    method: str = "ml-ros"

    def _spec(self) -> str:
        return self.method


@parameters
class _Budgeted(_Sampler):
    percent: float | None = None


@parameters
class _Local(_Budgeted):
    _: KW_ONLY
    neighbors: int | None = None


class MLROS(_Budgeted):
    """Copy rows of minority labels."""

    spec = "ml-ros"


class MLRUS(_Budgeted):
    """Delete rows without minority labels."""

    spec = "ml-rus"


class LPROS(_Budgeted):
    """Copy rows of rare labelsets."""

    spec = "lp-ros"


class LPRUS(_Budgeted):
    """Delete rows of common labelsets."""

    spec = "lp-rus"


@parameters
class MLSMOTE(_Local):
    """Interpolate between rows of each minority label."""

    spec = "mlsmote"
    _: KW_ONLY
    strategy: str | None = None


class REMEDIAL(_Sampler):
    """Split rows that mix minority and majority labels."""

    spec = "remedial"


class MLSOL(_Local):
    """Interpolate where labels are locally outnumbered."""

    spec = "mlsol"


class MLUL(_Local):
    """Delete rows that harm their neighbours."""

    spec = "mlul"


@parameters
class MLeNN(_Local):
    """Delete rows that most neighbours disagree with."""

    spec = "mlenn"
    _: KW_ONLY
    distance: float | None = None


@parameters
class MLTL(_Budgeted):
    """Delete rows that the nearest neighbour disagrees with."""

    spec = "mltl"
    _: KW_ONLY
    distance: float | None = None
    scope: str | None = None
