"""The data sets of a study, each with its folds: by cross-validation, or a fixed split."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.hashing import fingerprints, rough_fingerprints
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import with_inferred_group
from mlimb_cli.data.interpolation import with_interpolation_found
from mlimb_cli.data.joining import appended
from mlimb_cli.data.repeats import repeats_are_chance
from mlimb_cli.data.screening import unused_strings
from mlimb_cli.errors import InputError, counted
from mlimb_cli.evaluation.engine import Fold, folds_of
from mlimb_cli.evaluation.folds import Divider, Splitting
from mlimb_cli.formats.streams import split_name
from mlimb_cli.training.familiarity import TrainingRows

_PART = re.compile(r"(.+)[-_.](train|test)(-sparse)?", re.IGNORECASE)
_SAME_DATA = 0.5  # Sets that share more of the smaller one's rows are one case.


class Case(NamedTuple):
    data: Dataset
    folds: list[Fold]
    protocol: str  # In words.
    notes: list[str]
    is_fixed: bool = False


def cross_validated(data: Dataset, splitting: Splitting) -> Case:
    divider = Divider(data.in_memory(), splitting, "mlimb compare ORIGINAL --method {method}+dmbrc")
    return Case(
        divider.data,
        folds_of(divider),
        str(divider),
        [*unused_strings(divider.data), *divider.notes],
    )


def with_fixed_split(name: str, train: Dataset, test: Dataset, splitting: Splitting) -> Case:
    """Each repeat trains with another seed. The training part may have been resampled."""
    if test.provenance.oversampled:
        raise InputError("was oversampled", "Test on rows that are like new ones.", test.name)
    prepared = with_inferred_group(with_interpolation_found(train.in_memory()))
    data, notes = appended(prepared, test)
    notes = [*unused_strings(prepared), *prepared.notes[len(train.notes) :], *notes]
    rows = np.arange(len(train), len(data))

    memory = TrainingRows.of(prepared)
    tally = memory.tally(data.take(rows).comparable(), count_seen=True)
    overlap = f"{tally.seen:,} of its {counted(len(rows), 'test row')} equal training rows"
    if memory.spoil(tally):
        raise InputError(f"{overlap}, which inflates every score", "Split it again.", name)
    if memory.are_notable(tally):
        notes.append(overlap)
    if related := memory.rows_in_known_groups(test):
        notes.append(f"{counted(related, 'test row')} are of groups that training rows are of too")

    seeds = np.random.default_rng(splitting.seed).integers(1 << 31, size=splitting.repeats)
    folds = [Fold(repeat, 0, rows, seed) for repeat, seed in enumerate(seeds.tolist())]
    return Case(replace(data, name=name), folds, "a fixed split", notes, is_fixed=True)


def paired(paths: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """By the name of their data set: each file alone, or NAME-train with NAME-test.

    Examples
    --------
    >>> paired(["a-test.arff", "b-train.arff", "a-train.arff"])
    {'a': ('a-train.arff', 'a-test.arff'), 'b-train.arff': ('b-train.arff',)}
    """
    keys, parts = {}, dict[tuple[str, str], dict[str, str]]()
    for path in paths:
        stem, suffix, _ = split_name(os.path.normpath(path))
        if match := _PART.fullmatch(stem):
            keys[path] = match[1] + (match[3] or ""), suffix
            parts.setdefault(keys[path], {}).setdefault(match[2].lower(), path)
    found: dict[str, tuple[str, ...]] = {}
    for path in paths:
        own = parts.get(keys.get(path, ("", "")), {})
        if len(own) == 2 and path in own.values():
            pair, name = (own["train"], own["test"]), keys[path][0]
            found[name if found.get(name, pair) == pair and name not in paths else pair[0]] = pair
        else:
            found[path] = (path,)
    return found


def _row_keys(data: Dataset) -> Array:
    """By features and the number of labels, which no renaming or reordering of labels changes."""
    counts = np.bitwise_count(data.labels.positive).sum(axis=1, keepdims=True)
    return np.unique(3 * rough_fingerprints(data.comparable()) + fingerprints(counts))


def independent_cases(datasets: Sequence[Dataset]) -> dict[str, str]:
    """For each data set, the first one that is much the same rows, which may be itself."""
    keys = [_row_keys(data) for data in datasets] if len(datasets) > 1 else []
    first: dict[str, str] = {}
    for number, data in enumerate(datasets):
        first[data.name] = data.name
        for other in range(number):
            shared = len(np.intersect1d(keys[number], keys[other], assume_unique=True))
            if shared <= _SAME_DATA * min(len(keys[number]), len(keys[other])):
                continue
            is_copy = len(data) == len(datasets[other]) and np.array_equal(
                data.labels.counts, datasets[other].labels.counts
            )
            if is_copy or not repeats_are_chance(data.census().sample, len(data)):
                first[data.name] = first[datasets[other].name]
                break
    return first
