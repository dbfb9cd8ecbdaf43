"""What our scikit-learn estimators share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar, dataclass_transform

from sklearn.base import BaseEstimator

from mlimb_cli.options import OPTIONS

T = TypeVar("T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def parameters(cls: type[T]) -> type[T]:
    """Write `__init__` from the annotations, and leave `repr` and equality to scikit-learn."""
    return dataclass(eq=False, repr=False)(cls)


@parameters
class Estimator(BaseEstimator):
    """A parameter is the command-line option of the same name; None is that option's default.

    `nominal` lists the columns of an array that hold category codes. `n_jobs=None` uses all cores.
    """

    spec: ClassVar[str]

    nominal: Sequence[Any] | None = field(default=None, kw_only=True)
    random_state: Any = field(default=0, kw_only=True)
    n_jobs: int | None = field(default=None, kw_only=True)

    def _spec(self) -> str:
        return self.spec

    def _flags(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if name in OPTIONS}
