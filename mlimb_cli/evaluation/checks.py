"""What `mlimb check` looks for: faults, and things that silently spoil experiments."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.hashing import fingerprints, rough_fingerprints
from mlimb_cli.core.matrices import (
    Array,
    dense,
    is_number,
    is_sparse,
    pick_columns,
)
from mlimb_cli.data.alignment import Alignment
from mlimb_cli.data.conventions import Precedent
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import group_keys, rows_in_groups, with_inferred_group
from mlimb_cli.data.interpolation import interpolated_share
from mlimb_cli.data.texts import with_text_keys
from mlimb_cli.errors import InputError, counted, listed, shown
from mlimb_cli.formats.arff.reader import ArffSource
from mlimb_cli.formats.files import read_dataset
from mlimb_cli.formats.layout import fractional_integers
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import display_name

_FEWEST_ROWS = 20  # Among fewer, coincidences are to be expected.


class Finding(NamedTuple):
    message: str
    line: int | None = None


class FileCheck(NamedTuple):
    file: str
    rows: int | None
    faults: list[Finding]
    warnings: list[Finding]


def _first_line(data: Dataset, rows: Array) -> int | None:
    lines = data.source.lines(rows[:1])
    return lines[0] if lines else None


def _label_warnings(data: Dataset) -> Iterator[Finding]:
    labels, names = data.labels, np.array(data.label_names, object)
    if not len(data):
        yield Finding("there are no rows")
        return
    if (unused := labels.counts == 0).any():
        yield Finding(
            f"labels with no positives cannot be learnt or scored: {listed(names[unused])}"
        )
    if (always := (labels.counts > 0) & (labels.negative_counts == 0)).any():
        yield Finding(
            f"labels with no negatives cannot be learnt or scored: {listed(names[always])}"
        )
    inverted = [
        a.name for i in data.schema.labels if (a := data.schema.attributes[i]).values == ("1", "0")
    ]
    if inverted:
        yield Finding(
            f"MEKA reads labels declared {{1,0}} inverted: {listed(inverted)}; run `mlimb convert`"
        )
    for child, parent in data.schema.ancestry():
        rows = np.flatnonzero(labels.having(child))
        if len(rows := rows[labels.at(rows, np.full(len(rows), parent)) == 0]):
            yield Finding(
                f"the hierarchy is violated in {counted(len(rows), 'row')}: {shown(names[child])} "
                f"is set without its parent {shown(names[parent])}, which Mulan refuses",
                _first_line(data, rows),
            )
    if data.provenance.oversampled:
        yield Finding("it was oversampled: train on it, but do not split it or test on it")


def _feature_warnings(data: Dataset) -> Iterator[Finding]:
    if fractional := fractional_integers(data):
        yield Finding(
            f"integer attributes hold fractions, which liac-arff cuts off: {listed(fractional)}; "
            "run `mlimb convert`"
        )
    stored = data.X.data if is_sparse(data.X) else data.X
    if not is_number(
        np.array([np.fmin.reduce(stored, None, initial=0), np.fmax.reduce(stored, None, initial=0)])
    ).all():
        yield Finding("some values are infinite or beyond 1e100, which models treat as missing")
    if not data.provenance.oversampled and (share := interpolated_share(data)):
        yield Finding(
            f"about {share:.0%} of its rows lie between two others, as SMOTE's do: train on it, "
            "but do not split it or test on it"
        )
    # Two columns that are each set in one row, or in all, agree by chance too easily.
    varies = (data.labels.counts > 1) & (data.labels.counts < len(data))
    if not (data.schema.usable and varies.any()):
        return
    head = dense(data.X[:_FEWEST_ROWS])
    binary = np.flatnonzero(((head == 0) | (head == 1)).all(axis=0))
    by_feature = pick_columns(data.X, binary).T
    hashes = fingerprints(by_feature.tocsr() if is_sparse(by_feature) else by_feature).tolist()
    feature = dict(zip(hashes, (data.schema.usable_attributes[j] for j in binary), strict=True))
    y = data.labels.sparse().T.tocsr()[varies]
    # A row's fingerprint is a sum over its cells, so that of its opposite is what is left of all.
    opposites = fingerprints(np.ones((1, len(data)))) - fingerprints(y)
    twins = [
        f"{shown(feature[key].name)} = {shown(name)}"
        for name, *keys in zip(
            np.array(data.label_names)[varies],
            fingerprints(y).tolist(),
            opposites.tolist(),
            strict=True,
        )
        for key in keys
        if key in feature
    ]
    if twins:
        more = f" and {len(twins) - 4:,} more" if len(twins) > 4 else ""
        yield Finding(
            f"features are identical to labels, or their opposites: {', '.join(twins[:4])}{more}; "
            "if one leaks the answer, pass --ignore NAME to models"
        )


def _differences(a: Dataset, b: Dataset) -> str | None:
    def declared(data: Dataset) -> dict[str, object]:
        labels = set(data.schema.label_names)
        typed = a.source.declared and b.source.declared
        return {
            x.name: (x.name in labels, typed and (x.kind.replace("integer", "numeric"), x.values))
            for x in data.schema.attributes
        }

    ours, theirs = declared(a), declared(b)
    if names := [name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name)]:
        return f"in {listed(names)}"
    return None if list(ours) == list(theirs) else "in the order of the attributes"


def _shared_rows(a: Dataset, b: Dataset) -> Iterator[Finding]:
    """About `b`, which was named after `a`."""
    if not a.schema.learnt_attributes:
        return
    try:
        alignment = Alignment(Precedent(a.schema.learnt_attributes), b)
        theirs = with_text_keys(alignment.matrix(), alignment.texts)
    except InputError:  # The headers differ, which has a warning of its own.
        return
    group = a.schema.group
    if group is not None and (rows := rows_in_groups(b, group, group_keys(a, group))):
        yield Finding(f"it shares the {shown(group)} of {counted(rows, 'row')} with {a.name}")
    ours = rough_fingerprints(a.comparable())
    shared = np.flatnonzero(np.isin(rough_fingerprints(theirs), ours))
    if len(shared):
        yield Finding(
            f"it shares {counted(len(shared), 'row')} with {a.name}, by their features; "
            "testing on rows that were trained on inflates scores",
            _first_line(b, shared),
        )


def check_files(
    paths: Iterable[str], reading: Reading, most_faults: int, liac: bool = True
) -> list[FileCheck]:
    reports, readable = [], []
    for path in paths:
        try:
            data = read_dataset(path, replace(reading, most_faults=most_faults))
        except InputError as error:
            faults = [
                Finding(
                    str(InputError(e.problem, e.remedy))
                    if e.file == display_name(path)
                    else str(e),
                    e.line,
                )
                for e in (error, *error.others)
            ]
            reports.append(FileCheck(display_name(path), None, faults, []))
            continue
        data = with_inferred_group(data)
        warnings = [*map(Finding, data.notes), *_label_warnings(data), *_feature_warnings(data)]
        if liac and isinstance(data.source, ArffSource):
            from mlimb_cli.formats.arff.second_opinion import liac_arff_differences

            warnings += [Finding(*found) for found in liac_arff_differences(data, data.source)]
        reports.append(FileCheck(data.name, len(data), [], warnings))
        readable.append((data, warnings))
    for data, warnings in readable[1:]:
        if where := _differences(readable[0][0], data):
            warnings.append(
                Finding(f"its header differs from that of {readable[0][0].name} {where}")
            )
    for (a, _), (b, warnings) in combinations(readable, 2):
        warnings.extend(_shared_rows(a, b))
    return reports
