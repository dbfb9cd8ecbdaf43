"""Marks for a format with no place for them: a hidden file, valid until the data changes."""

import os
import zlib
from contextlib import suppress

from mlimb_cli.formats.metadata.marks import Marks, mark
from mlimb_cli.formats.streams import STANDARD, Outputs

_END_BYTES = 1 << 16


def sidecar_path(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.marks")


def _fingerprint(path: str) -> str:
    with open(path, "rb") as file:
        head = file.read(_END_BYTES)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _END_BYTES))
        return mark("file", [size, zlib.crc32(head + file.read())])


def write_sidecar(path: str, marks: list[str], outputs: Outputs) -> None:
    """For a data file that is already among the `outputs`."""
    if marks or os.path.exists(sidecar_path(path)):
        lines = [_fingerprint(outputs.written_so_far(path)), *marks, ""]
        with outputs.open(sidecar_path(path)) as file:
            file.write("\n".join(lines).encode())


def read_sidecar(path: str) -> Marks:
    if path != STANDARD and os.path.isfile(path):
        with suppress(OSError, UnicodeError), open(sidecar_path(path), encoding="ascii") as file:
            if file.readline(100).rstrip() == _fingerprint(path):
                return Marks(file.read().splitlines())
    return Marks()
