"""The pieces that a model file holds: frozen dataclasses of numbers, arrays and other pieces."""

from typing import Annotated, Any, ClassVar

from mlimb_cli.matrices import Array

# A field's annotation says what the loader accepts for it: kinds of dtype, and dimensions.
Vector = Annotated[Array, "f", 1]
Grid = Annotated[Array, "f", 2]
Indices = Annotated[Array, "i", 1]
IndexGrid = Annotated[Array, "i", 2]
Points = Annotated[Any, "f", 2, "maybe sparse"]


class Stored:
    """A subclass's `kind` and field names are part of the model file format."""

    kinds: ClassVar[dict[str, type["Stored"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.kind = kind
            Stored.kinds[kind] = cls

    def check(self, inputs: int) -> int:
        """The number of output columns. Raises ValueError unless shapes and indices fit."""
        raise NotImplementedError


def require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError("its arrays do not fit together")


def within(indices: Array, stop: int, start: int = 0) -> bool:
    return bool(((start <= indices) & (indices < stop)).all())
