"""The one file beside a plain table: Mulan's label XML, with our marks as processing instructions.

It is STEM.xml, or NAME.csv.xml where another data file has a claim to that name.
"""

import os
import zlib
from contextlib import suppress

from mlimb_cli.data.schema import Schema
from mlimb_cli.errors import OutputError
from mlimb_cli.formats.metadata import mulan_xml
from mlimb_cli.formats.metadata.marks import Marks, mark
from mlimb_cli.formats.streams import STANDARD, Outputs, split_name

_END_BYTES = 1 << 16
# These marks describe the very rows that were written, and the others any file of those columns.
_ABOUT_THE_ROWS = ("part", "resampled")


def hidden_marks_path(path: str) -> str:
    """Where format 1 kept a CSV file's marks."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.marks")


def _checksum(path: str) -> str:
    with open(path, "rb") as file:
        head = file.read(_END_BYTES)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _END_BYTES))
        return mark("file", [size, zlib.crc32(head + file.read())])


def _suffix(path: str) -> str:
    return mark("suffix", [split_name(path)[1]])


def _may_take_the_stem(path: str) -> bool:
    shared = split_name(path)[0] + ".xml"
    if not os.path.exists(shared):
        return not mulan_xml.has_sibling(path)
    if _suffix(path) in mulan_xml.instructions(shared):
        return True
    return mulan_xml.is_ours(shared) and not mulan_xml.has_sibling(path)


def write_companion(schema: Schema, path: str, marks: list[str], outputs: Outputs) -> None:
    """For a data file that is already among the `outputs`."""
    stem, suffix, _ = split_name(path)
    target = f"{stem}{suffix}.xml"
    if not os.path.exists(target) and _may_take_the_stem(path):
        target = f"{stem}.xml"
    if os.path.abspath(target) == os.path.abspath(path):
        raise OutputError("is the name of the label file", "End the name in .csv.", path)
    if os.path.exists(target) and not mulan_xml.is_ours(target):
        raise OutputError("already exists", "Choose another output name, or move it away.", target)
    lines = [_suffix(path), _checksum(outputs.written_so_far(path)), *marks]
    with outputs.open(target) as file:
        file.write(mulan_xml.render(schema, lines))


def read_companion(path: str) -> Marks:
    if path == STANDARD or not os.path.isfile(path):
        return Marks()
    xml = mulan_xml.find_xml(path)
    lines = mulan_xml.instructions(xml) if xml else []
    if _suffix(path) in lines:
        marks = Marks(lines)
        return marks if _checksum(path) in lines else marks.without(_ABOUT_THE_ROWS)
    with suppress(OSError, UnicodeError), open(hidden_marks_path(path), encoding="ascii") as file:
        if file.readline(100).rstrip() == _checksum(path):
            return Marks(file.read().splitlines())
    return Marks()
