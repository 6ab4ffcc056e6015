"""Rules for users' text: what may be stored, and how it is compared."""

import hashlib
import re
import unicodedata

from keepwell.domain.errors import InvalidError

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# The accents of Latin, Greek and Cyrillic. Marks of other scripts are part of their letters.
_ACCENTS = re.compile("[\u0300-\u036f]")
_TITLE = re.compile(r" {0,3}#[ \t]+(\S.*)")
_OPENING_TITLE = re.compile(r"\ufeff?(?:[ \t]*+[\r\n])*+ {0,3}#[ \t]+(\S[^\r\n]*)")
# A fence may open inside a list item. After backticks, another backtick on the line makes it inline code.
_FENCE = re.compile(r"[ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?(`{3,}+(?!.*`)|~{3,}+)(.*)")
_MARKED_LINE = re.compile(r"(?<![^\r\n])[-*+.)\d \t]*+[#`~<][^\r\n]*")
_COMMENT = re.compile(r" {0,3}<!--")


def checked(text: str, field: str | None = None, limit: int | None = None, *, required: bool = False) -> str:
    """Return the text if every database can store it and it is within the limit."""
    if _UNSTORABLE.search(text):
        raise InvalidError("holds a NUL character or an unpaired surrogate", field)
    if limit is not None and len(text) > limit:
        raise InvalidError("has {count:,} characters, and the limit is {limit:,}", field, count=len(text), limit=limit)
    if required and not text.strip():
        raise InvalidError("must not be empty", field)
    return text


def one_line(text: str, field: str | None, limit: int) -> str:
    """Return a required name with its white space tidied."""
    return checked(" ".join(text.split()), field, limit, required=True)


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def fold(text: str) -> str:
    """Return the text without case or accents."""
    return unaccented(text).casefold()


def heading(text: str) -> str | None:
    """Return a text's title, which is its first line if that starts with `# `. Blank lines before it do not count."""
    found = _OPENING_TITLE.match(text)
    return found[1].strip() if found else None


def first_heading(text: str) -> str | None:
    """Return the text of the first `# ` line that is not inside a code fence or an HTML comment."""
    if "#" not in text:
        return None
    opened, position = "", 0
    while found := _MARKED_LINE.search(text, position):
        line, position = found[0], found.end()
        if not opened and _COMMENT.match(line):
            if (end := text.find("-->", found.start())) < 0:
                return None
            position = max(position, end)
        elif fence := _FENCE.match(line):
            closes = fence[1].startswith(opened) and line.strip() == fence[1]
            opened = fence[1] if not opened else "" if closes else opened
        elif not opened and (title := _TITLE.match(line)):
            return title[1].strip()
    return None


def shortened(text: str, length: int) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
