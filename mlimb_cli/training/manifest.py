"""Storable values as JSON, with their arrays set aside, and back."""

import dataclasses
import math
import types
import typing
from collections.abc import Callable
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, csr, is_sparse
from mlimb_cli.core.storable import Storable, require
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import cannot_store
from mlimb_cli.formats.metadata.marks import parse_attribute
from mlimb_cli.training.kinds import KINDS

_SPARSE_PARTS = {"data": "f", "indices": "i", "indptr": "i"}  # With their kinds of dtype.


class UnknownPart(Exception):
    """The manifest has a kind or a field that this release lacks."""


def _fields(kind: Any) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(kind)


def _is_default(field: dataclasses.Field[Any], value: Any) -> bool:
    return isinstance(value, type(field.default)) and value == field.default


def encode(value: Any, arrays: list[Array]) -> Any:
    """`value` as JSON. Each array is appended to `arrays`, and named by its place there.

    A field at its default is left out, so older releases open a file that uses nothing new.
    """
    if isinstance(value, Storable):
        kind = next((name for name, cls in KINDS.items() if cls is type(value)), None)
        if kind is None:
            raise cannot_store()
        encoded = {"kind": kind}
        for field in _fields(value):
            if not _is_default(field, getattr(value, field.name)):
                encoded[field.name] = encode(getattr(value, field.name), arrays)
        return encoded
    if isinstance(value, Attribute):
        return value[:4]
    if isinstance(value, tuple):
        return [encode(item, arrays) for item in value]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if is_sparse(value):
        parts = {name: encode(getattr(value, name), arrays) for name in _SPARSE_PARTS}
        return {"shape": [int(size) for size in value.shape], **parts}
    arrays.append(np.ascontiguousarray(value))
    return f"{len(arrays) - 1}.npy"


class Decoder:
    """The inverse of `encode`. It accepts for each field only what its annotation says.

    `read_array` takes an array's name, its kind of dtype and its number of dimensions.
    """

    def __init__(self, read_array: Callable[[str, str, int], Array]) -> None:
        self._read_array = read_array

    def decode(self, encoded: Any, annotation: Any) -> Any:
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if origin in (typing.Union, types.UnionType):  # Only `X | None` is supported.
            return None if encoded is None else self.decode(encoded, arguments[0])
        if origin is tuple:
            require(isinstance(encoded, list))
            return tuple(self.decode(item, arguments[0]) for item in encoded)
        if origin is typing.Annotated:
            if isinstance(encoded, str):
                return self._read_array(encoded, *arguments[1:3])
            require("maybe sparse" in arguments)
            return self._sparse_matrix(encoded)
        if annotation in (bool, int, float, str):
            require(type(encoded) is annotation, annotation is not float or math.isfinite(encoded))
            return encoded
        if annotation is Attribute:
            return parse_attribute(encoded)
        return self._storable(encoded, annotation)

    def _sparse_matrix(self, encoded: dict[str, Any]) -> Matrix:
        parts = (self._read_array(encoded[name], kind, 1) for name, kind in _SPARSE_PARTS.items())
        matrix = csr(tuple(parts), tuple(encoded["shape"]))
        matrix.check_format(full_check=True)
        require(matrix.ndim == 2, (np.diff(matrix.indptr) >= 0).all())
        return matrix

    def _storable(self, encoded: dict[str, Any], expected: type[Storable]) -> Storable:
        name = encoded["kind"]
        require(isinstance(name, str))
        if name not in KINDS:
            raise UnknownPart(name)
        require(issubclass(KINDS[name], expected))
        annotations = {field.name: field.type for field in _fields(KINDS[name])}
        values = {}
        for field in sorted(encoded.keys() - {"kind"}):
            if field not in annotations:  # To skip it could change the predictions.
                raise UnknownPart(f"{name}.{field}")
            values[field] = self.decode(encoded[field], annotations[field])
        return KINDS[name](**values)
