"""The files of a split. Only parts that we wrote are ever replaced or removed."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import takewhile

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, OutputError
from mlimb_cli.formats import FORMATS
from mlimb_cli.formats.files import format_of, write_dataset
from mlimb_cli.formats.metadata.companion import hidden_marks_path, read_companion
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.metadata.mulan_xml import has_sibling, is_ours
from mlimb_cli.formats.streams import (
    STANDARD,
    Outputs,
    check_output,
    make_folder,
    open_input,
    split_name,
    text_lines,
)
from mlimb_cli.formats.writing import Writing

_PART = r"-(fold\d+-)?(train|validation|test)"


def _marks(path: str, format: str) -> Marks:
    if not FORMATS[format].marks:
        return read_companion(path)
    if format == "parquet":
        from mlimb_cli.formats.tables.parquet_reader import marks_of

        return marks_of(path)
    with open_input(path) as file, closing(text_lines(file)) as lines:
        texts = (line for _, _, line in lines)
        return Marks(line[1:] for line in takewhile(lambda line: line[0] in "%#", texts))


class PartFolder:
    """A folder in which the parts of one input file are, or will be."""

    def __init__(self, folder: str, source: str, format: str) -> None:
        stem, suffix, _ = split_name(source)
        self._folder, self._source, self._format = folder, source, format
        self._stem = "data" if source == STANDARD else os.path.basename(stem)
        fits = format_of(source) == format or (format, suffix) == ("fasttext", ".txt")
        self._suffix = suffix if fits else FORMATS[format].suffixes[0]
        if os.path.exists(folder) and not os.path.isdir(folder):
            raise OutputError("is not a folder", "Give a folder for the parts.", folder)

    def path(self, part: str) -> str:
        return os.path.join(self._folder, f"{self._stem}-{part}{self._suffix}")

    def _is_ours(self, path: str) -> bool:
        with suppress(InputError):
            parts = _marks(path, self._format).names("part") if os.path.isfile(path) else []
            # a-fold1-test may also be the test part of a-fold1.
            return list(map(self.path, parts)) == [path]
        return False

    def _earlier_parts(self) -> list[str]:
        pattern = re.escape(self._stem) + _PART + re.escape(self._suffix)
        names = [name for name in sorted(os.listdir(self._folder)) if re.fullmatch(pattern, name)]
        return list(filter(self._is_ours, (os.path.join(self._folder, name) for name in names)))

    def write(self, names: list[str], parts: Iterator[Dataset]) -> list[str]:
        """Write all parts or none, then remove stale ones. Gives notes for the user."""
        make_folder(self._folder)
        paths, earlier = list(map(self.path, names)), self._earlier_parts()
        for path in paths:
            check_output(path, [self._source])
            if os.path.lexists(path) and path not in earlier:
                raise OutputError(
                    "already exists, and `mlimb split` did not write it",
                    "Choose another folder, or move that file away.",
                    path,
                )
        notes: list[str] = []
        with Outputs() as outputs:
            for name, path in zip(names, paths, strict=True):
                notes += write_dataset(next(parts), path, Writing(self._format, part=name), outputs)
        for path in earlier:
            if path not in paths:
                os.unlink(path)
                with suppress(FileNotFoundError):
                    os.unlink(hidden_marks_path(path))
                for xml in (f"{path}.xml", f"{split_name(path)[0]}.xml"):
                    if (
                        os.path.isfile(xml)
                        and is_ours(xml)
                        and (xml == f"{path}.xml" or not has_sibling(path))
                    ):
                        os.unlink(xml)
                notes.append(f"removed {path}, a part of an earlier split")
        return list(dict.fromkeys(notes))
