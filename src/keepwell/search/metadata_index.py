"""Finding one scope's entries by their metadata, before a search takes its candidates."""

from collections.abc import Collection, Sequence

import numpy as np

from keepwell.domain.metadata import KEY_BYTES, Where
from keepwell.search.arrays import Arrays, Mask
from keepwell.search.lexical.postings import Postings, append_part, arrays_of, parts_in

_KEY = np.dtype(f"S{KEY_BYTES}")


class MetadataIndex:
    """Sorted keys with the slots that have each, so that a range of values is one run of slots."""

    def __init__(self) -> None:
        self._parts: list[Postings] = []

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self._parts)

    def arrays(self) -> Arrays:
        return arrays_of(self._parts, "metadata")

    def restore(self, arrays: Arrays) -> None:
        self._parts = parts_in(arrays, "metadata")

    def extend(self, first_slot: int, entries: Sequence[Collection[bytes]]) -> None:
        """Index the keys of entries that take the slots from `first_slot` on."""
        if keys := [key for each in entries for key in each]:
            distinct, numbers = np.unique(np.array(keys, _KEY), return_inverse=True)
            owners = np.arange(len(entries)).repeat(list(map(len, entries)))
            append_part(self._parts, Postings.count(distinct, numbers, owners, first_slot))

    def narrow(self, allowed: Mask, where: Where) -> None:
        """Unmark the slots that fail a condition."""
        for ranges in where:
            holds = np.zeros_like(allowed)
            bounds = np.array(ranges, _KEY).reshape(-1, 2)
            for part in self._parts:
                for start, end in part.offsets[part.keys.searchsorted(bounds)].tolist():
                    holds[part.slots[start:end]] = True
            allowed &= holds
