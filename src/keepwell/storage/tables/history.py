"""History. Each record is an entry in a hidden scope, called a store, with a row here for what an entry lacks."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text, UniqueConstraint

from keepwell.storage.tables.base import Id, metadata, numbered, of_entry, owned_by, required

records = Table(
    "history_records",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("entry_id", Id, primary_key=True),
    required("kind", Text),
    required("at", Double),
    required("prompt_length", Integer),  # the entry's text is the prompt, a blank line and the answer
    required("files", JSON),
    required("refs", JSON),
    Column("repo", Text),
    Column("branch", Text),
    Column("client", Text),
    Column("conversation", Text),
    Column("commit", Text),
    Column("author", Text),
    Column("conclusion_length", Integer),
    of_entry(),
    Index(None, "scope_id", "at", "entry_id"),
    Index(None, "scope_id", "conversation", "at"),
    Index(None, "scope_id", "branch", "at"),
)

edits = numbered(
    "history_edits",
    required("scope_id", Id),
    required("entry_id", Id),
    required("path", Text),
    required("lines", JSON),
    required("is_blind", Boolean),
    required("hashes", LargeBinary),
    of_entry(),
    Index(None, "scope_id", "entry_id"),
    Index(None, "scope_id", "path"),
)

proposals = numbered(
    "history_proposals",
    required("scope_id", Id),
    required("entry_id", Id),
    required("digest", Text),
    required("kind", Text),
    required("said_by", Text),
    required("quote", Text),
    of_entry(),
    UniqueConstraint("scope_id", "digest"),
    Index(None, "scope_id", "entry_id"),
)

# A fork copies exchanges. Each is stored under the conversation that was read first, and listed here for the others.
forks = Table(
    "history_forks",
    metadata,
    Column("scope_id", Id, primary_key=True),
    Column("entry_id", Id, primary_key=True),
    Column("conversation", Text, primary_key=True),
    of_entry(),
)

# Each machine that captures leaves a random token. If it misses that later, the database was restored from a backup.
checkpoints = Table(
    "history_checkpoints",
    metadata,
    owned_by("scope_id", "scopes", primary_key=True),
    Column("token", Text, primary_key=True),
)

# The digests of what must not come back: forgotten conversations and exchanges, and settled proposals.
tombstones = Table(
    "history_tombstones",
    metadata,
    owned_by("scope_id", "scopes", primary_key=True),
    Column("digest", Text, primary_key=True),
)
