"""The tables that the processes of one installation share, so that they behave as one."""

from sqlalchemy import JSON, BigInteger, Column, Double, Integer, Table, Text

from keepwell.storage.tables.base import metadata, numbered, required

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
