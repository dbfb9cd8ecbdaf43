"""Which rows of an ARFF, LibSVM or fastText file a resampler added, and from which.

A row is named by a hash of its line, so the marks hold whatever is sorted or deleted.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from hashlib import blake2b
from itertools import compress

import numpy as np

from mlimb_cli.core.matrices import Array, factorize, spans
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.formats.metadata.marks import STALE, Marks, damaged, mark
from mlimb_cli.formats.streams import lines_in

_KEY_BYTES = 8
_PER_LINE = 1000
_FAMILIES_PER_LINE = 100

Chunks = Iterable[tuple[int, bytes]]  # Each with its number of rows.


def _keys(lines: Iterable[bytes]) -> Array:
    digests = bytearray()
    for line in lines:
        digests += blake2b(line.strip(), digest_size=_KEY_BYTES).digest()
    return np.frombuffer(digests, ">u8")


def _spelt(keys: Array) -> list[str]:
    return keys.astype(">u8").tobytes().hex(" ", _KEY_BYTES).split()


def marks_and_rows(
    data: Dataset, chunks_of: Callable[[Dataset], Chunks]
) -> tuple[Iterator[str], Chunks]:
    """The marks, and the rows that they name. `chunks_of` spells the rows of a data set."""
    plain = replace(data, provenance=Provenance())
    if data.edited is None:
        return _marks(data, lambda rows: _keys(lines_in(chunks_of(plain.take(rows))))), chunks_of(
            data
        )
    # Edited rows are slow to spell, so they are spelt once. Their features are in memory anyway.
    chunks = list(chunks_of(data))
    return _marks(data, lambda rows: _keys(compress(lines_in(chunks), np.bincount(rows)))), chunks


def _marks(data: Dataset, keys_for: Callable[[Array], Array]) -> Iterator[str]:
    provenance = data.provenance
    if provenance.stale:
        yield STALE
    if provenance.added is None:
        return
    copies, originals = provenance.copies
    is_synthetic = provenance.added.copy()
    is_synthetic[copies] = False
    synthetic = np.flatnonzero(is_synthetic)
    parents = provenance.parents_by_row()
    # A plain copy has its original's line, which spares most of the reading.
    twins = originals if data.edited is None else np.where(data.edited[copies], copies, originals)
    if data.edited is not None:
        twins = np.where(data.edited[originals], copies, twins)
    ancestors = np.array([p for own in parents.values() for p in own], originals.dtype)
    rows = factorize(np.concatenate([originals, twins, synthetic, ancestors]))[0]
    found = keys_for(rows)

    def keys_of(some: Array) -> list[str]:
        return _spelt(found[np.searchsorted(rows, some)])

    for span in spans(len(copies), 1, _PER_LINE):
        record = {"rows": keys_of(twins[span])}
        if (twins[span] != originals[span]).any():
            record["of"] = keys_of(originals[span])
        yield mark("copy-rows", record)
    for span in spans(len(synthetic), 1, _FAMILIES_PER_LINE):
        families = (np.array([row, *parents.get(row, ())]) for row in synthetic[span].tolist())
        yield mark("synthetic-rows", [keys_of(family) for family in families])


def read_row_marks(marks: Marks, lines: Iterable[bytes]) -> Provenance:
    """`lines` are those of the file's rows."""
    keys = _spelt(_keys(lines))
    unclaimed: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        unclaimed.setdefault(key, []).append(row)
    first = {key: rows[0] for key, rows in unclaimed.items()}

    # Added rows were written last, so of equal rows the last are taken for them.
    added, copies, parents, recognised = np.zeros(len(keys), bool), [], {}, False
    try:
        pairs = [
            pair
            for record in marks.records("copy-rows", dict)
            for pair in zip(record["rows"], record.get("of", record["rows"]), strict=True)
        ]
        for key, original in pairs:  # A copy stands in for an original that is gone.
            if key in first:
                first.setdefault(original, first[key])
        for key, original in pairs:  # And an original for a copy that others were made from.
            if original in first:
                first.setdefault(key, first[original])
        for key, original in pairs[::-1]:
            recognised |= original in first
            rows = unclaimed.get(key)
            if rows and rows[-1] != first[original]:
                copies.append((rows.pop(), first[original]))
        for record in marks.records("synthetic-rows", list)[::-1]:
            for key, *ancestors in record[::-1]:
                recognised |= any(own in first for own in (key, *ancestors))
                sources = [first[own] for own in ancestors if own in first]
                if (rows := unclaimed.get(key)) and rows[-1] not in sources:
                    parents[rows.pop()] = sources
    except (KeyError, TypeError, ValueError):
        raise damaged("copy-rows") from None
    if not recognised:  # Another tool spelt every row anew.
        return Provenance(marks.steps(), stale=True)
    parents |= {copy: parents[original] for copy, original in copies if original in parents}
    added[[copy for copy, _ in copies]] = added[list(parents)] = True
    links = [(child, parent) for child, own in parents.items() for parent in own]
    return Provenance.from_pairs(marks.steps(), added, sorted(copies), links)
