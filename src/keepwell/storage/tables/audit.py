"""The audit log. It has no foreign keys, since a row outlives the people and the scope that it names."""

from sqlalchemy import Column, Double, Index, Text

from keepwell.storage.tables.base import numbered, required

audit_log = numbered(
    "audit_log",
    required("at", Double),
    required("action", Text),
    Column("actor", Text),
    Column("credential", Text),
    Column("address", Text),
    Column("account", Text),
    Column("scope_uuid", Text),
    Column("scope_name", Text),
    Column("detail", Text),
    Index(None, "at", "id"),
    Index(None, "scope_uuid", "action", "at", "id"),
    *(Index(None, column, "at", "id") for column in ("action", "actor", "account", "scope_uuid")),
)
