"""Read and write a data set in whichever format a name implies."""

import os
import re
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from mlimb_cli.core import progress
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, MlimbError, UsageError, reading_of
from mlimb_cli.formats import FASTTEXT_LABEL, FOREIGN_SUFFIXES, FORMATS
from mlimb_cli.formats.metadata.mulan_xml import refused_by_mulan, write_xml
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import Outputs, display_name, is_file_output, open_input, split_name
from mlimb_cli.formats.writing import Writing

_HEAD_BYTES = 1 << 16


def format_of(path: str) -> str | None:
    suffix = split_name(path)[1]
    return next((name for name, known in FORMATS.items() if suffix in known.suffixes), None)


def _unsupported(path: str, kind: type[MlimbError], what: str = "supported") -> MlimbError:
    remedy = "Use .arff, .csv, .tsv, .jsonl, .parquet, .libsvm or .ft."
    return kind(f"{split_name(path)[1]} files are not {what}", remedy, path)


def _module(name: str) -> ModuleType:
    return import_module(f"mlimb_cli.formats.{name}")


def _is_fasttext(head: bytes, path: str, reading: Reading) -> bool:
    """By a label in its first lines; or, for a model of one text, plain lines in a .txt file."""
    lines = [
        line.strip() for line in head.decode("utf-8-sig", "replace").splitlines() if line.strip()
    ]
    if any(line.lower().startswith(("@relation", "@attribute")) for line in lines):
        return False
    if any(FASTTEXT_LABEL in line and not line.startswith("%") for line in lines):
        return True
    features = reading.like.features if reading.like and reading.unlabelled else ()
    if [attribute.kind for attribute in features] != ["string"] or split_name(path)[1] != ".txt":
        return False
    titles = re.split(r"[,;|\t]", lines[0].replace('"', "").casefold()) if lines else []
    return features[0].name.casefold() not in titles and not head.lstrip().startswith(b'{"')


def _read(path: str, reading: Reading) -> Dataset:
    name = reading.input_format or format_of(path) or ("parquet" if os.path.isdir(path) else None)
    if reading.sheet is not None and name != "xlsx":
        raise UsageError("--sheet applies only to workbooks")
    if name is not None:
        return _module(FORMATS[name].reader).read(path, replace(reading, input_format=name))
    if split_name(path)[1] in FOREIGN_SUFFIXES:
        raise _unsupported(path, InputError)
    file = open_input(path, reading.encoding)  # Once, since it may be a pipe.
    name = "fasttext" if _is_fasttext(file.read(_HEAD_BYTES), path, reading) else "arff"
    return _module(FORMATS[name].reader).read_file(file, path, replace(reading, input_format=name))


def read_dataset(path: str, reading: Reading) -> Dataset:
    with reading_of(display_name(path)):
        data = _read(path, reading)
        if reading.for_learning and not (reading.labels_only or reading.like):
            from mlimb_cli.data.screening import screened

            data = screened(data)
    return data


def write_dataset(data: Dataset, path: str, writing: Writing, outputs: Outputs) -> list[str]:
    """Write the data, and the XML beside it if it needs one. Says what was lost on the way."""
    known = FORMATS[writing.format]
    if known.writer is None or split_name(path)[1] in FOREIGN_SUFFIXES:
        raise _unsupported(path, UsageError, "written" if known.writer is None else "supported")
    writer = _module(known.writer)
    lost = [f"{writing.format.upper()} cannot hold {what}" for what in writer.losses(data)]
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
