"""Decisions and scores in one table, for `evaluate --save-predictions`."""

from collections.abc import Mapping, Sequence

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.errors import UsageError
from mlimb_cli.formats import FOREIGN_SUFFIXES
from mlimb_cli.formats.files import format_of, write_dataset
from mlimb_cli.formats.predictions import Identifiers
from mlimb_cli.formats.streams import Outputs, split_name
from mlimb_cli.formats.writing import Writing

SCORE = "score:"  # Before a label's name.
OURS = "mlimb_"  # Before the name of a column of numbers, if the data has that name too.


def saved_format(path: str) -> str:
    format = format_of(path) or "csv"
    is_foreign = split_name(path)[1] in FOREIGN_SUFFIXES
    if is_foreign or format not in ("csv", "tsv", "jsonl", "parquet", "arff"):
        raise UsageError("--save-predictions writes .csv, .tsv, .jsonl, .parquet or .arff")
    return format


def save_predictions(
    path: str,
    ids: Sequence[Identifiers],
    numbers: Mapping[str, Array],
    labels: Sequence[str],
    decisions: Array,
    scores: Array,
    features: Sequence[str],
) -> None:
    """The ids, some columns of whole `numbers`, the labels' decisions, and then their scores."""
    taken = {*labels, *features, *(column.name for column in ids)}
    first = [Attribute(column.name, "string") for column in ids]
    first += [Attribute(OURS + name if name in taken else name, "integer") for name in numbers]
    attributes = (*first, *map(label_attribute, labels), *(Attribute(SCORE + n) for n in labels))
    schema = Schema("predictions", attributes, tuple(range(len(first), len(first) + len(labels))))
    x = np.column_stack([np.zeros((len(scores), len(ids))), *numbers.values(), scores])
    texts = {j: np.resize(np.array(own.texts, object), len(x)) for j, own in enumerate(ids)}
    data = Dataset(
        path, schema, Labels.from_cells(decisions.astype(np.int8)), MemorySource(x, texts)
    )
    with Outputs(whole=True) as outputs:
        write_dataset(data, path, Writing(saved_format(path), copy=False), outputs)
