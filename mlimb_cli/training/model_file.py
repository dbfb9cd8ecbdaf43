"""The model file: an uncompressed zip of a JSON manifest and `.npy` arrays, with no pickle.

`upgrades.py` says how to change the format.
"""

import io
import json
import zipfile
from typing import BinaryIO

import numpy as np

from mlimb_cli._version import __version__
from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array
from mlimb_cli.core.storable import require
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats.streams import display_name, open_input
from mlimb_cli.training.manifest import Decoder, UnknownPart, encode
from mlimb_cli.training.model import Model
from mlimb_cli.training.upgrades import VERSION, Manifest, upgraded

_FORMAT = "mlimb model"
_MANIFEST = "manifest.json"


def write_model(model: Model, file: BinaryIO) -> None:
    """Equal models give equal bytes."""
    arrays: list[Array] = []
    manifest = {
        "format": _FORMAT,
        "version": VERSION,
        "written_by": f"mlimb {__version__}",
        "model": encode(model, arrays),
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


class _Archive:
    """The entries of a model file, which can never take more memory than the file has bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self._zip = zipfile.ZipFile(file)
        self._unread = set(self._zip.namelist())
        entries = self._zip.infolist()
        require(all(entry.compress_type == zipfile.ZIP_STORED for entry in entries))
        claimed = sum(max(entry.file_size, entry.compress_size) for entry in entries)
        require(claimed <= file.seek(0, io.SEEK_END))

    def manifest(self) -> Manifest:
        require(self._zip.getinfo(_MANIFEST).file_size <= limits.MANIFEST_BYTES)
        manifest = json.loads(self._zip.read(_MANIFEST))
        require(manifest["format"] == _FORMAT, manifest["version"] >= 1)
        return manifest

    def array(self, name: str, kind: str, dimensions: int) -> Array:
        self._unread.remove(name)  # Naming one array many times must not multiply the memory.
        entry = io.BytesIO(self._zip.read(name))
        require(np.lib.format.read_magic(entry) == (1, 0))
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(entry)
        require(dtype.kind == kind, len(shape) == dimensions, not by_column)
        require(dtype.itemsize in (4, 8), dimensions == 1 or 0 not in shape)
        # A view of the bytes that are there, whatever size the header claims.
        array = np.frombuffer(entry.getbuffer(), dtype, offset=entry.tell()).reshape(shape)
        return array.astype(dtype.newbyteorder("="), copy=False)


def _too_new(manifest: Manifest, what: str) -> InputError:
    writer = shown(str(manifest.get("written_by", "a later release")))
    return InputError(
        f"was written by {writer} and uses {what}, which mlimb {__version__} does not know",
        "Upgrade mlimb.",
    )


def _load(archive: _Archive) -> Model:
    manifest = archive.manifest()
    if manifest["version"] > VERSION:
        raise _too_new(manifest, f"model format {manifest['version']}")
    try:
        model = Decoder(archive.array).decode(upgraded(manifest)["model"], Model)
    except UnknownPart as part:
        raise _too_new(manifest, shown(str(part))) from None
    model.check(len(model.features))
    return model


def read_model(path: str) -> Model:
    """Open a model file of any released format. It runs no code, and checks every shape."""
    with open_input(path, None) as file:
        try:
            return _load(_Archive(file))
        except InputError as error:
            raise error.at(display_name(path)) from None
        except MemoryError:
            raise
        except Exception:  # zipfile, json, NumPy and SciPy each have many ways to say "damaged".
            raise InputError(
                "is not an mlimb model, or is damaged",
                "Pass a file that `mlimb train -o` wrote; if it was, train again.",
                display_name(path),
            ) from None
