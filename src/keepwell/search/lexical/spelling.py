"""Matching the misspelt words of a question to the scope's own vocabulary."""

from collections.abc import Iterable, Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from keepwell.search.arrays import Ints, Mask, starts_of
from keepwell.search.lexical.postings import KEY, KeyRange, Keys, key_range
from keepwell.search.lexical.text import Word
from keepwell.search.lexical.words import WordIndex

SHORTEST = 4  # Nearly every shorter word is one edit away from another.
TWO_EDITS_FROM = 9  # A word of this length may have two mistakes.
TRUSTED_FROM = 7
MAX_CORRECTED = 8


class _Option(NamedTuple):
    word: str
    edits: int
    holders: Ints


class Vocabulary:
    """The words of the living entries of several indexes, whose slots are numbered as if they were laid end to end."""

    def __init__(self, indexes: Sequence[tuple[WordIndex, Mask]]) -> None:
        self._indexes = indexes
        sizes = np.array([len(alive) for _, alive in indexes])
        self._starts, self.slots = starts_of(sizes), int(sizes.sum())

    def holders(self, words: Sequence[Word], *, begun: bool = False) -> list[Ints]:
        found = zip(*(index.holders(words, alive, begun=begun) for index, alive in self._indexes), strict=True)
        return [np.concatenate(list(map(np.add, each, self._starts))) for each in found]

    def lacking(self, words: Sequence[Word]) -> list[Word]:
        counts = np.sum([index.frequencies(words, alive) for index, alive in self._indexes], axis=0)
        return [word for word, count in zip(words, counts, strict=True) if not count]

    def terms(self, key_ranges: Sequence[KeyRange]) -> Keys:
        return np.concatenate([index.vocabulary(key_ranges) for index, _ in self._indexes])


def may_be_misspelt(word: Word) -> bool:
    """Tell whether a word is of the kind that is corrected. Identifiers, numbers and acronyms never are."""
    plain = word.stems and word.whole and not word.is_identifier and not word.whole.isupper()
    return bool(plain) and SHORTEST <= len(word.written) < KEY.itemsize


def corrected(question: str, asked: Sequence[Word], doubtful: Sequence[Word], vocabulary: Vocabulary) -> str:
    """Return the question with each doubtful word that no entry holds replaced by the closest word that one does."""
    unknown = vocabulary.lacking(doubtful)[:MAX_CORRECTED]
    options = {word: found for word in unknown if (found := _options(word.written, vocabulary))}
    known = vocabulary.holders(asked) if options else []
    for word in sorted(options, reverse=True):  # From the end, so that the offsets of the others stay true.
        company = np.zeros(vocabulary.slots, np.bool_)
        for slots in (*known, *(option.holders for other in options.keys() - {word} for option in options[other])):
            company[slots] = True
        # A short word that the scope lacks is often a real one, so its entry must bear out the correction.
        sure = len(word.written) >= TRUSTED_FROM or len(asked) == 1
        ranked = [
            (option.edits, not together, -len(option.holders), option.word)
            for option in options[word]
            if (together := company[option.holders].any()) or sure
        ]
        if ranked:
            question = question[: word.start] + min(ranked)[-1] + question[word.end :]
    return question


def _options(typed: str, vocabulary: Vocabulary) -> list[_Option]:
    """Return the words of living entries that are within an edit or two of a typed one."""
    allowed = 1 + (len(typed) >= TWO_EDITS_FROM)
    # A word is looked for under its first two letters in turn, and with every other first letter.
    places = [key_range(letter, prefix=True) for letter in dict.fromkeys(typed[:2])]
    places += [key_range(letter + rest) for letter in ascii_lowercase for rest in (typed, typed[1:])]
    alike = _with_similar_letters(vocabulary.terms(places), typed, allowed)
    edits = {word: count for word in alike if word.isalpha() and (count := _edits(typed, word)) <= allowed}
    holders = vocabulary.holders([Word(0, 0, word) for word in edits])
    return [_Option(*each, slots) for each, slots in zip(edits.items(), holders, strict=True) if len(slots)]


def _with_similar_letters(keys: Keys, typed: str, edits: int) -> Iterable[str]:
    """Keep the few keys whose length and set of bytes allow that they are within so many edits."""
    own = typed.encode()
    slack = edits * -(-len(own) // len(typed))
    keys = keys[np.abs(np.char.str_len(keys) - len(own)) <= slack]
    letters = np.append(keys, np.array(own, KEY)).astype(KEY).view(np.uint8).reshape(-1, KEY.itemsize)
    sets = np.bitwise_or.reduce(np.uint64(1) << (letters & 63), axis=1)
    differing = np.maximum(np.bitwise_count(sets & ~sets[-1]), np.bitwise_count(~sets & sets[-1]))
    return {key.decode(errors="replace") for key in keys[differing[:-1] <= slack].tolist()}


def _edits(one: str, other: str) -> int:
    """Count the letters that must be added, dropped, changed or swapped with the next to make one word the other."""
    before: list[int] = []
    last = list(range(len(other) + 1))
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, wanted in enumerate(other, 1):
            cost = min(last[j] + 1, row[-1] + 1, last[j - 1] + (letter != wanted))
            swapped = i > 1 and j > 1 and letter == other[j - 2] and wanted == one[i - 2]
            row.append(min(cost, before[j - 2] + 1) if swapped else cost)
        before, last = last, row
    return last[-1]
