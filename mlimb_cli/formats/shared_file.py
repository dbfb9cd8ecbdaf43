"""A file that stays open, so that a data set can read its rows again."""

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array
from mlimb_cli.errors import InputError

_CHUNK = 1 << 21


def whole_lines(data: bytes) -> int:
    """The length of `data` up to its last line break. A CR at its very end may be half of one."""
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


def line_bounds(data: bytes) -> tuple[Array, Array]:
    """Where each line starts, and where it ends before its LF, CRLF or CR."""
    text = np.frombuffer(data + b"\n" * (data[-1:] not in b"\r\n") + b" ", np.uint8)
    is_cr, is_lf = text[:-1] == ord("\r"), text == ord("\n")
    breaks = np.flatnonzero(is_lf[:-1] | (is_cr & ~is_lf[1:]))
    starts = np.append(0, breaks[:-1] + 1)
    return starts, breaks - (is_lf[breaks] & is_cr[breaks - 1] & (breaks > starts))


class SharedFile:
    """Several threads may read it. It is closed when nothing refers to it."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.stream, self.name = file, name
        self._status = self._fingerprint()
        self.size = self._status[0]
        self._position = threading.Lock()
        weakref.finalize(self, file.close)

    def _fingerprint(self) -> tuple[int, int]:
        status = os.fstat(self.stream.fileno())
        return status.st_size, status.st_mtime_ns

    def pieces(self, offsets: Iterable[int], sizes: Iterable[int]) -> list[bytes]:
        found = []
        with self._position:
            for offset, size in zip(offsets, sizes, strict=True):
                self.stream.seek(offset)
                found.append(self.stream.read(size))
        if self._fingerprint() != self._status:
            raise InputError("changed while it was being read", "Run the command again.", self.name)
        return found

    def read(self, offset: int, size: int) -> bytes:
        return self.pieces([offset], [size])[0]

    def blocks(
        self, offset: int, block_bytes: int, whole: Callable[[bytes], int] = whole_lines
    ) -> Iterator[tuple[int, bytes, int]]:
        """From `offset` on: each block's offset, its bytes, and how many are of whole rows."""
        size = block_bytes
        while offset < self.size:
            data = self.read(offset, size)
            if cut := len(data) if offset + len(data) >= self.size else whole(data):
                yield offset, data, cut
                offset, size = offset + cut, block_bytes
            elif size > limits.LINE_BYTES:
                raise limits.line_too_long().at(self.name, self.lines_at([offset])[0])
            else:
                size = min(4 * size, limits.LINE_BYTES + 1)

    def lines_at(self, offsets: Sequence[int]) -> list[int]:
        """Line numbers cost a pass of their own, so they are counted only for messages."""
        numbers, line, position, last = {}, 1, 0, b""
        for offset in sorted(set(offsets)):
            while position < offset:
                data = self.read(position, min(_CHUNK, offset - position))
                line += data.count(b"\n") + data.count(b"\r") - (last + data).count(b"\r\n")
                position, last = position + len(data), data[-1:]
            numbers[offset] = line
        return [numbers[offset] for offset in offsets]

    def copy(self, starts: Array, ends: Array) -> Iterator[tuple[int, bytes]]:
        """Lines, each ending in LF, as (lines, bytes). Quickest if they ascend."""
        if not len(starts):
            return
        # One read serves ascending rows that start in the same window of the file.
        new_read = (np.diff(starts // _CHUNK) != 0) | (np.diff(starts) < 0)
        # Rows one byte apart can be copied as a run. That byte is LF, or else CR.
        cuts = np.flatnonzero(new_read | (starts[1:] != ends[:-1] + 1)) + 1
        firsts, lasts = np.append(0, cuts), np.append(cuts, len(starts)) - 1
        reads = np.flatnonzero(new_read[cuts - 1]) + 1
        for first, last in zip(np.split(firsts, reads), np.split(lasts, reads), strict=True):
            begins, stops = starts[first], ends[last]
            base = int(begins[0])
            data = memoryview(self.read(base, int(stops.max()) - base))
            bounds = zip((begins - base).tolist(), (stops - base).tolist(), strict=True)
            text = b"\n".join([*(data[a:b] for a, b in bounds), b""])
            yield int(last[-1] - first[0]) + 1, text.replace(b"\r", b"\n")
