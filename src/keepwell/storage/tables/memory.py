"""The tables of entries and of the rows that belong to them."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from keepwell.storage.tables.base import Id, metadata, numbered, of_entry, owned_by, person, required


def _content() -> list[Column[Any]]:
    """Return the columns for the fields of `Content`, in the same order."""
    return [
        required("text", Text),
        required("event_date", Date),
        Column("given_title", Text),
        required("kind", Text),
        Column("key", Text),
        Column("source", Text),
        required("static", Boolean),
        required("tags", JSON),
        Column("tags_as_written", Text),
        required("refs", JSON),
        Column("marked_obsolete", Date),
        Column("marked_replaced_by", Id),
        Column("metadata", JSON(none_as_null=True)),
        required("user", Text, server_default=""),
    ]


def _where_set(*columns: str, given: str | None = None) -> Index:
    """Return an index of only the rows in which `given`, or else the last column, is set. Most saves skip it."""
    condition = text(f"{given or columns[-1]} IS NOT NULL")
    return Index(None, *columns, sqlite_where=condition, postgresql_where=condition)


_SHOWN = ("trashed_at", "archived_at")

entries = numbered(
    "entries",
    owned_by("scope_id", "scopes"),
    required("uid", Text),
    required("change", BigInteger),
    required("version", Integer),
    person("author_id"),
    Column("author_name", Text),  # of an author whom an archive names, and who has no account here
    person("editor_id"),
    required("confidence", Double),
    required("importance", Double),
    Column("obsolete_since", Date),  # this and `replaced_by` follow from the links and the mark
    Column("replaced_by", Id),
    required("created_at", Double),
    required("updated_at", Double),
    Column("archived_at", Double),
    Column("trashed_at", Double),
    required("access_count", BigInteger, default=0),
    Column("last_accessed_at", Double),
    Column("last_decayed_at", Double),
    Column("origin", Text),
    Column("origin_digest", Text),
    Column("provenance", Text),  # as domain/transfer/provenance.py writes it
    Column("stale", Text),
    Column("refs_now", JSON(none_as_null=True)),  # of a stale entry: its file references once it is confirmed
    required("digest", Text),
    required("model", Text),  # what made the vectors; empty if nothing has
    required("passages", Integer),
    *_content(),
    required("vectors", LargeBinary),  # one per passage, end to end
    UniqueConstraint("scope_id", "id"),
    UniqueConstraint("scope_id", "uid"),
    Index(None, "scope_id", "user", "id"),
    Index(None, "scope_id", "user", "change", "id"),
    # The columns after `id` let a count read the index alone.
    Index("ix_entries_by_date", "scope_id", "user", "event_date", "id", *_SHOWN, "obsolete_since", "kind"),
    Index("ix_entries_by_age", "scope_id", "user", "created_at", "id", *_SHOWN),
    Index(None, "scope_id", "user", "digest"),
    Index(None, "model"),
    # A key may be too long for one of PostgreSQL's B-trees.
    Index(None, "key", sqlite_where=text("key IS NOT NULL"), postgresql_using="hash"),
    _where_set("trashed_at"),
    _where_set("scope_id", "origin"),
    _where_set("scope_id", "marked_replaced_by"),
    # Without `user`, SQLite would prefer one of the indexes above to these, and read the whole scope.
    _where_set("scope_id", "user", "trashed_at"),
    _where_set("scope_id", "user", "archived_at"),
    _where_set("scope_id", "user", "obsolete_since", "id", given="stale"),
    _where_set("scope_id", "user", "trashed_at", "kind", given="key"),
)

# The versions before the current one, which is the entry itself.
versions = Table(
    "versions",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("entry_id", Id, primary_key=True),
    Column("number", Integer, primary_key=True),
    person("editor_id"),
    required("written_at", Double),
    *_content(),
    of_entry(),
)

passages = Table(
    "passages",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("entry_id", Id, primary_key=True),
    Column("position", Integer, primary_key=True),
    required("start", Integer),
    required("stop", Integer),
    required("token_bits", LargeBinary),
    of_entry(),
)

# An entry's row holds its tags, references and metadata. These three tables find entries by them.
entry_tags = Table(
    "entry_tags",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("entry_id", Id, primary_key=True),
    Column("key", Text, primary_key=True),
    required("name", Text),
    of_entry(),
    Index(None, "scope_id", "key", "entry_id"),
)

entry_refs = Table(
    "entry_refs",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("entry_id", Id, primary_key=True),
    Column("position", Integer, primary_key=True),
    required("type", Text),
    required("key", Text),
    Column("repo", Text),
    of_entry(),
)

entry_metadata = Table(
    "entry_metadata",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("entry_id", Id, primary_key=True),
    Column("key", LargeBinary, primary_key=True),  # as domain/metadata.py makes it
    of_entry(),
    Index(None, "scope_id", "key", "entry_id"),
)

# Which entry a save with an idempotency key made, so that the same request can be sent again.
save_receipts = Table(
    "save_receipts",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("key", Text, primary_key=True),
    required("request_digest", Text),
    required("entry_id", Id),
    of_entry(),
    Index(None, "scope_id", "entry_id"),
)

links = numbered(
    "links",
    required("scope_id", Id),
    required("uid", Text),
    required("from_id", Id),
    required("to_id", Id),
    required("type", Text),
    Column("label", Text),
    required("pairwise", Boolean),
    required("created_at", Double),
    of_entry("from_id"),
    of_entry("to_id"),
    UniqueConstraint("scope_id", "from_id", "to_id", "type"),
    UniqueConstraint("scope_id", "uid"),
    Index(None, "scope_id", "to_id"),
)

attachments = numbered(
    "attachments",
    required("scope_id", Id),
    required("entry_id", Id),
    required("name", Text),
    required("size", BigInteger),
    person("uploader_id"),
    required("created_at", Double),
    required("content", LargeBinary),
    of_entry(),
    Index(None, "scope_id", "entry_id"),
)

events = numbered(
    "events",
    owned_by("scope_id", "scopes"),
    required("uid", Text),
    required("type", Text),
    required("entity_type", Text),
    required("entity_id", Text),
    required("summary", Text),
    Column("payload", JSON(none_as_null=True)),
    person("actor_id"),
    required("created_at", Double),
    Index(None, "scope_id", "created_at", "id"),
    Index(None, "scope_id", "entity_id", "created_at", "id"),
)
