"""Telling whether a stretch of entries carries a thread, as the turns of a conversation do, or stand alone."""

import math

import numpy as np

from keepwell.search.arrays import Ints
from keepwell.search.semantic.vectors import VectorIndex

STRETCH = 128  # So many entries, in the order of saving, are judged together.
LONGEST_TURN = 2  # An entry of more passages than this brings its own context.
LIKENESS = 0.25  # Neighbours must be this many standard deviations more alike than other pairs, beyond doubt.


def carries_thread(vectors: VectorIndex, slots: Ints, following: Ints) -> bool:
    """Compare some entries with those saved after them on the same day, and with entries from elsewhere."""
    sizes = vectors.sizes.values
    short = np.maximum(sizes[slots], sizes[following]) <= LONGEST_TURN
    usable = (following >= 0) & short & (np.minimum(sizes[slots], sizes[following]) > 0)
    count = int(np.count_nonzero(usable))
    if count < 4:
        return False
    first, second = vectors.openings(slots[usable]), vectors.openings(following[usable])
    beside, *apart = (np.einsum("ij,ij->i", first, np.roll(second, count * step // 4, axis=0)) for step in range(4))
    doubt = 2 / math.sqrt(count)  # This is two standard errors.
    return bool(beside.mean() - np.mean(apart) > (LIKENESS + doubt) * max(float(np.std(apart)), 0.01))
