"""The pooled vectors of one scope's passages, and comparisons with them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from keepwell.search.arrays import Arrays, Column, Floats, Ints, Mask, Words, highest, ranges, run_starts, starts_of
from keepwell.search.semantic.calibration import Calibration
from keepwell.search.semantic.sign_planes import SignPlanes, highest_counts

EXACT_UP_TO = 4_000  # passages; beyond, their signs choose which ones to compare exactly:
RESCORED = 1_200  # this many,
RESCORED_SHARE = 0.005  # or this share of a large scope
TABULATED_UP_TO = 50_000  # Among this many passages, one table of cosines is the quickest way to serve many slots.
COMPARED_AT_ONCE = 512  # So many vectors still fit the processor's cache when they are widened to floats.

Vector = NDArray[np.int8]


class VectorIndex:
    """Slots are numbered in the order of `extend`. A slot's passages lie next to each other."""

    def __init__(self, dimension: int, calibration: Calibration | None = None) -> None:
        self._on_usual_scale = (calibration or Calibration()).of_passages
        self._dimension = dimension
        self._vectors = Column(np.int8, dimension)
        self._scales = Column(np.float32)
        self._owners = Column(np.int32)
        self._signs = SignPlanes(dimension)
        self._firsts = Column(np.int32)
        self.sizes = Column(np.int32)

    @property
    def _columns(self) -> dict[str, Column]:
        names = ("vectors", "scales", "owners", "firsts", "sizes")
        return dict(zip(names, (self._vectors, self._scales, self._owners, self._firsts, self.sizes), strict=True))

    @property
    def nbytes(self) -> int:
        return self._signs.rows.nbytes + sum(column.nbytes for column in self._columns.values())

    @property
    def passages(self) -> int:
        return len(self._owners.values)

    def passages_of(self, allowed: Mask) -> int:
        return self.passages if allowed.all() else int(np.einsum("i,i", self.sizes.values, allowed))

    def arrays(self) -> Arrays:
        signs = self._signs.rows[:, : -(-self.passages // 64)].copy()
        return {"signs": signs, **{name: column.values for name, column in self._columns.items()}}

    def restore(self, arrays: Arrays) -> None:
        self._signs.rows = arrays["signs"]
        for name, column in self._columns.items():
            column.adopt(arrays[name])

    def extend(self, entries: Sequence[Sequence[bytes]]) -> None:
        sizes = np.fromiter(map(len, entries), np.intp, len(entries))
        joined = b"".join([vector for vectors in entries for vector in vectors])
        vectors = np.frombuffer(joined, np.int8).reshape(sizes.sum(), self._dimension)
        self._owners.extend(np.arange(len(entries)).repeat(sizes) + len(self.sizes.values))
        self._firsts.extend(starts_of(sizes) + len(self._vectors.values))
        self.sizes.extend(sizes)
        self._vectors.extend(vectors)
        self._scales.extend(_scales(vectors))
        self._signs.follow(self._vectors.values, self.passages - len(vectors))

    def scan(self, vector: Vector) -> Floats | Words:
        """Rate every passage, as input to `nearest`."""
        if self.passages <= EXACT_UP_TO:
            return self._cosines(vector, np.arange(self.passages))
        return self._signs.agreement(vector, self.passages)

    def nearest(self, vector: Vector, scanned: Floats | Words, allowed: Mask, count: int) -> tuple[Ints, Floats]:
        """Return at least the `count` allowed slots with the most similar passages, and their cosines, unsorted."""
        owners = self._owners.values
        usable = np.ones(len(owners), np.bool_) if allowed.all() else allowed.take(owners)
        exact = scanned.ndim == 1
        wanted = 2 * count if exact else max(RESCORED, int(RESCORED_SHARE * len(owners)), 4 * count)
        while True:
            if exact:
                passages = highest((scanned + 2.0) * usable, wanted, above=0)
            else:
                passages = highest_counts(scanned.view(np.uint64), usable, wanted)
            slots = owners[passages]
            firsts = run_starts(slots)
            if len(firsts) >= count or len(passages) < wanted:
                return slots[firsts], np.maximum.reduceat(self._cosines(vector, passages), firsts)
            wanted *= 4  # a few long entries took all the places

    def compare(self, vector: Vector, slots: Ints) -> tuple[Ints, Floats, Vector]:
        """Return how many passages each slot has, and the cosines and the vectors of them all, end to end."""
        sizes = self.sizes.values[slots]
        passages = ranges(self._firsts.values[slots], sizes)
        return sizes, self._cosines(vector, passages), self._vectors.values.take(passages, axis=0)

    def openings(self, slots: Ints) -> Floats:
        """Return the vectors of these slots' first passages, each of length 1."""
        passages = self._firsts.values[slots]
        rows: Floats = self._vectors.values[passages] * self._scales.values[passages, None]
        return rows

    def neighbours(self, slots: Ints, allowed: Mask, count: int) -> tuple[Ints, Floats]:
        """Return a row for each slot, with the `count` other allowed slots that are closest to it, and their cosines.

        A slot's first passage stands for it. The closest comes first. Where there are too few, the remaining cosines
        are -1 or less. The slots themselves must be allowed.
        """
        allowed = allowed & (self.sizes.values > 0)
        if self.passages <= min(len(slots) * RESCORED, TABULATED_UP_TO):
            return self._closest(slots, allowed.nonzero()[0], count)
        vectors = self._vectors.values[self._firsts.values[slots]]
        shortlists = (self.nearest(vector, self.scan(vector), allowed, 2 * count)[0] for vector in vectors)
        rows = [self._closest(slots[at : at + 1], others, count) for at, others in enumerate(shortlists)]
        return np.concatenate([found for found, _ in rows]), np.concatenate([cosines for _, cosines in rows])

    def _closest(self, slots: Ints, others: Ints, count: int) -> tuple[Ints, Floats]:
        table, rows = self.openings(slots) @ self.openings(others).T, np.arange(len(slots))
        table[slots[:, None] == others] = -np.inf
        found, cosines = np.empty((len(slots), count), np.intp), np.empty((len(slots), count), np.float32)
        for place in range(count):
            best = table.argmax(axis=1)
            found[:, place], cosines[:, place] = others[best], table[rows, best]
            table[rows, best] = -np.inf
        return found, self._on_usual_scale(cosines)

    def _cosines(self, vector: Vector, passages: Ints) -> Floats:
        dots, wide = np.empty(len(passages), np.float32), _widened(vector)
        for start in range(0, len(passages), COMPARED_AT_ONCE):
            block = slice(start, start + COMPARED_AT_ONCE)
            rows = _widened(self._vectors.values.take(passages[block], axis=0))
            np.vecdot(rows, wide, out=dots[block])  # A matrix product would wake a pool of threads.
        cosines: Floats = dots * self._scales.values[passages] / max(float(np.linalg.norm(vector)), 1)
        return self._on_usual_scale(cosines)


def cosines_between(vectors: Vector, others: Vector) -> Floats:
    """Return a row for each of `vectors` and a column for each of `others`, on the model's own scale."""
    dots = np.vecdot(_widened(vectors)[:, None], _widened(others))
    cosines: Floats = dots * _scales(vectors)[:, None] * _scales(others)
    return cosines


def _scales(vectors: Vector) -> Floats:
    squares: Ints = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32)
    return (np.maximum(squares, 1) ** -0.5).astype(np.float32)


def _widened(vectors: Vector) -> Floats:
    return vectors.astype(np.float32)
