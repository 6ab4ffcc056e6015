"""Queries for the overview of a scope: its tags, its authors, and its entries as the nodes of a graph."""

from datetime import date
from typing import NamedTuple

from sqlalchemy import func, select

from keepwell.domain.entries import Content
from keepwell.domain.links import Edge
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries.entry_rows import ACTIVE
from keepwell.storage.tables import entries, entry_tags, links, users

_LABEL_CHARACTERS = 200


class Node(NamedTuple):
    id: int
    label: str
    obsolete: bool
    tags: list[str]


def latest_tags_and_authors(db: ScopeReader, limit: int) -> list[tuple[list[str], int | None, str | None]]:
    rows = db.all(
        select(entries.c.tags, users.c.id, users.c.name)
        .outerjoin_from(entries, users, users.c.id == entries.c.author_id)
        .where(in_scope(entries), ACTIVE)
        .order_by(entries.c.event_date.desc(), entries.c.id.desc())
        .limit(limit)
    )
    return [(tags, author_id, author) for tags, author_id, author in rows]


def tags_containing(db: ScopeReader, part: str, limit: int) -> list[str]:
    """Return the scope's tags whose key contains this text. Those that start with it come first."""
    key = entry_tags.c.key
    found = select(key).where(in_scope(entry_tags), key.contains(part, autoescape=True)).group_by(key)
    keys = found.order_by(key.startswith(part, autoescape=True).desc(), func.length(key), key).limit(limit).subquery()
    is_active = select(ACTIVE).where(entries.c.id == entry_tags.c.entry_id).scalar_subquery()
    spelling = select(entry_tags.c.name).where(in_scope(entry_tags), key == keys.c.key, is_active).limit(1)
    return list(filter(None, db.column(select(spelling.scalar_subquery()).select_from(keys))))


def nodes(db: ScopeReader, limit: int) -> list[Node]:
    """Return the nodes of the graph: the newest linked entries, and then the newest of the others."""
    ends = (
        select(end).where(in_scope(links)).group_by(end).order_by(end.desc()) for end in links.c["from_id", "to_id"]
    )
    linked = sorted({id for each in ends for id in db.column(each.limit(limit))})[-limit:]
    start = func.substr(entries.c.text, 1, _LABEL_CHARACTERS)
    newest = (
        select(entries.c.id, start, entries.c.given_title, entries.c.key, entries.c.obsolete_since, entries.c.tags)
        .where(in_scope(entries), ACTIVE)
        .order_by(entries.c.id.desc())
    )
    rows = [*db.all(newest.where(among(entries.c.id, "linked", linked)).limit(limit))]
    if len(rows) < limit:
        rows += db.all(newest.where(~among(entries.c.id, "ids", [row.id for row in rows])).limit(limit - len(rows)))
    return [
        Node(id, Content(text=text, given_title=title, key=key, event_date=date.min).label, since is not None, tags)
        for id, text, title, key, since, tags in rows
    ]


def edges_among(db: ScopeReader, ids: set[int], limit: int) -> list[Edge]:
    # With both ends in the statement, SQLite probes its index once for every pair of ids.
    starting = select(links.c.from_id, links.c.to_id, links.c.type).where(
        in_scope(links), among(links.c.from_id, "ids", ids)
    )
    return [Edge(*row) for row in db.all(starting) if row.to_id in ids][:limit]
