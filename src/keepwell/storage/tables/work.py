"""The tables that the processes of one installation share, so that they behave as one."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, Table, Text, false

from keepwell.storage.tables.base import Id, metadata, numbered, required

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("ends_at", BigInteger, primary_key=True),
    required("count", BigInteger),
)

jobs = numbered(
    "jobs",
    required("kind", Text),
    Column("singleton", Text, unique=True),  # set on a job of which one at a time is enough
    required("payload", JSON),
    required("run_at", Double, index=True),  # a lease moves it into the future
    required("attempts", Integer),
    Column("lane", Text, index=True),  # a process runs the jobs of one lane in turn
)

# What has been removed for good, until no file holds it any more. A row has only ids, which every copy shares.
erasures = numbered(
    "erasures",
    required("kind", Text),
    Column("scope_uuid", Text),
    Column("uid", Text),  # an entry's string id, or an account's UUID
    Column("number", Id),  # of an entry or an attachment
    required("is_compacted", Boolean, server_default=false()),  # The database itself has no trace of it.
)
