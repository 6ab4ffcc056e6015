"""The NumPy plumbing that the indexes share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Words = NDArray[np.uint64]  # of 64 bits each
Arrays = Mapping[str, NDArray[Any]]  # the state of an index, by name


class Column:
    """An array that grows at its end."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._room: NDArray[Any] = np.empty((0, *row_shape), dtype)
        self.values = self._room

    @property
    def nbytes(self) -> int:
        return self._room.nbytes

    def adopt(self, rows: NDArray[Any]) -> None:
        """Take these rows for all that the column holds, without copying them."""
        self.values = self._room = rows

    def extend(self, rows: ArrayLike) -> None:
        added = np.asarray(rows, self._room.dtype)
        start = len(self.values)
        end = start + len(added)
        if end > len(self._room):
            self._room = np.empty((end + start // 4 + 16, *self._room.shape[1:]), self._room.dtype)
            self._room[:start] = self.values
        self._room[start:end] = added
        self.values = self._room[:end]


def as_words(bits: NDArray[np.uint8]) -> Words:
    """Read each row of packed bits as 64-bit words. The last word is filled up with zeros."""
    if missing := -bits.shape[-1] % 8:
        bits = np.concatenate([bits, np.zeros((*bits.shape[:-1], missing), np.uint8)], axis=-1)
    return np.ascontiguousarray(bits).view(np.uint64)


def starts_of(sizes: Ints) -> Ints:
    """Where each run begins, when runs of these sizes are laid end to end."""
    starts: Ints = sizes.cumsum() - sizes
    return starts


def closest_signs(asked: NDArray[np.uint8], held: NDArray[np.uint8], sizes: Ints) -> Floats:
    """Compare rows of packed signs. Return a row for each run of the held ones, with each asked one's best cosine."""
    distances = np.bitwise_count(as_words(asked).T[:, :, None] ^ as_words(held).T.copy()[:, None])
    least = np.minimum.reduceat(distances.sum(axis=0, dtype=np.uint16), starts_of(sizes), axis=1)
    # The share of differing signs estimates the angle between two vectors.
    cosines: Floats = np.cos(least.T * (np.pi / (8 * asked.shape[1])))
    return cosines


def run_starts(values: Ints) -> Ints:
    """Where each run of equal values begins."""
    changes = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes.nonzero()[0]


def union(arrays: Sequence[Ints]) -> Ints:
    """The distinct values, sorted."""
    values = np.sort(np.concatenate(arrays))
    return values[run_starts(values)]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Concatenate `range(start, start + size)` for each pair."""
    shifts = (starts - starts_of(sizes)).repeat(sizes)
    np.add(shifts, np.arange(len(shifts)), out=shifts)
    return shifts


def highest(scores: Floats, count: int, above: float) -> Ints:
    """The positions of the `count` highest scores above a bound, and of all that tie with the last, unsorted."""
    if len(scores) > 64 * count:
        # A sample's cut-off is never above the true one, and spares partitioning the whole array.
        sample = scores[::16]
        sample = sample[sample > above]
        if len(sample) > count:
            above = np.nextafter(np.partition(sample, -count)[-count], -np.inf)
    found = (scores > above).nonzero()[0]
    if len(found) > count:
        kept = scores[found]
        found = found[kept >= np.partition(kept, -count)[-count]]
    return found
