"""What all tables share. Moments are Unix seconds, as floats."""

from typing import Any

from sqlalchemy import BigInteger, Column, ForeignKey, ForeignKeyConstraint, Integer, MetaData, Table
from sqlalchemy.sql.schema import SchemaItem

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

Id = BigInteger().with_variant(Integer, "sqlite")


def numbered(name: str, *items: SchemaItem) -> Table:
    """Return a table with an integer `id` that is never given out twice."""
    return Table(name, metadata, Column("id", Id, primary_key=True), *items, sqlite_autoincrement=True)


def required(name: str, type: Any, *items: SchemaItem, **options: Any) -> Column[Any]:
    return Column(name, type, *items, nullable=False, **options)


def owned_by(name: str, table: str, **options: Any) -> Column[Any]:
    """Return a foreign key column whose row is deleted together with its owner."""
    return required(name, Id, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def person(name: str) -> Column[Any]:
    """Return a column for the person who did something. The row stays when their account is deleted."""
    return Column(name, Id, ForeignKey("users.id", ondelete="SET NULL"))


def of_entry(column: str = "entry_id") -> ForeignKeyConstraint:
    """Return a foreign key to an entry. It includes the scope, so that a row cannot point into another scope."""
    return ForeignKeyConstraint(["scope_id", column], ["entries.scope_id", "entries.id"], ondelete="CASCADE")
