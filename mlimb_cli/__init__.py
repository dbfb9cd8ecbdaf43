"""Measure, resample, train on and evaluate imbalanced multi-label data.

The names in `__all__` are the Python API. They are imported on first use, so that the command
starts quickly and loading a file does not import scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mlimb_cli._version import __version__ as __version__

if TYPE_CHECKING:
    from mlimb_cli.api.classifiers import *  # noqa: F403
    from mlimb_cli.api.functions import *  # noqa: F403
    from mlimb_cli.api.loading import *  # noqa: F403
    from mlimb_cli.api.predictor import *  # noqa: F403
    from mlimb_cli.api.resamplers import *  # noqa: F403
    from mlimb_cli.api.selection import *  # noqa: F403
    from mlimb_cli.api.studies import *  # noqa: F403

_MODULES = {
    "loading": "load save",
    "functions": "Dataset MlimbError as_dataset evaluate measure psi_score stratified_split",
    "predictor": "Predictor load_model",
    "resamplers": "LPROS LPRUS MLROS MLRUS MLSMOTE MLSOL MLTL MLUL MLeNN REMEDIAL Resampler",
    "classifiers": "BinaryRelevance CLR Classifier ClassifierChain DMBRC HOMER IBLR "
    "COCOA ECC ECCRU3 LabelPowerset MLkNN RAkEL",
    "studies": "compare get",
    "selection": "IterativeStratifiedKFold psi_scorer",
}
_HOME = {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME)

    def __getattr__(name: str) -> Any:
        if name not in _HOME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"mlimb_cli.api.{_HOME[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOME]
