"""A fast path to the database driver for the five reads that every search makes.

These reads run just after the model has emptied the processor's caches, when SQLAlchemy's general path costs more than
the queries themselves.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from sqlalchemy import CompoundSelect, Dialect, Executable, Select
from sqlalchemy.engine.interfaces import DBAPICursor

Query = Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]]
Q = TypeVar("Q", bound=Query)

OFTEN: dict[Executable, Query] = {}


def often(statement: Q) -> Q:
    """Mark a module's constant statement for the fast path. Its rows must then be read by position, not by name."""
    OFTEN[statement] = statement
    return statement


class Prepared:
    def __init__(self, statement: Query, dialect: Dialect) -> None:
        self._dialect = dialect
        self._compiled = statement.compile(dialect=dialect)
        self._types = [column.type.dialect_impl(dialect) for column in statement.selected_columns]
        self._writers = {
            name: write
            for bind, name in self._compiled.bind_names.items()
            if (write := bind.type.dialect_impl(dialect).bind_processor(dialect))
        }
        self._readers: list[tuple[int, Any]] | None = None

    def rows(self, cursor: DBAPICursor, parameters: Mapping[str, Any]) -> list[Any]:
        values = self._compiled.construct_params(dict(parameters))
        values.update({name: write(values[name]) for name, write in self._writers.items()})
        order = self._compiled.positiontup
        cursor.execute(self._compiled.string, values if order is None else [values[name] for name in order])
        if self._readers is None:
            described = zip(self._types, cursor.description, strict=True)
            readers = (type.result_processor(self._dialect, column[1]) for type, column in described)
            self._readers = [(position, read) for position, read in enumerate(readers) if read]
        rows = list(map(list, cursor.fetchall()))
        for position, read in self._readers:
            for row in rows:
                row[position] = read(row[position])
        return rows
