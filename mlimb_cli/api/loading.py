"""Load and save data sets, without importing scikit-learn."""

import os
from dataclasses import fields, replace
from typing import Any

import numpy as np

from mlimb_cli.api import recall
from mlimb_cli.core.matrices import stack
from mlimb_cli.data.alignment import Alignment, known_labels_first
from mlimb_cli.data.conventions import Conventions, Precedent
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Schema, label_attribute
from mlimb_cli.errors import UsageError
from mlimb_cli.features.encoder import with_embedding
from mlimb_cli.formats import FORMATS
from mlimb_cli.formats.files import format_of, read_dataset, write_dataset
from mlimb_cli.formats.metadata.declarations import NoLabels
from mlimb_cli.formats.reading import Reading, delimiter_named
from mlimb_cli.formats.streams import Outputs, is_text_encoding
from mlimb_cli.formats.writing import Writing

__all__ = ["load", "save"]


def load(path: str | os.PathLike[str], *, like: Any = None, **options: Any) -> Dataset:
    """Read a file of any format. Features are parsed when `X` is first used.

    Parameters
    ----------
    path : The file. Its suffix decides the format.
    like : A Dataset or a model, whose way of reading, features and category codes to take. Give it
        for a test file whose `X` is to be used as an array. The file may then lack labels.
    **options : The input options of the commands, with `_` for `-`: `labels=6`,
        `label_names=["tag_*"]`, `tags="topics"` and so on. See `mlimb train --help`. With
        `unlabelled=True`, the file need not have labels.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("plants.csv").write_text("size,pests\\n1.5,rust\\n2.5,rust|scab\\n")
    >>> data = load("plants.csv", tags="pests")
    >>> data.label_names, data.Y.tolist()
    (['rust', 'scab'], [[1, 0], [1, 1]])
    """
    options = {{"label_name": "label_names"}.get(name, name): v for name, v in options.items()}
    options = {name: value for name, value in options.items() if value is not None}
    for name, value in options.items():
        if name not in {field.name for field in fields(Reading)}:
            raise UsageError(f"there is no option {name!r}", "See help(load).")
        if getattr(Reading, name) == ():
            options[name] = tuple(map(str, [value] if np.isscalar(value) else value))
        elif isinstance(value, os.PathLike):
            options[name] = os.fspath(value)
    if "delimiter" in options:
        options["delimiter"] = delimiter_named(str(options["delimiter"]))
        if options["delimiter"] is None:
            raise UsageError("delimiter must be one ASCII character, or the word tab")
    reading = Reading(**options)
    _check_choices(reading)
    if like is None:
        data = read_dataset(os.fspath(path), reading)
        if reading.embed:
            data = with_embedding(data, reading.embed)
    else:
        data = _load_like(os.fspath(path), reading, _precedent(like))
    recall.remember(data)
    return data


def _check_choices(reading: Reading) -> None:
    """What click checks for the commands."""
    given = Conventions(
        tag_separator=reading.tag_separator,
        blank_label=reading.blank_label,
        decimal=reading.decimal,
        dates=reading.dates,
    )
    if not given.sound or reading.input_format not in (None, *FORMATS):
        raise UsageError(
            "an option has a value that it does not take", "See `mlimb measure --help`."
        )
    if not is_text_encoding(reading.encoding):
        raise UsageError(f"{reading.encoding!r} is no text encoding that Python knows")


def _precedent(like: Any) -> Precedent:
    if not hasattr(model := getattr(like, "model_", like), "precedent"):
        raise UsageError("like must be a Dataset, a fitted classifier or the result of load_model")
    return model.precedent


def _load_like(path: str, reading: Reading, earlier: Precedent) -> Dataset:
    """With the earlier features and labels, in their order and coding, and then any new labels."""
    reading = replace(reading, like=earlier)
    try:
        data = read_dataset(path, reading)
    except NoLabels:
        data = read_dataset(path, replace(reading, unlabelled=True))
        if data.labels.width and not reading.unlabelled:  # It has some of them.
            raise
    alignment = Alignment(earlier, data)
    x = alignment.matrix()
    names, y = list(earlier.labels), Labels.unknown_everywhere(len(data), len(earlier.labels))
    if data.labels.width and not reading.unlabelled:
        names, y = known_labels_first(data, earlier.labels, earlier.conventions.exact_text, True)

    # The file's other columns, such as its ids, follow as ignored ones.
    theirs, used = data.schema.feature_attributes, {a.name for a in earlier.features}
    others = [j for j in alignment.unused_columns if theirs[j].name not in used]
    texts = {
        len(used) + i: data.text(j) for i, j in enumerate(others) if theirs[j].kind == "string"
    }
    texts |= dict(enumerate(alignment.texts, x.shape[1]))
    x = stack([x, np.zeros((len(data), len(alignment.texts)))], axis=1) if alignment.texts else x
    source = MemorySource(stack([x, data.all_features[:, others]], axis=1) if others else x, texts)
    if data.source.format == "libsvm":  # Without names, its labels are just those that it mentions.
        source.format, source.declared = "libsvm", data.source.declared
    features = (*earlier.features, *(theirs[j] for j in others))
    schema = Schema(
        data.schema.relation,
        (*features, *map(label_attribute, names)),
        tuple(range(len(features), len(features) + len(names))),
        ignored=frozenset(theirs[j].name for j in others),
        texts=frozenset(a.name for a in earlier.features if a.kind == "string"),
        group=data.schema.group,
    )
    notes = (*data.notes, *alignment.notes)
    return replace(data, schema=schema, labels=y, source=source, notes=notes)


def save(
    data: Dataset,
    path: str | os.PathLike[str],
    *,
    to: str | None = None,
    sparse: bool | None = None,
) -> list[str]:
    """Write a data set as `mlimb convert` does. Returns what the format could not hold.

    Parameters
    ----------
    data : What to write.
    path : Its suffix decides the format.
    to : The ARFF dialect, "mulan" or "meka". By default, that of the data's source.
    sparse : Whether ARFF rows are sparse. By default, as the features are stored.

    Examples
    --------
    >>> from mlimb_cli import as_dataset
    >>> save(as_dataset([[0.5], [1.5]], [[1, 0], [0, 1]]), "tiny.arff", to="meka")
    []
    >>> load("tiny.arff")
    <Dataset 'tiny.arff': 2 rows, 1 features, 2 labels>
    """
    from mlimb_cli.formats.layout import converted

    if to not in (None, "mulan", "meka"):
        raise UsageError(f"to must be 'mulan' or 'meka', not {to!r}")
    path = os.fspath(path)
    writing = Writing(format_of(path) or "arff", sparse, copy=False)
    with Outputs() as outputs:
        return write_dataset(converted(data, to), path, writing, outputs)
