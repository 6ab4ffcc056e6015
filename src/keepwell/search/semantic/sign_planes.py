"""An approximate index of vectors: their signs, stored as one row of bits for each dimension.

A question reads only the rows of its own largest components, and counts for 64 vectors at a time how many of those
signs agree. Those components carry most of a cosine, so this is both faster and more exact than comparing all signs.
It needs no training, takes a new vector at once, and loses nothing under a filter.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from keepwell.search.arrays import Ints, Mask, Words, as_words

COUNTED_BITS = 7  # A question reads 2**7 - 1 rows, so that a count of agreeing signs fills exactly this many bits.
ROW_BY_ROW_FROM = 3_000  # Rows of so many words no longer fit the processor's cache together.
_ALL = np.iinfo(np.uint64).max


class SignPlanes:
    def __init__(self, dimension: int) -> None:
        self.rows: Words = np.zeros((dimension, 0), np.uint64)

    def follow(self, vectors: NDArray[np.int8], known: int) -> None:
        """Take in the vectors that come after the first `known` of them."""
        start = known // 64
        added = as_words(np.packbits((vectors[64 * start :] > 0).T.copy(), axis=1))
        end = start + added.shape[1]
        if end > self.rows.shape[1]:
            grown = np.zeros((len(self.rows), end + start // 4), np.uint64)
            grown[:, :start] = self.rows[:, :start]
            self.rows = grown
        self.rows[:, start:end] = added

    def agreement(self, vector: NDArray[np.int8], count: int) -> Words:
        """Count the agreeing signs of the first `count` vectors. Each row has one binary digit, the lowest first."""
        digits = min(COUNTED_BITS, (len(vector) + 1).bit_length() - 1)
        strongest = np.argsort(-np.abs(vector), kind="stable")[: 2**digits - 1]
        flips = np.where(vector[strongest] > 0, np.uint64(0), _ALL)
        rows = self.rows[:, : -(-count // 64)]
        if rows.shape[1] >= ROW_BY_ROW_FROM:
            return np.array(_sum_in_turn((rows[at] ^ flip for at, flip in zip(strongest, flips, strict=True)), digits))
        return np.concatenate(_sum_at_once(rows[strongest] ^ flips[:, None]))


def _sum_in_turn(rows: Iterator[Words], digits: int) -> list[Words]:
    """Add up the next 2**digits - 1 rows of bits, column by column."""
    if not digits:
        return []
    return _add(_sum_in_turn(rows, digits - 1), _sum_in_turn(rows, digits - 1), next(rows))


def _sum_at_once(rows: Words) -> list[Words]:
    """Do the same in few steps. Each adds all the numbers so far in pairs, with a spare row for each pair's carry."""
    count = (len(rows) + 1) // 2
    digits, spare = [rows[:count]], rows[count:]
    while count := count // 2:
        digits = _add((each[:count] for each in digits), (each[count:] for each in digits), spare[:count])
        spare = spare[count:]
    return digits


def _add(ones: Iterable[Words], others: Iterable[Words], carry: Words) -> list[Words]:
    """Add two numbers and a carry in each column of bits, and return the digits. The arguments are overwritten."""
    digits = []
    for one, other in zip(ones, others, strict=True):
        other ^= one
        one ^= carry
        carry ^= other  # This is now the sum's digit,
        one |= other
        one ^= carry  # and this is the next carry.
        digits.append(carry)
        carry = one
    return [*digits, carry]


def highest_counts(counts: Words, allowed: Mask, wanted: int) -> Ints:
    """Return the positions of the `wanted` highest counts that are allowed, and of all that tie with the last."""
    tied = as_words(np.packbits(allowed))
    ahead = np.zeros_like(tied)
    for digit in counts[::-1]:
        higher = tied & digit
        if (found := int(np.bitwise_count(higher).sum())) >= wanted:
            tied = higher
        else:
            ahead |= higher
            tied ^= higher
            wanted -= found
    return np.unpackbits((ahead | tied).view(np.uint8)).view(np.bool_).nonzero()[0]
