"""The changelog of a scope."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, func, select

from keepwell.domain.curation.state import Logged
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.entries.entry_rows import OF_USER
from keepwell.storage.tables import entries, events

_LOGGED = select(*events.c[Logged._fields]).where(in_scope(events))
# An event about several entries names them in its payload, and the first one stands for all.
_NAMED = (events.c.payload[path].as_string() for path in ("from_id", "a_id", ("ids", 0)))
_OF_ANOTHER_USER = exists().where(
    in_scope(entries), entries.c.uid == func.coalesce(*_NAMED, events.c.entity_id), ~OF_USER
)


class Event(NamedTuple):
    """What happened, for the changelog and for watches. The payload never holds an entry's text."""

    type: str
    entity_type: str
    entity_id: str
    summary: str
    payload: dict[str, Any] | None = None


def insert(tx: ScopeWriter, logged: Logged) -> int:
    return tx.insert(events, actor_id=tx.actor_id, **logged._asdict())


def insert_all(tx: ScopeWriter, lines: Sequence[Logged]) -> None:
    tx.insert_all(events, [line._asdict() | {"actor_id": tx.actor_id} for line in lines])


def ids_of(tx: ScopeWriter, uids: Collection[str]) -> dict[str, int]:
    """Return the numbers of events that this transaction has recorded, by their string ids."""
    recorded = select(events.c.uid, events.c.id).where(in_scope(events), events.c.created_at == tx.now)
    return {row.uid: row.id for row in tx.all(recorded.where(among(events.c.uid, "uids", uids)))}


def insert_missing(tx: ScopeWriter, lines: Sequence[Logged]) -> None:
    new = {line.uid: line for line in lines}
    present = set(tx.column(select(events.c.uid).where(in_scope(events), among(events.c.uid, "uids", new))))
    insert_all(tx, [line for uid, line in new.items() if uid not in present])


def by_id(db: ScopeReader, event_id: int) -> Logged | None:
    row = db.first(_LOGGED.where(events.c.id == event_id))
    return Logged(*row) if row else None


_LATEST = _LOGGED.order_by(events.c.created_at.desc(), events.c.id.desc())


def each_latest(db: ScopeReader) -> Iterator[Logged]:
    return (Logged(*row) for row in db.each(_LATEST))


def latest(
    db: ScopeReader,
    limit: int | None = None,
    since: float | None = None,
    type: str | None = None,
    entity_id: str | None = None,
    offset: int | None = None,
    *,
    every_user: bool = True,
) -> list[Logged]:
    statement = (_LATEST if every_user else _LATEST.where(~_OF_ANOTHER_USER)).limit(limit).offset(offset)
    if since is not None:
        statement = statement.where(events.c.created_at >= since)
    if type:
        statement = statement.where(events.c.type == type)
    if entity_id:
        statement = statement.where(events.c.entity_id == entity_id)
    return [Logged(*row) for row in db.all(statement)]


def count(db: ScopeReader, type: str) -> int:
    return int(db.value(select(func.count()).where(in_scope(events), events.c.type == type)))


def earliest_moment(db: ScopeReader) -> float | None:
    moment: float | None = db.value(select(func.min(events.c.created_at)).where(in_scope(events)))
    return moment


def remove_about(tx: ScopeWriter, entity_ids: Collection[str]) -> None:
    tx.run(delete(events).where(in_scope(events), among(events.c.entity_id, "ids", entity_ids)))


def remove_before(tx: ScopeWriter, moment: float) -> None:
    tx.run(delete(events).where(in_scope(events), events.c.created_at < moment))


def remove_all(tx: ScopeWriter) -> None:
    tx.run(delete(events).where(in_scope(events)))
