"""Names for content. Model files hold fingerprints, so their formula must never change."""

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, is_sparse, row_width, spans

_DROPPED_BITS = 16  # Of 53. Other tools change the last digits of a number when they rewrite it.


GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def scrambled(bits: Array) -> Array:
    """SplitMix64's last step (Steele, Lea and Flood 2014), on unsigned 64-bit numbers."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _salts(count: int) -> Array:
    """An odd number for each column."""
    return scrambled(np.arange(1, count + 1, dtype=np.uint64) * GOLDEN) | 1


def _mixed(values: Array, salts: Array) -> Array:
    """Every step maps 0 to 0, so a cell that a sparse row omits counts as a zero does."""
    values = np.add(values, 0.0, dtype=np.float64)  # A copy, in which -0.0 is 0.0.
    values[np.isnan(values)] = np.nan
    bits = values.view(np.uint64)
    bits += 1 << (_DROPPED_BITS - 1)
    bits >>= _DROPPED_BITS
    for shift in (24, 29):
        bits ^= bits >> shift
        bits *= salts
    bits ^= bits >> 32
    return bits


def fingerprints(x: Matrix) -> Array:
    """64 bits for each row that depend on its values alone, to about ten digits.

    Examples
    --------
    >>> keys = fingerprints(np.array([[0.3, 0], [0.1 + 0.2, 0], [0, 0.3]]))
    >>> (keys == keys[0]).tolist()
    [True, True, False]
    """
    salts, keys = _salts(x.shape[1]), np.zeros(x.shape[0], np.uint64)
    for span in spans(x.shape[0], row_width(x), 1 << 16):
        if is_sparse(x):
            bounds = x.indptr[span.start : span.stop + 1]
            cells = slice(bounds[0], bounds[-1])
            running = np.cumsum(_mixed(x.data[cells], salts[x.indices[cells]]))
            keys[span] = np.diff(np.append(np.uint64(0), running)[bounds - bounds[0]])
        else:
            keys[span] = _mixed(x[span], salts).sum(axis=1)
    return keys.view(np.int64)


def rough_fingerprints(x: Matrix) -> Array:
    """The same in single precision, to which features are often cast."""
    with np.errstate(over="ignore"):
        return fingerprints(x.astype(np.float32))


def digest(*parts: Matrix | str) -> str:
    """One name for some texts and matrices together."""
    import hashlib

    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            state.update(repr(part).encode())
            continue
        state.update(f"{part.shape}{part.dtype}".encode())
        for array in (part.indptr, part.indices, part.data) if is_sparse(part) else (part,):
            state.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return state.hexdigest()[:32]
