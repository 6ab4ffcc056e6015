"""An entry: one decision, fact or preference, with all that any dialect needs of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple

from keepwell.domain.code.refs import Ref
from keepwell.domain.dates import DAY
from keepwell.domain.errors import InvalidError
from keepwell.domain.metadata import Metadata, check_metadata
from keepwell.domain.text import checked, heading, shortened

MAX_TEXT_LENGTH = 100_000
MAX_LABEL_LENGTH = 2_000  # of a title, a key or a source
MAX_USER_LENGTH = 255
TRASH_SECONDS = 30 * DAY
KINDS = ("note", "fact", "journal")


@dataclass(frozen=True, slots=True, kw_only=True)
class Content:
    """What a person or an assistant writes. Each change to it keeps a version."""

    text: str
    event_date: date
    given_title: str | None = None
    kind: str = "note"
    key: str | None = None
    source: str | None = None
    static: bool = False
    tags: tuple[str, ...] = ()
    tags_as_written: str | None = None  # for the dialect whose tags are one string, returned verbatim
    refs: tuple[Ref, ...] = ()
    marked_obsolete: date | None = None  # the day from which it is obsolete, whatever its links say
    marked_replaced_by: int | None = None
    metadata: Mapping[str, Any] = field(default_factory=Metadata, hash=False)
    user: str = ""  # the application's user to whom the entry belongs for life; empty if it is the scope's own

    @property
    def title(self) -> str | None:
        return self.given_title or heading(self.text)

    @property
    def label(self) -> str:
        """Return a short name for the entry: its title, its key or the start of its text."""
        return self.title or self.key or shortened(self.text, 80)

    def with_tags(self, tags: tuple[str, ...]) -> "Content":
        return self if tags == self.tags else replace(self, tags=tags, tags_as_written=None)

    def check(self) -> None:
        checked(self.text, "text", MAX_TEXT_LENGTH, required=True)
        for name, label in (("title", self.given_title), ("key", self.key), ("source", self.source)):
            checked(label or "", name, MAX_LABEL_LENGTH)
        check_metadata(self.metadata)
        if self.user:
            checked_user(self.user)
        if self.kind not in KINDS:
            raise InvalidError("must be one of {choices}", "kind", choices=", ".join(KINDS))


def checked_user(user: object) -> str:
    """Return the name of an application's user. It is the application's own id, so it is compared exactly."""
    if type(user) is not int and not isinstance(user, str):
        raise InvalidError("must be a text", "user")
    return checked(str(user), "user", MAX_USER_LENGTH, required=True)


def not_in_future(day: date, today: date) -> date:
    if day > today:
        raise InvalidError("cannot be in the future (today is {today} in your time zone)", "event_date", today=today)
    return day


class Entry(NamedTuple):
    id: int
    uid: str
    content: Content
    author_id: int | None  # None once the account is deleted
    author: str | None
    editor_id: int | None  # who wrote this version
    version: int
    confidence: float
    importance: float
    obsolete_since: date | None
    replaced_by: int | None
    created_at: float
    updated_at: float
    archived_at: float | None
    trashed_at: float | None
    access_count: int
    last_accessed_at: float | None
    last_decayed_at: float | None
    origin: str | None  # where an import took it from
    stale: str | None  # why the code that it is anchored to may no longer agree with it

    @property
    def obsolete(self) -> bool:
        return self.obsolete_since is not None

    @property
    def warning(self) -> str | None:
        """Return why the entry is stale, or None. An obsolete entry needs no such warning."""
        return None if self.obsolete else self.stale

    def as_of(self, day: date | None) -> "Entry":
        """Return the entry as it stood on a day. It is current if it became obsolete only after that day."""
        if day and self.obsolete_since and self.obsolete_since > day:
            return self._replace(obsolete_since=None, replaced_by=None)
        return self


@dataclass(frozen=True, slots=True)
class Version:
    number: int
    content: Content
    editor: str | None
    written_at: float


@dataclass(frozen=True, slots=True)
class Attachment:
    id: int
    entry_id: int
    name: str
    size: int
    created_at: float
