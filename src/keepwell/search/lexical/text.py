"""Text to terms. Entries and questions go through the same analysis, and a question is never syntax."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from keepwell.domain.text import fold
from keepwell.search.lexical.languages import LANGUAGES, language_of

__all__ = [
    "LANGUAGES",
    "STEM",
    "Word",
    "asked_words",
    "matched_spans",
    "occurrences",
    "telling_words",
    "terms_of",
    "unfinished_word",
    "words",
]

STEM = "~"  # leads a stem, to keep it apart from a word as written
MAX_ASKED_WORDS = 64
MAX_STEMMED_LENGTH = 40

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&[\p{L}\p{M}\p{N}]]"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]*"
_UNIT = regex.compile(
    rf"(?V1)(?P<unspaced>{_UNSPACED}+)|({_LETTERS}(?:(?:_+|[.\-]){_LETTERS})*(?:(?:\+\+|#)(?!\w))?|\p{{So}})"
)
_SPACE = re.compile(r"[^\S ]")
_PART = re.compile(r"[^_.\-+#]+")
_HUMP = regex.compile(r"(?:\p{Lu}\p{M}*+)+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{N}+")
_ASCII_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")  # the same, several times faster
_MARKED = regex.compile(r"[\p{L}\p{M}]+")
_HASH = re.compile(r"[0-9a-f]{7,64}")
_IDENTIFIER = regex.compile(r"_|\w\w\.\w|\d\.\d|[+#]|\p{Ll}\p{Lu}|\p{L}-?\d|^(?!(?:19|20)\d\d$)\d{3,}$")
# Amounts (500, 3.12), products (GitHub, iOS, Node.js, C++, S3) and abbreviations (k8s) also come up in passing.
_EVERYDAY = re.compile(
    r"\d{3}|\d+00|\d+\.\d+|[A-Z][a-z]+[A-Z]+[a-z]*|[a-z][A-Z]+[a-z]*|[a-z]+OS|[A-Z][a-z]+\.js|\w+[+#]+"
    r"|[A-Za-z]+\d|[A-Za-z]\d{1,2}[A-Za-z]"
)
_NUMERONYM = re.compile(r"[a-z]\d{1,2}[a-z]")  # such as e2e and i18n


class Word(NamedTuple):
    start: int
    end: int
    written: str  # folded
    stems: tuple[str, ...] = ()  # each led by STEM
    stop: bool = False
    whole: str = ""  # as it stands in the text; empty for a part of a compound

    @property
    def is_identifier(self) -> bool:
        return self.is_hash or _IDENTIFIER.search(self.whole) is not None

    @property
    def is_distinctive(self) -> bool:
        """Whether it is an identifier that a question and an entry do not share by chance."""
        return self.is_hash or (self.is_identifier and not _EVERYDAY.fullmatch(self.whole))

    @property
    def is_code(self) -> bool:
        """Whether it is an identifier that mixes letters and digits, such as an error code or a hash."""
        mixed = self.is_identifier and any(map(str.isdigit, self.written)) and any(map(str.isalpha, self.written))
        return mixed and not _NUMERONYM.fullmatch(self.written)

    @property
    def is_hash(self) -> bool:
        return _HASH.fullmatch(self.written) is not None


def words(text: str, language: str) -> Iterator[Word]:
    """Yield compounds whole and in parts, and scripts without spaces as characters and pairs."""
    for unit in _UNIT.finditer(text):
        at, found = unit.start(), unit[0]
        if unit.lastgroup == "unspaced":
            for start, end in _characters_and_pairs(len(found)):
                yield Word(at + start, at + end, fold(found[start:end]))
            continue
        for start, end in _whole_and_parts(found):
            written, stems, stop = _analyse(found[start:end], language)
            yield Word(at + start, at + end, written, stems, stop, found if end - start == len(found) else "")


def _characters_and_pairs(length: int) -> list[tuple[int, int]]:
    return [(start, start + size) for size in (1, 2) for start in range(length - size + 1)]


def _whole_and_parts(unit: str) -> Iterable[tuple[int, int]]:
    whole = (0, len(unit))
    if (unit.isalpha() and (unit.islower() or unit.istitle())) or _HASH.fullmatch(unit.lower()):
        return [whole]
    humps = _ASCII_HUMP if unit.isascii() else _HUMP
    return dict.fromkeys([whole, *[part.span() for pattern in (_PART, humps) for part in pattern.finditer(unit)]])


def _analyse(word: str, language: str) -> tuple[str, tuple[str, ...], bool]:
    """Return a word as written, its stems, and whether it is a stop word."""
    if not word.isascii():
        word = unicodedata.normalize("NFC", word)
    if len(word) > MAX_STEMMED_LENGTH or not (word.isalpha() or (not word.isascii() and _MARKED.fullmatch(word))):
        return fold(word), (), False
    return _analyse_letters(word.lower(), language)


@lru_cache(maxsize=16_384)
def _analyse_letters(lower: str, language: str) -> tuple[str, tuple[str, ...], bool]:
    folded = fold(lower)
    stems = language_of(language).stems(lower, folded)
    return folded, tuple([STEM + stem for stem in stems]), not stems


def terms_of(chunk: bytes, language: str) -> tuple[list[str], int]:
    """Return the terms to index for a chunk, and how many of its words count towards an entry's length."""
    chunk = chunk.rstrip(b".")
    text = unicodedata.normalize("NFC", chunk.decode())
    terms, length = [], 0
    for unspaced, unit in [("", text)] if chunk.isalnum() else _UNIT.findall(text):
        if unspaced:
            terms += [fold(unspaced[start:end]) for start, end in _characters_and_pairs(len(unspaced))]
            length += len(unspaced)
            continue
        for start, end in _whole_and_parts(unit):
            written, stems, stop = _analyse(unit[start:end], language)
            terms += (written, *stems)
            length += not stop
    return terms, length


@lru_cache(maxsize=16)  # One search asks for the same words several times.
def asked_words(question: str, language: str) -> tuple[Word, ...]:
    """Return the distinct words to look for. Stop words count in capitals (IT), or when there is nothing else."""
    question = unicodedata.normalize("NFC", question)
    every = list(words(question, language))
    shouted = question.isupper()
    telling = [
        word
        for word in every
        if not word.stop or (not shouted and len(word.written) > 1 and question[word.start : word.end].isupper())
    ]
    return tuple({word.written: word for word in telling or every}.values())[:MAX_ASKED_WORDS]


def unfinished_word(question: str, language: str) -> Word | None:
    """Return the word that a question breaks off in. It may look like a stop word: "the" of "theme"."""
    *_, last = None, *words(question, language)
    return last if question[-1:].isalnum() else None


def occurrences(text: str, asked: Sequence[Word], language: str) -> list[tuple[int, int, str]]:
    """Return where the asked words stand in a text, as the index matches them: offsets, and the word as written."""
    wanted = {term: word.written for word in asked for term in (*word.stems, word.written)}
    hashes = [word.written for word in asked if word.is_hash]
    # Analysis is slow, so only the chunks that hold the beginning of a word or of its stem are analysed.
    beginnings = {term[:4] if term[0] != STEM else term[1:-2][:4] or term[1:2] for term in wanted}
    promising = re.compile("|".join(map(re.escape, beginnings)) or "(?!)")
    # In this copy, only ASCII is in lower case and every space is a blank. Other letters are folded chunk by chunk.
    plain = _SPACE.sub(" ", text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")) + " "
    possible, found, end = re.compile(f"{promising.pattern}|[\x80-\U0010ffff]"), [], 0
    while place := possible.search(plain, end):
        start, end = plain.rfind(" ", 0, place.start()) + 1, plain.index(" ", place.end())
        if (chunk := text[start:end]).isascii() or promising.search(fold(chunk)):
            for word in _words_of(chunk, language):
                terms = map(wanted.get, (word.written, *word.stems))
                if written := next(filter(None, terms), None) or next(filter(word.written.startswith, hashes), None):
                    found.append((start + word.start, start + word.end, written))
    return found


def telling_words(text: str, language: str) -> list[Word]:
    """Return a text's words without the stop words. Their offsets count from the last space, and not from the start."""
    return [word for chunk in text.split() for word in _words_of(chunk, language) if not word.stop]


def _words_of(chunk: str, language: str) -> Iterable[Word]:
    return (_words_of_short if len(chunk) <= MAX_STEMMED_LENGTH else words)(chunk, language)


@lru_cache(maxsize=8_192)
def _words_of_short(chunk: str, language: str) -> tuple[Word, ...]:
    return tuple(words(chunk, language))


def matched_spans(text: str, question: str, language: str) -> list[tuple[int, int]]:
    """Return where the question's words stand in the text: character offsets, in order and without overlaps."""
    spans: list[tuple[int, int]] = []
    for start, end, _ in sorted(occurrences(text, asked_words(question, language), language)):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(spans[-1][1], end))
        else:
            spans.append((start, end))
    return spans
