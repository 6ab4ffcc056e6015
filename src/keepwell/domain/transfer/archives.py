"""A scope with all that hangs on its entries, apart from any one database.

These are the fields of the archive file: one may be added with a default, and none renamed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from keepwell.domain.refs import Ref


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    address_digest: str | None = None  # SHA-256 of their email address, by which another server knows them


@dataclass(frozen=True, slots=True, kw_only=True)
class ArchivedVersion:
    number: int
    written_at: float
    editor: Person | None = None
    text: str
    event_date: date
    given_title: str | None = None
    kind: str = "note"
    key: str | None = None
    source: str | None = None
    static: bool = False
    tags: tuple[str, ...] = ()
    tags_as_written: str | None = None
    refs: tuple[Ref, ...] = ()
    marked_obsolete: date | None = None
    marked_replaced_by: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ArchivedFile:
    name: str
    created_at: float
    path: str  # in the zip


@dataclass(frozen=True, slots=True, kw_only=True)
class ArchivedEntry:
    uid: str
    versions: tuple[ArchivedVersion, ...]  # the current one last
    author: Person | None = None
    confidence: float
    importance: float
    created_at: float
    archived_at: float | None = None
    trashed_at: float | None = None
    access_count: int = 0
    last_accessed_at: float | None = None
    last_decayed_at: float | None = None
    origin: str | None = None
    origin_digest: str | None = None
    stale: str | None = None
    refs_now: tuple[Ref, ...] = ()
    attachments: tuple[ArchivedFile, ...] = ()


@dataclass(frozen=True, slots=True)
class ArchivedLink:
    uid: str
    start: str
    end: str
    type: str
    label: str | None
    pairwise: bool
    created_at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Archive:
    name: str
    context: str = ""
    instructions: str = ""
    language: str = "en"
    context_ranking: bool = True
    entries: tuple[ArchivedEntry, ...]  # in the order of saving
    links: tuple[ArchivedLink, ...] = ()
    curation: dict[str, Any] = field(default_factory=dict)  # trust, snapshots and so on, as MemoryVault's export


Files = Mapping[str, bytes]
"""The content of attachments, by their path in the zip."""
