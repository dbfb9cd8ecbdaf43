"""The values that a model file can hold."""

from typing import Annotated, Any

from mlimb_cli.core.matrices import Array

# A field's annotation says what the loader accepts for it: the kind of dtype, and the dimensions.
Vector = Annotated[Array, "f", 1]
Grid = Annotated[Array, "f", 2]
Indices = Annotated[Array, "i", 1]
IndexGrid = Annotated[Array, "i", 2]
Points = Annotated[Any, "f", 2, "maybe sparse"]


class Storable:
    """A frozen dataclass whose field names are part of the model file's format.

    A field is a bool, an int, a float, a str, one of the arrays above or another Storable, or a
    tuple of one of those, or optional. `training/kinds.py` lists the subclasses.
    """

    def check(self, inputs: int) -> int:
        """The number of columns that this makes from `inputs` columns.

        Raises ValueError unless its shapes and indices fit, which guards against a damaged file.
        """
        raise NotImplementedError


def require(*conditions: object) -> None:
    """For `check`: raise unless every condition holds."""
    if not all(conditions):
        raise ValueError("its arrays do not fit together")


def within(indices: Array, stop: int, start: int = 0) -> bool:
    """Whether every index is in `range(start, stop)`."""
    return bool(((start <= indices) & (indices < stop)).all())
