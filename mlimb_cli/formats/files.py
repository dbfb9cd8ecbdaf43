"""Read and write a data set in whichever format a name implies."""

import os
from dataclasses import replace
from importlib import import_module

from mlimb_cli.core import progress
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, MlimbError, UsageError
from mlimb_cli.formats import FOREIGN_SUFFIXES, FORMATS
from mlimb_cli.formats.metadata.marks import row_marks, summary_marks
from mlimb_cli.formats.metadata.mulan_xml import write_xml
from mlimb_cli.formats.metadata.sidecar import write_sidecar
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import Outputs, display_name, is_file_output, split_name
from mlimb_cli.formats.writing import Writing


def format_of(path: str) -> str | None:
    suffix = split_name(path)[1]
    return next((name for name, known in FORMATS.items() if suffix in known.suffixes), None)


def _refuse_foreign(path: str, kind: type[MlimbError]) -> None:
    if (suffix := split_name(path)[1]) in FOREIGN_SUFFIXES:
        raise kind(
            f"{suffix} files are not supported", "Use .arff, .csv, .tsv, .parquet or .libsvm.", path
        )


def read_dataset(path: str, reading: Reading) -> Dataset:
    if not reading.input_format:
        _refuse_foreign(path, InputError)
    name = reading.input_format or format_of(path) or "arff"
    reader = import_module(f"mlimb_cli.formats.{FORMATS[name].reader}")
    try:
        return reader.read(path, replace(reading, input_format=name))
    except InputError as error:
        raise error.at(display_name(path)) from None


def write_dataset(data: Dataset, path: str, writing: Writing, outputs: Outputs) -> list[str]:
    """Write the data, after its label XML if it needs one. Says what the format cannot hold."""
    _refuse_foreign(path, UsageError)
    known = FORMATS[writing.format]
    writer = import_module(f"mlimb_cli.formats.{known.writer}")
    lost: list[str] = writer.losses(data)
    if _needs_xml(data, writing):
        write_xml(data.schema, path, outputs)
    title = f"Writing {os.path.basename(path)}"
    with outputs.open(path) as file, progress.stage(title, len(data)) as advance:
        for rows, chunk in writer.chunks(data, writing):
            file.write(chunk)
            advance(rows)
    if not known.marks and is_file_output(path):
        marks = [*summary_marks(data, writing.part, labels=False), *row_marks(data)]
        write_sidecar(path, marks, outputs)
    return [f"{writing.format.upper()} cannot hold {what}" for what in lost]


def _needs_xml(data: Dataset, writing: Writing) -> bool:
    if writing.format == "arff":
        return data.schema.mulan
    # Copied rows keep their column of tags, which no XML can describe.
    keeps_tags = data.source.tagged and writing.copies(data)
    return not FORMATS[writing.format].marks and not keeps_tags
