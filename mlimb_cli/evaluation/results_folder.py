"""The finished tasks of a study, one small JSON file each, so that a killed study resumes.

Stored results must open in every later release: add keys freely, but never change the meaning of
one. Each file says what it is the result of, so it can be read without mlimb.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mlimb_cli._version import __version__
from mlimb_cli.core.hashing import digest
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import groups_of
from mlimb_cli.evaluation.engine import Fold, Run
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.formats.streams import make_folder, open_output
from mlimb_cli.recipes.steps import Recipe
from mlimb_cli.training.scale import has_many_labels

VERSION = 1


def content_key(data: Dataset) -> str:
    """A name for everything in a data set that can change a result."""
    schema, provenance = data.schema, data.provenance
    optional = (
        data.weights,
        provenance.added,
        provenance.copies,
        provenance.parents,
        groups_of(data),
    )
    return digest(
        repr((schema.usable_attributes, schema.ancestry())),
        data.usable_features(),
        data.labels.sparse() if has_many_labels(data) else data.Y,
        *(
            [data.labels.unknown]
            if has_many_labels(data) and data.labels.unknown is not None
            else []
        ),
        *("" if part is None else part for part in optional),
        *(repr((name, column.tolist())) for name, column in data.texts.items()),
        *([data.embedding.encoder.checksum] if data.embedding else []),
    )


def task_key(content: str, recipe: Recipe, fold: Fold, empty_labels: str) -> str:
    settings = recipe.settings() + ([] if empty_labels == "skip" else [empty_labels])
    return digest(repr((__version__, content, settings, fold.seed)), fold.test)


class ResultsFolder:
    """With no folder, it stores nothing."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder and os.path.join(folder, "tasks")
        if folder:
            make_folder(folder)  # So that a fault names what the user typed.
            make_folder(os.path.join(folder, "tasks"))

    def get(self, key: str, needed: Iterable[str] = ()) -> Run | None:
        """A finished task, unless its file is damaged or is older than a `needed` metric."""
        if self._folder:
            with suppress(OSError, ValueError, LookupError, TypeError):
                with open(os.path.join(self._folder, f"{key}.json"), "rb") as file:
                    record = json.load(file)
                stored = dict.fromkeys(METRICS.keys() - set(needed)) | record["metrics"]
                metrics = {k: float("nan" if stored[k] is None else stored[k]) for k in METRICS}
                return Run(key, metrics, float(record["seconds"]), chosen=record.get("chosen"))
        return None

    def put(
        self, key: str, metrics: dict[str, float], seconds: float, about: dict[str, Any]
    ) -> None:
        if self._folder:
            defined = {name: None if value != value else value for name, value in metrics.items()}
            record = {
                "version": VERSION,
                "mlimb": __version__,
                **about,
                "metrics": defined,
                "seconds": seconds,
            }
            with open_output(os.path.join(self._folder, f"{key}.json")) as file:
                file.write(json.dumps(record).encode() + b"\n")
