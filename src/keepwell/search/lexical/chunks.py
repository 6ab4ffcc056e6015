"""Splitting many texts at once where no word can continue, so that each distinct chunk is analysed only once."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from keepwell.search.arrays import Ints

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "_.-+#" else 32 for byte in range(256))
_FIRST_BYTES = np.array([*((1 << 8 * size) - 1 for size in range(9)), 0], "<u8")  # masks by size; none if too long
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


def split(texts: Sequence[str]) -> tuple[list[bytes], Ints, Ints]:
    """The distinct chunks, and for each occurrence of one, its position among them and that of its text."""
    encoded = [text.encode(errors="replace") for text in texts]
    joined = b" ".join([b"", *encoded, b" " * 8]).translate(_SEPARATORS)
    inside = np.frombuffer(joined, np.uint8) != 32
    edges = (inside[1:] != inside[:-1]).nonzero()[0] + 1
    starts, ends = edges[::2], edges[1::2]
    text_ends = np.cumsum([len(text) + 1 for text in encoded])
    owners = np.arange(len(texts), dtype=np.int32).repeat(np.diff(starts.searchsorted(text_ends), prepend=0))

    # Most chunks fit in eight bytes. Read as numbers and hashed into a table, they need no object each.
    sizes = ends - starts
    windows = np.ndarray(len(joined) - 7, "<u8", joined, strides=(1,))
    codes = windows[starts] & _FIRST_BYTES.take(sizes, mode="clip")
    bits = min(len(starts).bit_length() + 1, 17)
    cells = (codes * _SCATTER >> 64 - bits).view(np.int64)
    table = np.zeros(1 << bits, "<u8")
    table[cells] = codes
    filled = table != 0
    occurrences = (filled.cumsum() - 1)[cells]

    # The rest are the long ones, and those that lost their cell to another.
    rest = ((codes == 0) | (table[cells] != codes)).nonzero()[0]
    numbers: defaultdict[bytes, int] = defaultdict(count(int(filled.sum())).__next__)
    spans = zip(starts[rest].tolist(), ends[rest].tolist(), strict=True)
    occurrences[rest] = [numbers[joined[start:end]] for start, end in spans]
    return [*table[filled].view("S8").tolist(), *numbers], occurrences, owners
