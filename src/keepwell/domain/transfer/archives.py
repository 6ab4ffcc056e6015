"""A scope's entries and all that belongs to them, in a form that depends on no database.

Every export and every snapshot is made from an `Archive`, and every import and restore is turned into one. Keepwell's
zip and MemoryVault's JSON are two formats for it. The zip stores the entry and link types below field by field, so a
field may be added with a default, and none may be renamed.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any, Literal

from keepwell.domain.code.refs import Ref
from keepwell.domain.curation.state import Alias, Logged, Resolution, Snapshot, Trust
from keepwell.domain.entries import Content
from keepwell.domain.identity.accounts import SecretsPolicy
from keepwell.domain.metadata import Metadata
from keepwell.domain.watches import Watch

Files = Mapping[str, bytes]
"""This holds the content of attachments, by `ArchivedFile.path`."""
Strategy = Literal["merge", "overwrite", "skip_existing"]
"""This says what MemoryVault's import does with the entries that a scope already has."""

# A version names its successor by a string id, where `Content` has one database's number for it.
_SHARED = [each.name for each in fields(Content) if each.name not in ("marked_replaced_by", "metadata")]


# The types that spools hold have no slots, with which a frozen dataclass takes several times as long to pickle.
@dataclass(frozen=True)
class Person:
    name: str
    address_digest: str | None = None  # Another server knows the person by this SHA-256 of their email address.


@dataclass(frozen=True, kw_only=True)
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
    user: str = ""

    @classmethod
    def of(
        cls,
        content: Content,
        written_at: float,
        *,
        number: int = 1,
        editor: Person | None = None,
        successor: str | None = None,
    ) -> "ArchivedVersion":
        return cls(
            number=number,
            written_at=written_at,
            editor=editor,
            marked_replaced_by=successor,
            metadata=dict(content.metadata),
            **{name: getattr(content, name) for name in _SHARED},
        )

    def content(self, successor: int | None = None) -> Content:
        """Return what the version says. `successor` is the number that `marked_replaced_by` has in this database."""
        shared = {name: getattr(self, name) for name in _SHARED}
        return Content(marked_replaced_by=successor, metadata=Metadata(self.metadata), **shared)


@dataclass(frozen=True, slots=True)
class ArchivedFile:
    name: str
    created_at: float  # This is 0 if the source does not know it.
    path: str  # This is the key of its content in `Archive.files`. A snapshot keeps no content, and has no path.


@dataclass(frozen=True, kw_only=True)
class ArchivedEntry:
    uid: str
    versions: tuple[ArchivedVersion, ...]  # The current version is the last.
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
    provenance: str | None = None
    stale: str | None = None
    refs_now: tuple[Ref, ...] = ()
    attachments: tuple[ArchivedFile, ...] = ()
    complete: bool = True  # This is False if the source may not know of dates, references, marks and metadata.

    @property
    def now(self) -> ArchivedVersion:
        return self.versions[-1]


@dataclass(frozen=True)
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
    """A whole scope. Entries and links are in the order of saving, and the other lists have the newest first.

    A list that grows with the scope may be a `Spool`, so it is read in order and never copied whole.
    """

    name: str = ""
    context: str = ""
    instructions: str = ""
    language: str = "en"
    context_ranking: bool = True
    secrets: SecretsPolicy | None = None  # This is set if the owner has chosen a policy.
    history_days: int | None = None
    entries: Sequence[ArchivedEntry] = ()
    links: Sequence[ArchivedLink] = ()
    files: Files = field(default_factory=dict, repr=False)
    trust: Sequence[Trust] = ()
    resolutions: Sequence[Resolution] = ()
    aliases: Sequence[Alias] = ()
    policy: Mapping[str, Any] = field(default_factory=dict)
    changelog: Sequence[Logged] = ()
    watches: Sequence[Watch] = ()
    snapshots: Iterable[tuple[Snapshot, dict[str, Any]]] = ()  # Each holds an archive, in MemoryVault's spelling.


@dataclass(slots=True)
class Counts:
    """What was taken from an archive."""

    memories: int = 0
    links: int = 0
    trust: int = 0
    resolutions: int = 0
    aliases: int = 0
    changelog: int = 0
    watches: int = 0
    snapshots: int = 0
    skipped: int = 0  # These were there already, or are links that the author rule or a cycle forbids.
    paused_webhooks: int = 0
    lost_attachments: int = 0  # The archive names these without their content, and the scope no longer has them.
