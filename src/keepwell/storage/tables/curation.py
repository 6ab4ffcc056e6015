"""What is known about a scope's entries beyond their text: trust, aliases, conflicts, snapshots and watches."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKeyConstraint,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from keepwell.storage.tables.base import Id, metadata, numbered, of_entry, owned_by, required


def _stamps() -> list[Column[Any]]:
    return [required("created_at", Double), required("updated_at", Double)]


policies = Table("policies", metadata, owned_by("scope_id", "scopes", primary_key=True), required("settings", JSON))

source_trust = Table(
    "source_trust",
    metadata,
    owned_by("scope_id", "scopes", primary_key=True),
    Column("source_key", Text, primary_key=True),
    required("trust", Double),
    Column("notes", Text),
    *_stamps(),
)

resolutions = Table(
    "resolutions",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("a_id", Id, primary_key=True),
    Column("b_id", Id, primary_key=True),
    required("uid", Text),
    required("status", Text),
    Column("canonical", Text),  # the string id of one of the two
    Column("note", Text),
    *_stamps(),
    of_entry("a_id"),
    of_entry("b_id"),
    Index(None, "scope_id", "b_id"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("alias_id", Id, primary_key=True),
    required("canonical_id", Id),
    required("uid", Text),
    Column("note", Text),
    required("confidence", Double),
    *_stamps(),
    of_entry("alias_id"),
    of_entry("canonical_id"),
    Index(None, "scope_id", "canonical_id"),
)

snapshots = numbered(
    "snapshots",
    owned_by("scope_id", "scopes"),
    required("uid", Text),
    Column("label", Text),
    Column("summary", Text),
    required("memory_count", Integer),
    required("link_count", Integer),
    required("created_at", Double),
    UniqueConstraint("scope_id", "id"),
    UniqueConstraint("scope_id", "uid"),
)

# An item hangs on the entries that it is about, so that whatever removes an entry takes it out of every snapshot.
snapshot_items = Table(
    "snapshot_items",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("snapshot_id", Id, primary_key=True),
    Column("position", Integer, primary_key=True),
    required("section", Text),
    Column("entry_id", Id),
    Column("other_id", Id),
    required("item", JSON),
    ForeignKeyConstraint(["scope_id", "snapshot_id"], ["snapshots.scope_id", "snapshots.id"], ondelete="CASCADE"),
    of_entry(),
    of_entry("other_id"),
    Index(None, "scope_id", "entry_id"),
    Index(None, "scope_id", "other_id"),
)

# A watch hangs on its maker's membership, so that nobody hears of a scope after leaving it.
watches = numbered(
    "watches",
    required("scope_id", Id),
    required("user_id", Id),
    required("uid", Text),
    required("name", Text),
    required("event_types", JSON),
    Column("query", Text),
    Column("webhook_url", Text),
    Column("sealed_secret", Text),
    required("active", Boolean),
    *_stamps(),
    Column("last_triggered_at", Double),
    Column("last_error", Text),
    # The key or app that made it. There is no foreign key, since a watch stays paused after that row is swept away.
    Column("credential_id", Id),
    required("entries_only", Boolean, server_default=false()),
    ForeignKeyConstraint(["scope_id", "user_id"], ["members.scope_id", "members.user_id"], ondelete="CASCADE"),
    UniqueConstraint("scope_id", "uid"),
)
