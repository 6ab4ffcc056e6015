"""Every text that a scope keeps of its entries, read a page at a time."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row, Select, select, tuple_

from keepwell.domain.entries import Content, Entry
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import in_scope
from keepwell.storage.entries import entry_rows
from keepwell.storage.tables import entries, links, versions
from keepwell.storage.tables.curation import aliases, resolutions, snapshot_items

_PAGE = 200


def all_entries(db: ScopeReader) -> Iterator[Entry]:
    """Yield the entries in the order of their numbers, with those that are archived or in the trash."""
    last = 0
    while page := entry_rows.load(
        db, entry_rows.ENTRIES.where(entries.c.id > last).order_by(entries.c.id).limit(_PAGE)
    ):
        yield from page
        last = page[-1].id


def earlier_versions(db: ScopeReader) -> Iterator[tuple[int, int, Content]]:
    """Yield each earlier version with its entry's number and its own."""
    columns = select(versions.c.entry_id, versions.c.number, *(versions.c[name] for name in entry_rows.CONTENT))
    for row in _paged(db, columns.where(in_scope(versions))):
        yield row[0], row[1], entry_rows.content_of(row[2:])


def snapshot_copies(db: ScopeReader) -> Iterator[tuple[int, Any]]:
    """Yield what snapshots hold about entries, each with its entry's number."""
    items = snapshot_items.c
    columns = select(items.snapshot_id, items.position, items.entry_id, items.item)
    for row in _paged(db, columns.where(in_scope(snapshot_items), items.entry_id.is_not(None))):
        yield row.entry_id, row.item


def link_labels(db: ScopeReader) -> Iterator[tuple[int, str]]:
    """Yield each label with the number of the entry that its link leads from."""
    columns = select(links.c.from_id, links.c.uid, links.c.label)
    for row in _paged(db, columns.where(in_scope(links), links.c.label.is_not(None))):
        yield row.from_id, row.label


def notes(db: ScopeReader) -> Iterator[tuple[int, str]]:
    """Yield the notes on conflicts and aliases, each with the number of an entry that it hangs on."""
    for entry_id, other_id in (resolutions.c["a_id", "b_id"], aliases.c["alias_id", "canonical_id"]):
        table = entry_id.table
        for row in _paged(
            db, select(entry_id, other_id, table.c.note).where(in_scope(table), table.c.note.is_not(None))
        ):
            yield row[0], row.note


def _paged(db: ScopeReader, statement: Select[*tuple[Any, ...]]) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield a query's rows a page at a time. The statement's first two columns must identify a row."""
    key = list(statement.selected_columns)[:2]
    rest = ordered = statement.order_by(*key).limit(_PAGE)
    while page := db.all(rest):
        yield from page
        rest = ordered.where(tuple_(*key) > tuple(page[-1][:2]))
