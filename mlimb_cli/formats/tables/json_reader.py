"""A file of JSON records as a data set."""

from dataclasses import replace
from functools import partial

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.formats.metadata.companion import read_companion
from mlimb_cli.formats.metadata.declarations import matches
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_input
from mlimb_cli.formats.tables.indexed import indexed_or_whole
from mlimb_cli.formats.tables.json_cells import JsonFile
from mlimb_cli.formats.tables.large_json import LargeJson
from mlimb_cli.formats.tables.table import earlier_conventions, table_dataset


def read(path: str, reading: Reading) -> Dataset:
    marks = read_companion(path)
    patterns = reading.tags or earlier_conventions(reading, marks).tags
    named = reading.label_names if len(reading.label_names) == 1 else ()

    def holds_tags(name: str) -> bool:
        return name in named or matches(patterns, name)

    table = indexed_or_whole(
        path,
        open_input(path, reading.encoding),
        partial(LargeJson, holds_tags=holds_tags),
        partial(JsonFile, holds_tags=holds_tags),
    )
    return table_dataset(path, table, replace(reading, decimal=reading.decimal or "."), marks)
