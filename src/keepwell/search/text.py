"""Text to terms. Entries and questions go through the same analysis, and a question is never syntax."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from keepwell.domain.text import fold
from keepwell.search.languages import LANGUAGES, language_of

__all__ = ["LANGUAGES", "STEM", "Word", "asked_words", "chunks", "matched_spans", "terms_of", "words"]

STEM = "~"  # leads a stem, to keep it apart from a word as written
MAX_ASKED_WORDS = 64

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&[\p{L}\p{M}\p{N}]]"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]*"
_UNIT = regex.compile(
    rf"(?V1)(?P<unspaced>{_UNSPACED}+)|{_LETTERS}(?:(?:_+|[.\-]){_LETTERS})*(?:(?:\+\+|#)(?!\w))?|\p{{So}}"
)
_PART = regex.compile(r"[^_.\-+#]+")
_HUMP = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|\p{N}+")
_HASH = re.compile(r"(?=.*\d)[0-9a-f]{7,64}|[a-f]{7,64}")
_IDENTIFIER = regex.compile(r"_|\w\w\.\w|\d\.\d|[+#]|\p{Ll}\p{Lu}|\p{L}-?\d|^(?!(?:19|20)\d\d$)\d{3,}$")
_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "_.-+#" else 32 for byte in range(256))


class Word(NamedTuple):
    start: int
    end: int
    written: str  # folded
    stems: tuple[str, ...] = ()  # each led by STEM
    stop: bool = False
    identifier: bool = False

    @property
    def is_hash(self) -> bool:
        return _HASH.fullmatch(self.written) is not None


def words(text: str, language: str) -> Iterator[Word]:
    """Yield compounds whole and in parts, and scripts without spaces as characters and pairs."""
    for unit in _UNIT.finditer(text):
        at, found = unit.start(), unit[0]
        if unit["unspaced"]:
            found = unicodedata.normalize("NFC", found)
            for size in (1, 2):
                for start in range(len(found) - size + 1):
                    yield Word(at + start, at + start + size, fold(found[start : start + size]))
        else:
            yield from _whole_and_parts(found, at, language)


def _whole_and_parts(unit: str, at: int, language: str) -> Iterator[Word]:
    spans = [(0, len(unit))]
    if not (unit.isalpha() and (unit.islower() or unit.istitle())) and not _HASH.fullmatch(unit.lower()):
        for part in _PART.finditer(unit):
            spans += [part.span(), *(hump.span() for hump in _HUMP.finditer(unit, *part.span()))]
    for start, end in dict.fromkeys(spans):
        word = unit[start:end]
        folded = fold(word)
        identifier = len(word) == len(unit) and len(word) > 1 and _IDENTIFIER.search(word) is not None
        if folded.isalpha():
            stems = language_of(language).stems(unicodedata.normalize("NFC", word.lower()), folded)
            yield Word(at + start, at + end, folded, tuple(STEM + stem for stem in stems), not stems, identifier)
        elif folded:
            yield Word(at + start, at + end, folded, identifier=identifier)


def chunks(text: str) -> list[bytes]:
    """Split quickly where no word can continue, so that indexing analyses each distinct chunk only once."""
    return text.encode(errors="replace").translate(_SEPARATORS).replace(b". ", b" ").split()


def terms_of(chunk: bytes, language: str) -> tuple[list[str], int]:
    """The terms to index for a chunk, and how many of its words count towards an entry's length."""
    if chunk.isalpha() and (chunk.islower() or chunk.istitle()):
        plain = chunk.decode().lower()
        stems = language_of(language).stems(plain, plain)
        return ([plain, STEM + stems[0]], 1) if stems else ([plain], 0)
    found = list(words(chunk.decode(), language))
    return [term for word in found for term in (word.written, *word.stems)], sum(not word.stop for word in found)


def asked_words(question: str, language: str) -> tuple[Word, ...]:
    """The distinct words to look for. Stop words count in capitals (IT, WHO), or when there is nothing else."""
    every = list(words(question, language))
    shouted = question.isupper()
    telling = [
        word
        for word in every
        if not word.stop or (not shouted and len(word.written) > 1 and question[word.start : word.end].isupper())
    ]
    return tuple({word.written: word for word in telling or every}.values())[:MAX_ASKED_WORDS]


def matched_spans(text: str, question: str, language: str) -> list[tuple[int, int]]:
    """Where the question's words stand in the text: character offsets, in order and without overlaps."""
    asked = asked_words(question, language)
    wanted = {term for word in asked for term in (word.written, *word.stems[:1])}
    hashes = tuple(word.written for word in asked if word.is_hash)
    matches = [
        (word.start, word.end)
        for word in words(text, language)
        if word.written in wanted or not wanted.isdisjoint(word.stems) or word.written.startswith(hashes)
    ]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(matches):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(spans[-1][1], end))
        else:
            spans.append((start, end))
    return spans
