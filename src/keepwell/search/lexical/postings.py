"""An immutable inverted index in four flat arrays."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from keepwell.search.arrays import Arrays, Ints, ranges, run_starts

KEY = np.dtype("S20")
PREFIX_BYTES = 12
MERGE_BELOW = 100_000  # postings; merging larger parts would be felt by the search that pays for it
GATHERED_PARTS = 16  # Larger parts are merged only when so many lie in a row,
GATHERED_BELOW = 2_000_000  # and then once.
Keys = NDArray[np.bytes_]
KeyRange = tuple[bytes, bytes]


def key_of(term: str) -> bytes:
    """Fit a term to a fixed width. A long one keeps its beginning, so that it is still found by a prefix."""
    key = term.encode(errors="replace")
    return key if len(key) < KEY.itemsize else b"%b%08x" % (key[:PREFIX_BYTES], zlib.crc32(key))


def key_range(term: str, *, prefix: bool = False) -> KeyRange:
    """The first and last key that a term, or the beginning of one, stands for."""
    if prefix:
        start = term.encode()[:PREFIX_BYTES]
        return start, start + b"\xff"
    return (key := key_of(term)), key


@dataclass(frozen=True, slots=True)
class Postings:
    keys: Keys  # sorted
    offsets: Ints  # where each key's run begins in the two arrays below, and where the last ends
    slots: NDArray[np.uint32]
    counts: NDArray[np.uint8]

    @classmethod
    def count(cls, keys: Keys, key_numbers: Ints, owners: Ints, first_slot: int) -> Self:
        """Build from a pair per occurrence: a position in the sorted `keys`, and a slot counted from `first_slot`."""
        shift = int(owners.max()).bit_length()
        # Each pair is packed in one number, as narrow as will do: sorting these is most of the work.
        packed = np.min_scalar_type(len(keys) + 1 << shift)
        pairs = key_numbers.astype(packed) << shift | owners.astype(packed)
        pairs.sort()
        firsts = run_starts(pairs)
        counts = np.minimum(np.append(firsts[1:], len(pairs)) - firsts, 255).astype(np.uint8)
        pairs = pairs[firsts]
        offsets = pairs.searchsorted(np.arange(len(keys) + 1, dtype=packed) << shift).astype(np.int32)
        return cls(keys, offsets, (pairs & (1 << shift) - 1).astype(np.uint32) + np.uint32(first_slot), counts)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        keys = np.concatenate([part.keys for part in parts])
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        order = keys.argsort(kind="stable")
        moved = ranges((sizes.cumsum() - sizes)[order], sizes[order])
        keys = keys[order]
        is_last = np.append(keys[1:] != keys[:-1], True)
        return cls(
            keys[is_last],
            np.append(0, sizes[order].cumsum()[is_last]).astype(np.int32),
            np.concatenate([part.slots for part in parts])[moved],
            np.concatenate([part.counts for part in parts])[moved],
        )

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.offsets.nbytes + self.slots.nbytes + self.counts.nbytes

    def keys_within(self, firsts: Keys, lasts: Keys) -> list[Keys]:
        """Return the keys that lie in each range, leaving out the ranges that are empty."""
        bounds = zip(
            self.keys.searchsorted(firsts).tolist(), self.keys.searchsorted(lasts, "right").tolist(), strict=True
        )
        return [self.keys[start:end] for start, end in bounds if start < end]

    def runs(self, firsts: Keys, lasts: Keys) -> list[slice]:
        """Locate the postings of each range of keys."""
        starts = self.offsets[self.keys.searchsorted(firsts)]
        ends = self.offsets[self.keys.searchsorted(lasts, side="right")]
        return list(map(slice, starts.tolist(), ends.tolist()))


def arrays_of(parts: Sequence[Postings], prefix: str) -> Arrays:
    named = ((f"{prefix}/{number}", part) for number, part in enumerate(parts))
    return {f"{name}/{field.name}": getattr(part, field.name) for name, part in named for field in fields(part)}


def parts_in(arrays: Arrays, prefix: str) -> list[Postings]:
    """Return the parts that `arrays_of` took apart."""
    names = (name.removesuffix("/keys") for name in arrays if name.startswith(f"{prefix}/") and name.endswith("/keys"))
    return [Postings(*(arrays[f"{name}/{field.name}"] for field in fields(Postings))) for name in names]


def append_part(parts: list[Postings], part: Postings) -> None:
    """Add a part, merging so that each stays several times the size of the next. A posting then moves seldom."""
    while parts and len(parts[-1].slots) < min(4 * len(part.slots), MERGE_BELOW):
        part = Postings.merge([parts.pop(), part])
    parts.append(part)
    if len(parts) >= GATHERED_PARTS and all(len(each.slots) < GATHERED_BELOW for each in parts[-GATHERED_PARTS:]):
        parts[-GATHERED_PARTS:] = [Postings.merge(parts[-GATHERED_PARTS:])]
