"""Judging from two texts whether the later one outdates the earlier, though nobody has linked them.

Nothing cheap tells a changed fact from a look-alike for sure. So there are two bars: a low one for showing the later
text to a reader who can tell, and a high one for acting on the guess.
"""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import pairwise
from string import digits

from keepwell.domain.retrieval import Statement
from keepwell.search.lexical.languages import announces_change, tells_of_the_past
from keepwell.search.lexical.text import Word, telling_words, words

COMPARED_CHARACTERS = 1_000
LONGEST_STATEMENT = 400  # A longer text says many things, and a later one seldom overturns it whole.
OPENING = 200  # A record that reverses another says so within this many characters.
NEIGHBOURS = 4  # The cosine of the next neighbour after these stands for texts that are merely on the topic.

# A pair's margin is by how much its cosine exceeds that of such a neighbour.
CLEAR_MARGIN = 0.28  # Two texts with this margin are on one subject, whatever their words.
SMALL_MARGIN = 0.08  # With less than this, they are not, unless one restates the other.
RESTATED = 0.6  # A text restates another if it repeats this share of its words.
NEW_VALUE = 2  # A new value, such as a name, has at most this many words.

_NUMBERED = re.compile(r"[A-Z]+[-_]?\d{2,}")
_LEFT_BEHIND = re.compile(
    r"(?i)\b(?:from|off|replaced|dropped|instead of|stopped using) +(?:our +|the +)?([^\W\d][\w-]+)"
)


def term(word: Word) -> str:
    return word.stems[0] if word.stems else word.written


class Pair:
    """An earlier and a later text that are close in meaning."""

    def __init__(self, old: Statement, new: Statement, margin: float, language: str) -> None:
        self._keys_differ = bool(old.key and new.key and old.key != new.key)
        self._length = max(len(old.text), len(new.text))
        self._old_text, self._new_text = old.text[:COMPARED_CHARACTERS], new.text[:COMPARED_CHARACTERS]
        self._margin, self._language = margin, language

    @cached_property
    def _is_announced(self) -> bool:
        return announces_change(self._new_text, self._language)

    @cached_property
    def _old(self) -> list[Word]:
        return telling_words(self._old_text, self._language)

    @cached_property
    def _new(self) -> list[Word]:
        return telling_words(self._new_text, self._language)

    @cached_property
    def _repeated(self) -> float:
        """The share of the shorter text's words that the other has too. Numbers, which change, are left out."""
        old, new = ({term(word) for word in text if not word.written[0].isdigit()} for text in (self._old, self._new))
        return len(old & new) / max(min(len(old), len(new)), 1)

    @cached_property
    def _can_differ(self) -> bool:
        """Whether the two could be about one thing, and say something different about it."""
        is_repeat = self._old_text.casefold().split() == self._new_text.casefold().split()
        return not (self._keys_differ or is_repeat) and (self._is_announced or not self._name_other_codes())

    def is_worth_reading(self) -> bool:
        """Tell whether a reader of the earlier text should see the later one."""
        if self._margin < SMALL_MARGIN or not self._can_differ:
            return False
        is_clear = self._margin >= CLEAR_MARGIN
        return is_clear or (
            self._length <= COMPARED_CHARACTERS and (self._is_announced or self._repeated >= RESTATED / 2)
        )

    def reverses(self) -> bool:
        """Tell whether a later record of history opens with a word of change, as "Revert the cache" does."""
        return announces_change(self._new_text[:OPENING].partition("\n")[0], self._language)

    def is_change(self) -> bool:
        """Tell whether the later text outdates the earlier one, whose first words are taken for its subject."""
        if self._length > LONGEST_STATEMENT:
            return False
        subject = {term(word) for word in self._old[:2]}
        added = {term(word) for word in self._new if not word.written[0].isdigit()}.difference(map(term, self._old))
        if not self._is_announced and len(added) > NEW_VALUE:
            return False  # With no question to go by, only a new value in the same sentence is clear enough.
        is_event = tells_of_the_past(self._old_text.partition("\n")[0])
        return self.outdates(subject, subject - set(map(term, self._new)), is_past=is_event)

    def outdates(self, asked: Collection[str], lost: Collection[str], *, is_past: bool = False) -> bool:
        """Tell whether the later text gives another answer to a question that the earlier one answers.

        `asked` are the question's terms, and `lost` are those that only the earlier text holds. With `is_past`, the
        question is about an event, which only a correction in the same words can outdate.
        """
        if self._length > LONGEST_STATEMENT or not self._can_differ:
            return False
        if not is_past and self._margin >= SMALL_MARGIN and self._leaves_old_value():
            return True
        if self._has_other_subject(lost):
            return False
        old, new = list(map(term, self._old)), list(map(term, self._new))
        if not self._is_announced and new[len(old) :] and new[: len(old)] == old:
            return False  # The later text only adds to the earlier.
        is_clear = self._margin >= CLEAR_MARGIN
        if self._repeated >= RESTATED and self._margin >= 0 and (not lost or (is_clear and self._changes_number(lost))):
            return True
        if is_past or self._margin < SMALL_MARGIN:
            return False
        if self._is_announced:
            return not lost or is_clear or self._names_old_value(asked)
        return not lost and is_clear and self._repeated >= RESTATED / 2

    def _has_other_subject(self, lost: Collection[str]) -> bool:
        """Tell whether another word stands where a lost one stood, as in "audit logs" and "debug logs"."""
        old = list(map(term, self._old))
        heads = {after for before, after in pairwise(old) if before in lost and after not in lost}
        if not heads:
            return False
        new = self._new
        if self._is_announced:
            new = [word for word in new if not announces_change(word.written, self._language)]
        return any(
            term(after) in heads and term(before) not in old and not before.written[0].isdigit()
            for before, after in pairwise(new)
        )

    def _changes_number(self, lost: Collection[str]) -> bool:
        old, new = ({word.written for word in text if word.written[0].isdigit()} for text in (self._old, self._new))
        return bool(old - new and new - old) and old.isdisjoint(lost)

    def _leaves_old_value(self) -> bool:
        """Tell whether the later text gives up something of the earlier, as "Replaced Celery with Dramatiq" does."""
        left = {term(word) for text in _LEFT_BEHIND.findall(self._new_text) for word in words(text, self._language)}
        return self._is_announced and not left.isdisjoint(map(term, self._old))

    def _names_old_value(self, asked: Collection[str]) -> bool:
        """Tell whether the later text mentions a name that the earlier one has and the question lacks."""
        names = {term(word) for word in self._old[1:] if word.whole[:1].isupper()}.difference(asked)
        return not names.isdisjoint(map(term, self._new))

    def _name_other_codes(self) -> bool:
        """Tell whether each text is about a code of its own from one series, such as ERR_4012 and ERR_4021."""
        if not (_NUMBERED.search(self._old_text) and _NUMBERED.search(self._new_text)):
            return False
        old, new = (
            {word.written for word in text if _NUMBERED.fullmatch(word.whole)} for text in (self._old, self._new)
        )
        return bool({code.rstrip(digits) for code in old - new} & {code.rstrip(digits) for code in new - old})
