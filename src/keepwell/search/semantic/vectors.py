"""The pooled vectors of one scope's passages, and comparisons with them."""

from collections.abc import Sequence
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from keepwell.search.arrays import Column, Floats, Ints, Mask, highest, ranges, run_starts, starts_of

EXACT_UP_TO = 16_000  # passages; beyond, sign bits choose which ones to compare exactly
RESCORED = 1_000

Vector = NDArray[np.int8]


class VectorIndex:
    """Slots are numbered in the order of `extend`. A slot's passages lie next to each other."""

    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self._vectors = Column(np.int8, dimension)
        self._scales = Column(np.float32)
        self._owners = Column(np.int32)
        self._signs = [Column(np.uint64) for _ in range(0, dimension, 64)]
        self._firsts = Column(np.int32)
        self.sizes = Column(np.int32)

    @property
    def nbytes(self) -> int:
        columns = (self._vectors, self._scales, self._owners, self._firsts, self.sizes, *self._signs)
        return sum(column.nbytes for column in columns)

    @property
    def passages(self) -> int:
        return len(self._owners.values)

    def extend(self, entries: Sequence[Sequence[bytes]]) -> None:
        sizes = np.fromiter(map(len, entries), np.intp, len(entries))
        joined = b"".join([vector for vectors in entries for vector in vectors])
        vectors = np.frombuffer(joined, np.int8).reshape(sizes.sum(), self._dimension)
        self._owners.extend(np.arange(len(entries)).repeat(sizes) + len(self.sizes.values))
        self._firsts.extend(starts_of(sizes) + len(self._vectors.values))
        self.sizes.extend(sizes)
        self._vectors.extend(vectors)
        self._scales.extend(_scales(vectors))
        for column, signs in zip(self._signs, _sign_words(vectors).T, strict=True):
            column.extend(signs)

    def scan(self, vector: Vector) -> Floats:
        """Rate every passage, with positive numbers that rise with similarity, as input to `nearest`."""
        if len(self._owners.values) <= EXACT_UP_TO:
            return self._cosines(vector, slice(None)) + 2
        distances = np.zeros(len(self._owners.values), np.uint16)
        words = _sign_words(vector[None])[0]
        # Word by word in blocks that fit the processor's cache, which is faster than a kernel call per row.
        for start in range(0, len(distances), 32_768):
            block = slice(start, start + 32_768)
            for column, word in zip(self._signs, words, strict=True):
                distances[block] += np.bitwise_count(column.values[block] ^ word)
        return np.subtract(self._dimension + 1, distances, dtype=np.float32)

    def nearest(self, vector: Vector, scanned: Floats, allowed: Mask, count: int) -> tuple[Ints, Floats]:
        """Return at least the `count` allowed slots with the most similar passages, and their cosines, unsorted."""
        owners = self._owners.values
        if not allowed.all():
            scanned = scanned * allowed.take(owners)
        wanted = 2 * count if len(owners) <= EXACT_UP_TO else max(RESCORED, 4 * count)
        while True:
            passages = highest(scanned, wanted, above=0)
            slots = owners[passages]
            firsts = run_starts(slots)
            if len(firsts) >= count or len(passages) < wanted:
                return slots[firsts], np.maximum.reduceat(self._cosines(vector, passages), firsts)
            wanted *= 4  # a few long entries took all the places

    def compare(self, vector: Vector, slots: Ints) -> tuple[Ints, Floats]:
        """Return how many passages each slot has, and the cosines of them all, end to end."""
        sizes = self.sizes.values[slots]
        return sizes, self._cosines(vector, ranges(self._firsts.values[slots], sizes))

    def opening(self, slot: int) -> Vector:
        """Return the vector of a slot's first passage, which stands for the entry where entries are compared."""
        vector: Vector = self._vectors.values[self._firsts.values[slot]]
        return vector

    def openings(self, slots: Ints) -> Floats:
        """Return the vectors of these slots' first passages, each of length 1."""
        passages = self._firsts.values[slots]
        rows: Floats = self._vectors.values[passages] * self._scales.values[passages, None]
        return rows

    def between(self, slots: Ints, others: Ints) -> Floats:
        """Return the cosines of first passages, with a row for each of `slots` and a column for each of `others`."""
        if not len(others):
            return np.empty((len(slots), 0), np.float32)
        rows, columns = self._firsts.values[slots], self._firsts.values[others]
        dots = np.asarray(numkong.cdist(self._vectors.values[rows], self._vectors.values[columns], metric="dot"))
        cosines: Floats = dots.reshape(len(rows), -1) * self._scales.values[rows, None] * self._scales.values[columns]
        return cosines

    def _cosines(self, vector: Vector, passages: Ints | slice) -> Floats:
        rows = self._vectors.values[passages]
        if not len(rows):
            return np.empty(0, np.float32)
        dots = np.asarray(numkong.cdist(vector[None], rows, metric="dot"), np.float32).reshape(-1)
        cosines: Floats = dots * self._scales.values[passages] / max(float(np.linalg.norm(vector)), 1)
        return cosines


def _scales(vectors: Vector) -> Floats:
    squares: Ints = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32)
    return (np.maximum(squares, 1) ** -0.5).astype(np.float32)


def _sign_words(vectors: Vector) -> NDArray[Any]:
    signs = np.packbits(vectors > 0, axis=1)
    words = np.zeros((len(signs), -(-signs.shape[1] // 8) * 8), np.uint8)
    words[:, : signs.shape[1]] = signs
    return words.view(np.uint64)
