"""Tags match whole and without regard to case, and keep the spelling they were given."""

import unicodedata
from collections.abc import Iterable

from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked

MAX_TAGS = 64
MAX_TAG_LENGTH = 200


def tag_key(tag: str) -> str:
    return unicodedata.normalize("NFC", " ".join(tag.split())).casefold()


def clean_tags(tags: Iterable[str], field: str | None = "tags") -> tuple[str, ...]:
    """Split at commas, trim, and drop blanks and repeats."""
    distinct: dict[str, str] = {}
    for written in tags:
        for tag in filter(None, map(str.strip, written.split(","))):
            distinct.setdefault(tag_key(checked(tag, field, MAX_TAG_LENGTH)), tag)
    if len(distinct) > MAX_TAGS:
        raise InvalidError("an entry can have at most {limit} tags", field, limit=MAX_TAGS)
    return tuple(distinct.values())


def retagged(tags: Iterable[str], add: Iterable[str], remove: Iterable[str]) -> tuple[str, ...]:
    dropped = set(map(tag_key, remove))
    return clean_tags([*(tag for tag in tags if tag_key(tag) not in dropped), *add])
