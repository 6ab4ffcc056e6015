"""The few constructs that SQLite and PostgreSQL spell differently, and helpers for prebuilt statements."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import BigInteger, Boolean, ColumnElement, Dialect, FromClause, Text, TypeDecorator, bindparam, case
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType

SCOPE = bindparam("scope", type_=BigInteger)
USER = bindparam("for_user", type_=Text)


def in_scope(table: FromClause) -> ColumnElement[bool]:
    """Return the condition that every query on users' data needs. A `ScopeReader` supplies the scope's id."""
    return table.c.scope_id == SCOPE


def later(moment: ColumnElement[Any], other: ColumnElement[Any]) -> ColumnElement[Any]:
    """Return an expression for the greater of two values, of which the second may be null."""
    return case((other > moment, other), else_=moment)


class _List(TypeDecorator[Iterable[Any]]):
    impl = NullType
    cache_ok = True

    def process_bind_param(self, value: Iterable[Any] | None, dialect: Dialect) -> Any:
        values = list(value or ())
        return json.dumps(values) if dialect.name == "sqlite" else values


class _Among(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True
    _is_implicitly_boolean = True


def among(column: ColumnElement[Any], name: str, values: Iterable[Any] = ()) -> ColumnElement[bool]:
    """Return `column IN values` with one parameter for any number of values, so that the statement stays prepared."""
    return _Among(column, bindparam(name, list(values), type_=_List()))


@compiles(_Among, "sqlite")
def _among_on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} IN (SELECT value FROM json_each({values})))"


@compiles(_Among, "postgresql")
def _among_on_postgresql(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    kind = "text" if isinstance(element.clauses.clauses[0].type, Text) else "bigint"
    return f"({column} = ANY({values}::{kind}[]))"
