"""Entries seen as memories: known by their string id, ordered by creation, and with their tags as one string."""

from collections.abc import Iterable
from typing import Any

from keepwell.domain.entries import Content, Entry
from keepwell.domain.tags import MAX_TAG_LENGTH, MAX_TAGS, tag_key
from keepwell.domain.text import checked

MAX_ID_LENGTH = 200
MAX_TAG_STRING_LENGTH = 20_000
LAST_MOMENT = 253_370_764_800  # the start of the year 9999


def split_tags(written: str | None) -> list[str]:
    """Split a string of tags at its commas, trim each tag, and drop blanks and repeats."""
    distinct: dict[str, str] = {}
    for tag in filter(None, map(str.strip, (written or "").split(","))):
        distinct.setdefault(tag_key(tag), tag)
    return list(distinct.values())


def tag_fields(written: str | None) -> dict[str, Any]:
    """Return the fields of `Content` for a tag string. The string is kept whole, even if it has too many tags."""
    checked(written or "", "tags", MAX_TAG_STRING_LENGTH)
    tags = tuple(tag for tag in split_tags(written) if len(tag) <= MAX_TAG_LENGTH)[:MAX_TAGS]
    return {"tags": tags, "tags_as_written": None if tags and written == ",".join(tags) else written}


def tag_string(content: Content) -> str | None:
    return (",".join(content.tags) or None) if content.tags_as_written is None else content.tags_as_written


def tag_set(content: Content) -> dict[str, str]:
    """Return the content's tags in lower case, by their keys."""
    return {tag_key(tag): tag.lower() for tag in content.tags}


def plain(text: str) -> str:
    """Return the text in lower case, with single spaces."""
    return " ".join(text.lower().split())


def age(entry: Entry) -> tuple[float, int]:
    """Return a sort key that puts the oldest entry first."""
    return entry.created_at, entry.id


def newest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=age, reverse=True)
