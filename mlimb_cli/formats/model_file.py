"""The model file: an uncompressed zip of a JSON manifest and `.npy` arrays, with no pickle.

Every stored model must open in every later release. To change what a piece holds or means:
raise VERSION, translate the older manifests in `_load`, and add a file to `tests/stored/`.
A new kind of piece needs no new version.
"""

import dataclasses
import io
import json
import math
import typing
import zipfile
from typing import Any, BinaryIO

import numpy as np

from mlimb_cli import __version__, limits
from mlimb_cli.errors import InputError
from mlimb_cli.formats.marks import parse_attribute
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import display_name, open_input
from mlimb_cli.matrices import Array, csr, is_sparse
from mlimb_cli.models import MODELS
from mlimb_cli.models.model import Model
from mlimb_cli.models.scorers import Rule
from mlimb_cli.preparation import Preparation
from mlimb_cli.stored import Stored, require

VERSION = 1
_FORMAT = "mlimb model"
_MANIFEST = "manifest.json"


def _encode(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, Stored):
        fields = {f.name: _encode(getattr(value, f.name), arrays) for f in _fields(type(value))}
        return {"kind": value.kind, **fields}
    if isinstance(value, tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, bool | int | float):
        return value
    if is_sparse(value):
        parts = {
            name: _encode(getattr(value, name), arrays) for name in ("data", "indices", "indptr")
        }
        return {"shape": [int(size) for size in value.shape], **parts}
    arrays.append(np.ascontiguousarray(value))
    return f"{len(arrays) - 1}.npy"


def _fields(kind: Any) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(kind)


def write_model(model: Model, file: BinaryIO) -> None:
    arrays: list[Array] = []
    manifest = {
        "format": _FORMAT,
        "version": VERSION,
        "written_by": f"mlimb {__version__}",
        "method": model.method,
        "labels": model.labels,
        "features": [attribute[:4] for attribute in model.features],
        "conventions": dict(model.conventions),
        "preparation": _encode(model.preparation, arrays),
        "rule": _encode(model.rule, arrays),
    }
    # Built in memory, since a zip that is written to a pipe would have other bytes.
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
        for number, array in enumerate(arrays):
            name = zipfile.ZipInfo(f"{number}.npy")
            with archive.open(name, "w", force_zip64=array.nbytes > 1 << 30) as entry:
                np.save(entry, array, allow_pickle=False)
    file.write(content.getbuffer())


class _Decoder:
    """Builds pieces from the manifest, accepting for each field only what its annotation says."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._unread = set(archive.namelist())

    def array(self, name: str, kind: str, dimensions: int) -> Array:
        self._unread.remove(name)  # Naming one array many times must not multiply the memory.
        entry = io.BytesIO(self._archive.read(name))
        require(np.lib.format.read_magic(entry) == (1, 0))
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(entry)
        require(dtype.kind == kind, len(shape) == dimensions, not by_column)
        require(dtype.itemsize in (4, 8), dimensions == 1 or 0 not in shape)
        # A view of the bytes that are there, whatever size the header claims.
        array = np.frombuffer(entry.getbuffer(), dtype, offset=entry.tell()).reshape(shape)
        return array.astype(dtype.newbyteorder("="), copy=False)

    def value(self, stored: Any, annotation: Any) -> Any:
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if origin is tuple:
            return tuple(self.value(item, arguments[0]) for item in stored)
        if origin is typing.Annotated and isinstance(stored, str):
            return self.array(stored, *arguments[1:3])
        if origin is typing.Annotated:
            require("maybe sparse" in arguments)
            kinds = {"data": "f", "indices": "i", "indptr": "i"}
            matrix = csr(
                tuple(self.array(stored[n], kinds[n], 1) for n in kinds), tuple(stored["shape"])
            )
            matrix.check_format(full_check=True)
            require(matrix.ndim == 2, (np.diff(matrix.indptr) >= 0).all())
            return matrix
        if annotation in (bool, int, float):
            require(type(stored) is annotation, math.isfinite(stored))
            return stored
        kind = Stored.kinds[stored["kind"]]
        require(issubclass(kind, annotation))
        return kind(**{f.name: self.value(stored[f.name], f.type) for f in _fields(kind)})


def _load(archive: zipfile.ZipFile, size: int) -> Model:
    entries = archive.infolist()
    require(all(entry.compress_type == zipfile.ZIP_STORED for entry in entries))
    require(sum(max(entry.file_size, entry.compress_size) for entry in entries) <= size)
    require(archive.getinfo(_MANIFEST).file_size <= limits.MANIFEST_BYTES)
    manifest = json.loads(archive.read(_MANIFEST))
    require(manifest["format"] == _FORMAT)
    if manifest["version"] > VERSION:
        raise InputError(
            f"has model format {manifest['version']}, but this release reads up to {VERSION}",
            "Upgrade mlimb.",
        )
    for method in MODELS.values():
        method.module()  # Defines its kinds of piece.
    decoder = _Decoder(archive)
    model = Model(
        manifest["method"],
        tuple(map(parse_attribute, manifest["features"])),
        tuple(manifest["labels"]),
        decoder.value(manifest["preparation"], Preparation),
        decoder.value(manifest["rule"], Rule),
        manifest["conventions"],
    )
    reading = Reading().for_model(model.labels, model.conventions)
    names = [model.method, *model.labels, *reading.missing, reading.expected_tags or ""]
    require(reading.dates in (None, "day-first", "month-first"))
    require(model.features, model.labels, *(isinstance(name, str) for name in names))
    require(len(set(model.labels)) == len(model.labels))
    levels = [len(a.values) * (len(a.values) > 2) for a in model.features]
    require(model.preparation.levels.tolist() == levels)
    require(model.rule.check(model.preparation.check(len(model.features))) == len(model.labels))
    return model


def read_model(path: str) -> Model:
    with open_input(path, None) as file:
        try:
            return _load(zipfile.ZipFile(file), file.seek(0, io.SEEK_END))
        except InputError as error:
            raise error.at(display_name(path)) from None
        except MemoryError:
            raise
        except Exception:  # zipfile, json, NumPy and SciPy each have many ways to say "damaged".
            raise InputError(
                "is not an mlimb model, or is damaged",
                "Pass a file that `mlimb train -o` wrote; if it was, train again or upgrade mlimb.",
                display_name(path),
            ) from None
