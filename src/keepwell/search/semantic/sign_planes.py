"""An approximate index of vectors: their signs, stored as one row of bits for each dimension.

A question reads only the rows of its own largest components, and counts for 64 vectors at a time how many of those
signs agree. Those components carry most of a cosine, so this is both faster and more exact than comparing all signs.
It needs no training, takes a new vector at once, and loses nothing under a filter.
"""

import numpy as np
from numpy.typing import NDArray

from keepwell.search.arrays import Ints, Mask, Words, as_words

COUNTED_BITS = 7  # A question reads 2**7 - 1 rows, so that a count of agreeing signs fills exactly this many bits.
BLOCK_WORDS = 2_048  # So much of each row is counted at once, which keeps the work in the processor's cache.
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
        flips = np.where(vector[strongest] > 0, np.uint64(0), _ALL)[:, None]
        counts = np.empty((digits, -(-count // 64)), np.uint64)
        for start in range(0, counts.shape[1], BLOCK_WORDS):
            block = slice(start, min(start + BLOCK_WORDS, counts.shape[1]))
            agreeing = self.rows[strongest, block]
            agreeing ^= flips
            counts[:, block] = _sum_of_rows(agreeing)
        return counts


def _sum_of_rows(bits: Words) -> list[Words]:
    """Add up 2**n - 1 rows of bits, column by column, and return the n binary digits. The rows are overwritten."""
    count = (len(bits) + 1) // 2
    digits, spare = [bits[:count]], bits[count:]
    # Each round adds the numbers in pairs, and takes one of the spare rows in as each pair's first carry.
    while count := count // 2:
        carry, spare = spare[:count], spare[count:]
        for place, digit in enumerate(digits):
            one, other = digit[:count], digit[count:]
            other ^= one
            one ^= carry
            carry ^= other  # This is now the sum's digit,
            one |= other
            one ^= carry  # and this is the next carry.
            digits[place], carry = carry, one
        digits.append(carry)
    return [digit[0] for digit in digits]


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
