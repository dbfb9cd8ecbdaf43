"""Clus's hierarchical ARFF, in which one attribute holds a row's classes as `a/b@c`.

Its declaration lists either the paths of a tree or, for a graph, each `parent/child`. A row has
the classes that it names and all above them.
"""

from dataclasses import replace
from typing import BinaryIO

import numpy as np

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import pick_columns
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Schema, label_attribute
from mlimb_cli.errors import InputError, listed, shown
from mlimb_cli.formats.arff.header import Header
from mlimb_cli.formats.arff.reader import ArffSource
from mlimb_cli.formats.metadata.declarations import with_roles
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.reading import Reading

_ROOT = "root"
_NO_CLASS = ("", "none", _ROOT)

Parents = dict[str, list[str]]  # Of each class.


def _tree(paths: list[str]) -> Parents:
    parents: Parents = {}
    for steps in (path.split("/") for path in paths):
        if len(steps) > limits.XML_DEPTH:
            raise InputError(f"the classes are over {limits.XML_DEPTH} deep", "Flatten them.")
        for depth in range(1, len(steps) + 1):
            parents["/".join(steps[:depth])] = ["/".join(steps[: depth - 1])] if depth > 1 else []
    return parents


def _graph(edges: list[str]) -> Parents:
    parents: Parents = {}
    for parent, child in (edge.split("/") for edge in edges):
        parents.setdefault(parent, [])
        parents.setdefault(child, []).extend([] if parent == _ROOT else [parent])
    parents.pop(_ROOT, None)
    return parents


def _parents(declared: list[str], used: set[str]) -> Parents:
    are_edges = declared and all(item.count("/") == 1 for item in declared)
    if are_edges and not any("/" in name for name in used):
        return _graph(declared)
    return _tree(declared or sorted(used))


def _lineages(parents: Parents) -> dict[str, set[str]]:
    """Each class, with all above it."""
    from graphlib import CycleError, TopologicalSorter

    lineages: dict[str, set[str]] = {}
    depths: dict[str, int] = {}
    try:
        for name in TopologicalSorter(parents).static_order():
            depths[name] = 1 + max(map(depths.__getitem__, parents[name]), default=0)
            if depths[name] > limits.XML_DEPTH:
                raise InputError(f"the classes are over {limits.XML_DEPTH} deep", "Flatten them.")
            lineages[name] = {name}.union(*(lineages[parent] for parent in parents[name]))
    except CycleError as error:
        raise InputError(
            f"the classes form a cycle: {listed(error.args[1])}", "Break it."
        ) from None
    return lineages


def _labels(
    cells: list[str | None], declared: list[str], source: ArffSource
) -> tuple[Parents, Labels]:
    named = [[n for n in (cell or "").split("@") if n not in _NO_CLASS] for cell in cells]
    parents = _parents(declared, {name for own in named for name in own})
    limits.check_attributes(len(parents))
    limits.check_label_cells(len(cells), len(parents))
    lineages, place = _lineages(parents), {name: j for j, name in enumerate(parents)}
    rows, columns = [], []
    for row, own in enumerate(named):
        if undeclared := [name for name in own if name not in parents]:
            raise InputError(
                f"the class {shown(undeclared[0])} is not in the hierarchy",
                "Correct it, or declare it.",
                line=source.lines(np.array([row]))[0],
            )
        found = [place[name] for name in set[str]().union(*map(lineages.__getitem__, own))]
        rows += [row] * len(found)
        columns += found
    positive = Labels.from_pairs(
        np.array(rows, int), np.array(columns, int), (len(cells), len(parents))
    )
    unknown = np.array([cell is None for cell in cells], bool)
    return parents, Labels.with_unknown_rows(positive.positive, unknown, len(parents))


def read_hierarchical(file: BinaryIO, name: str, header: Header, reading: Reading) -> Dataset:
    """The rows are held in memory, and written back as ordinary ARFF with a label each."""
    (column, declared), *others = header.hierarchies.items()
    if others:
        raise InputError("has several hierarchical attributes", "Keep one.")
    if reading.names_labels:
        raise InputError(
            "its hierarchical attribute gives the labels", "Leave out the label options."
        )
    source = ArffSource(file, name, Schema("", tuple(header.attributes), ()), header.end)
    _, weights = source.scan_labels()
    parents, labels = _labels(source.text(column).tolist(), declared, source)
    if not parents and not reading.unlabelled:
        raise InputError("neither declares nor uses any class", "List them after `hierarchical`.")

    kept = [j for j in range(len(header.attributes)) if j != column]
    features = [header.attributes[j] for j in kept]
    if clash := [attribute.name for attribute in features if attribute.name in parents]:
        raise InputError(f"classes and attributes share names: {listed(clash)}", "Rename them.")
    texts = {at: source.text(j) for at, j in enumerate(kept) if j in source.schema.strings}
    schema = Schema(
        header.relation,
        (*features, *map(label_attribute, parents)),
        tuple(range(len(kept), len(kept) + len(parents))),
        hierarchy={child: own[0] for child, own in parents.items() if own},
        comments=tuple(Marks(header.comments).comments),
    )
    memory = MemorySource(pick_columns(source.matrix, kept), texts)
    data = Dataset(name, with_roles(schema, reading, Marks()), labels, memory, weights)
    if any(len(own) > 1 for own in parents.values()):
        note = "rows have all of a class's parents, but predictions and files keep only its first"
        return replace(data, notes=(note,))
    return data
