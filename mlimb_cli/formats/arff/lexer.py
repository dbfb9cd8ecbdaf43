"""The fast tokenizer: a block of lines at a time, in NumPy.

It understands separators, quotes, comments, sparse rows and weights. It raises nothing: a line
that it is not sure of is flagged `odd` and left to `tokens.py`.
"""

from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Array, factorize

PADDING = b" " * 8  # Lets eight bytes be loaded from any token's start.

_LF, _CR, _SPACE, _COMMA, _PERCENT, _BACKSLASH, _OPEN, _CLOSE, _SINGLE, _DOUBLE = b"\n\r ,%\\{}'\""
_LOW_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_BYTES = [bytes([byte]) for byte in range(256)]


def _covering(size: int, starts: Array, ends: Array) -> Array:
    """A mask that is true on each of some ascending, disjoint ranges."""
    bounds = np.concatenate([[0], np.column_stack([starts, ends]).ravel(), [size]])
    return np.repeat((np.arange(len(bounds) - 1) & 1).astype(bool), np.diff(bounds))


class Block:
    """The lines and tokens of `data`, which starts with LF and ends with LF and PADDING.

    Line i lies between `breaks[i]` and `breaks[i + 1]`. Its cells are the `count[i]` tokens from
    `first[i]`; if it is `weighted`, the next token is its weight.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.bytes = buffer = np.frombuffer(data, np.uint8)
        ends_line = buffer == _LF
        if b"\r" in data:
            ends_line |= buffer == _CR
        self.breaks = np.flatnonzero(ends_line)
        self.odd = np.zeros(len(self.breaks) - 1, bool)
        self.quoted = b"'" in data or b'"' in data

        gap = buffer <= _SPACE
        gap |= buffer == _COMMA
        brace = None
        if b"{" in data or b"}" in data:
            brace = (buffer == _OPEN) | (buffer == _CLOSE)
            gap |= brace
        literal = self._quoted_bytes(gap) if self.quoted else None
        if literal is not None:
            gap &= ~literal
        if b"%" in data:
            comment = self._comment_bytes(literal)
            gap |= comment
            literal = comment if literal is None else literal | comment

        ends_line[0] = False  # Reused: the first byte is a gap, so no token starts there.
        np.not_equal(gap[1:], gap[:-1], out=ends_line[1:])
        self.edges = np.flatnonzero(ends_line)
        self.starts, self.ends = self.edges[0::2], self.edges[1::2]
        before = self._tokens_before(self.breaks)
        self.first, self.count = before[:-1], np.diff(before)
        self.blank = self.count == 0
        self.sparse = np.zeros_like(self.odd)
        self.weighted = np.zeros_like(self.odd)
        if brace is not None:
            self._read_braces(np.flatnonzero(brace if literal is None else brace & ~literal))

    def _line_of(self, positions: Array) -> Array:
        return np.searchsorted(self.breaks, positions) - 1

    def _tokens_before(self, gaps: Array) -> Array:
        return np.searchsorted(self.edges, gaps, side="right") >> 1

    def _quoted_bytes(self, gap: Array) -> Array:
        buffer = self.bytes
        quotes = np.flatnonzero((buffer == _SINGLE) | (buffer == _DOUBLE))
        if b"\\" in self.data:
            escaped = buffer[quotes - 1] == _BACKSLASH
            self.odd[self._line_of(quotes[escaped & (buffer[quotes - 2] == _BACKSLASH)])] = True
            quotes = quotes[~escaped]
        per_line = np.diff(np.searchsorted(quotes, self.breaks))
        unpaired = (per_line & 1).astype(bool)
        if unpaired.any():
            self.odd |= unpaired
            quotes = quotes[~np.repeat(unpaired, per_line)]
        opens, closes = quotes[0::2], quotes[1::2]
        whole_token = (buffer[opens] == buffer[closes]) & gap[opens - 1] & gap[closes + 1]
        self.odd[self._line_of(opens[~whole_token])] = True
        return _covering(len(buffer), opens, closes)

    def _comment_bytes(self, quoted: Array | None) -> Array:
        signs = np.flatnonzero(self.bytes == _PERCENT)
        if quoted is not None:
            signs = signs[~quoted[signs]]
        lines = self._line_of(signs)
        leading = np.diff(lines, prepend=-1) > 0
        return _covering(len(self.bytes), signs[leading], self.breaks[lines[leading] + 1])

    def _read_braces(self, braces: Array) -> None:
        before = np.searchsorted(braces, self.breaks)
        number = np.diff(before)
        lines = np.flatnonzero(number)
        number, head, tail = number[lines], before[lines], before[lines + 1] - 1
        first, end = self.first[lines], self.first[lines] + self.count[lines]
        rank, opens = self._tokens_before(braces), self.bytes[braces] == _OPEN
        second, penultimate = np.minimum(head + 1, tail), np.maximum(tail - 1, head)

        sparse = opens[head] & ~opens[second] & (rank[head] == first)
        weighted = (
            (number == 2 + 2 * sparse)
            & opens[penultimate]
            & ~opens[tail]
            & (rank[penultimate] == end - 1)
            & (~sparse | (rank[second] == end - 1))
        )
        self.odd[lines] |= (rank[tail] != end) | ~(weighted | (sparse & (number == 2)))
        self.blank[lines] = False
        self.sparse[lines] = sparse
        self.weighted[lines] = weighted
        self.count[lines] -= weighted

    def line(self, line: int) -> bytes:
        return self.data[self.breaks[line] + 1 : self.breaks[line + 1]]

    def _words(self, starts: Array, size: int = 8) -> Array:
        """The `size` bytes from each start, as one little-endian integer."""
        return np.ndarray(len(self.data) - 7, f"<u{size}", self.data, strides=(1,))[starts]

    def indices(self, tokens: Array, stop: int) -> Array:
        """The tokens as whole numbers; at least `stop` for one that is not plainly below that."""
        size = 4 if stop <= 10_000 else 8
        starts = self.starts[tokens]
        digits = self._words(starts, size)
        starts -= self.ends[tokens]
        spare = starts.astype(digits.dtype) + size  # It wraps around for a token that is too long.

        def repeated(pattern: bytes) -> int:
            return int.from_bytes(pattern * (size // len(pattern)), "little")

        digits ^= repeated(b"0")
        # Shifting drops the bytes after the token and leaves zeros as its leading digits.
        digits <<= spare << 3
        wrong = ((digits + repeated(b"\x76")) | digits) & repeated(b"\x80") != 0
        wrong |= spare >= size
        # Each step merges neighbouring groups of digits: into pairs, then fours, then eights.
        for group in (1, 2, 4)[: size.bit_length() - 1]:
            digits *= (10**group << 8 * group) + 1
            digits >>= 8 * group
            digits &= repeated(b"\xff" * group + b"\0" * group)
        digits[wrong] = stop
        return digits.astype(np.intp)

    def distinct(self, tokens: Array) -> tuple[list[bytes], Array]:
        """A list of texts that has every token's, and each token's position in it."""
        starts = self.starts[tokens]
        sizes = self.ends[tokens] - starts
        longest = sizes.max(initial=1)
        if longest == 1:
            return _BYTES, self.bytes[starts]
        if longest <= 8:
            # No token ends in NUL, so the padding can be stripped again.
            words, positions = factorize(self._words(starts) & _LOW_BYTES[sizes])
            return words.astype("<u8").view("S8").tolist(), positions
        from mlimb_cli.formats import arrow

        texts = self._as_arrow(self.edges, None).take(arrow.from_numpy(2 * tokens.ravel()))
        encoded = texts.dictionary_encode()
        positions = arrow.to_numpy(encoded.indices, np.int32)
        return encoded.dictionary.to_pylist(), positions.reshape(tokens.shape)

    def _as_arrow(self, edges: Array, valid: Array | None) -> Any:
        """Tokens at the even positions and the gaps between them at the odd ones, with no copy."""
        from mlimb_cli.formats import arrow

        return arrow.slices(self.data, edges, valid)

    def numbers(self, tokens: Array) -> Array | None:
        """The tokens as floats, or None if any is more exotic than a plain decimal or `?`."""
        import pyarrow as pa

        from mlimb_cli.formats import arrow

        edges, places = self.edges, 2 * tokens
        valid = np.zeros(len(edges), bool)
        valid[places] = True
        missing = None
        if b"?" in self.data:
            missing = (self.bytes[self.starts] == ord("?")) & (self.ends - self.starts == 1)
            valid[0::2] &= ~missing
        if self.quoted:
            opener = self.bytes[edges[places]]
            if len(inset := places[(opener == _SINGLE) | (opener == _DOUBLE)]):
                edges = edges.copy()
                edges[inset] += 1
                edges[inset + 1] -= 1
        try:
            parsed = self._as_arrow(edges, valid).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        values = arrow.to_numpy(parsed, np.float64)[places]
        if missing is not None:
            values[missing[tokens]] = np.nan
        # pyarrow also takes C's nan(...), which is no ARFF number.
        return None if b"(" in self.data and np.isnan(values).any() else values
