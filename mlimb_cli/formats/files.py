"""Read and write a data set in whichever format a name implies."""

import os
from dataclasses import replace
from importlib import import_module

from mlimb_cli.core import progress
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, MlimbError, UsageError
from mlimb_cli.formats import FOREIGN_SUFFIXES, FORMATS
from mlimb_cli.formats.metadata.mulan_xml import refused_by_mulan, write_xml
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
    name = reading.input_format or format_of(path) or ("parquet" if os.path.isdir(path) else "arff")
    reader = import_module(f"mlimb_cli.formats.{FORMATS[name].reader}")
    try:
        data = reader.read(path, replace(reading, input_format=name))
        if reading.for_learning and not (reading.labels_only or reading.like):
            from mlimb_cli.data.identifiers import without_identifiers
            from mlimb_cli.data.prose import with_prose_found

            data = without_identifiers(with_prose_found(data))
    except InputError as error:
        raise error.at(display_name(path)) from None
    return data


def write_dataset(data: Dataset, path: str, writing: Writing, outputs: Outputs) -> list[str]:
    """Write the data, and the XML beside it if it needs one. Says what was lost on the way."""
    _refuse_foreign(path, UsageError)
    known = FORMATS[writing.format]
    writer = import_module(f"mlimb_cli.formats.{known.writer}")
    lost = [f"{writing.format.upper()} cannot hold {what}" for what in writer.losses(data, writing)]
    if not writing.keeps_layout(data):
        lost += data.source.simplifications()
    if writing.format == "arff" and data.schema.mulan:
        write_xml(data.schema, path, outputs)
        lost += refused_by_mulan(data.schema)
    title = f"Writing {os.path.basename(path)}"
    with outputs.open(path) as file, progress.stage(title, len(data)) as advance:
        for rows, chunk in writer.chunks(data, writing):
            file.write(chunk)
            advance(rows)
    if not known.marks and is_file_output(path):
        from mlimb_cli.formats.metadata.companion import write_companion

        write_companion(data.schema, path, writer.marks(data, writing), outputs)
        outputs.publish_last(path)
    return lost
