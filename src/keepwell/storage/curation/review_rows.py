"""The current entries that may need a person's attention, found without loading the others."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import func, select, union_all

from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.db.sql import among, in_scope, later
from keepwell.storage.entries.entry_rows import ACTIVE, LIVE, OF_USER
from keepwell.storage.tables import entries, links
from keepwell.storage.tables.curation import resolutions

_c = entries.c
_TWIN = (_c.id, _c.kind, _c.digest, _c.metadata)
_CURRENT = (in_scope(entries), ACTIVE, _c.obsolete_since.is_(None))


class Twin(NamedTuple):
    id: int
    kind: str
    digest: str
    metadata: dict[str, Any] | None


def _grouped(rows: Iterable[Sequence[Any]]) -> list[list[Twin]]:
    """Return the groups of two or more. Each row holds the value that its group shares, and then a `Twin`'s fields."""
    groups = ([Twin(*row[1:]) for row in group] for _, group in groupby(rows, lambda row: (row[0], row[2])))
    return [group for group in groups if len(group) > 1]


def with_one_key(db: ScopeReader, limit: int) -> list[list[Twin]]:
    """Return the groups of current entries with one key and kind, each newest first. `limit` counts entries."""
    key = func.lower(func.trim(_c.key)).label("folded")
    sharers = func.count().over(partition_by=(key, _c.kind)).label("sharers")
    keyed = select(key, *_TWIN, sharers).where(*_CURRENT, _c.key.is_not(None)).subquery().c
    chosen = select(*keyed["folded", "id", "kind", "digest", "metadata"]).where(keyed.sharers > 1)
    return _grouped(db.all(chosen.order_by(keyed.folded, keyed.kind, keyed.id.desc()).limit(limit)))


def with_one_text(db: ScopeReader, limit: int) -> list[list[Twin]]:
    # Apart, so that this reads only the index.
    shared = db.column(select(_c.digest).where(in_scope(entries), OF_USER).group_by(_c.digest).having(func.count() > 1))
    chosen = select(_c.digest.label("shared"), *_TWIN).where(*_CURRENT, among(_c.digest, "digests", shared))
    return _grouped(db.all(chosen.order_by(_c.digest, _c.kind, _c.id.desc()).limit(limit))) if shared else []


def contradictions(db: ScopeReader, limit: int) -> list[tuple[int, int]]:
    ends = (links.c.from_id, links.c.to_id)
    are_current = (select(_c.id).where(*_CURRENT, _c.id == end).exists() for end in ends)
    chosen = select(*ends).where(in_scope(links), links.c.type == "contradicts", *are_current)
    return [(row[0], row[1]) for row in db.all(chosen.order_by(links.c.id.desc()).limit(limit))]


def settled_pairs(db: ScopeReader) -> set[frozenset[int]]:
    """Return the pairs that need no review. One whose loser is current again, as after a restore, is not among them."""
    verdict = resolutions.c
    has_no_winner = verdict.canonical.is_(None) | (verdict.status == "dismissed")
    chosen = select(verdict.a_id, verdict.b_id).where(in_scope(resolutions), verdict.status != "needs_review")
    return set(map(frozenset, db.all(chosen.where(has_no_winner))))


def dismissed_pairs(db: ScopeReader, limit: int) -> list[tuple[int, int]]:
    """Return the pairs of current entries that someone has kept apart, the latest first."""
    ends = resolutions.c["a_id", "b_id"]
    are_current = (select(_c.id).where(*_CURRENT, _c.id == end).exists() for end in ends)
    chosen = select(*ends).where(in_scope(resolutions), resolutions.c.status == "dismissed", *are_current)
    return [(row[0], row[1]) for row in db.all(chosen.order_by(resolutions.c.updated_at.desc()).limit(limit))]


def unused_since(db: ScopeReader, moment: float, max_links: int, limit: int) -> list[int]:
    """Return the ids of the entries with few links that were not changed or recalled after a moment.

    Static entries are left out, and the longest unused comes first.
    """
    ends = union_all(
        *(select(end.label("id")).where(in_scope(links)) for end in links.c["from_id", "to_id"])
    ).subquery()
    well_linked = select(ends.c.id).group_by(ends.c.id).having(func.count() > max_links)
    used = later(_c.updated_at, _c.last_accessed_at)
    chosen = select(_c.id).where(
        *_CURRENT, _c.created_at <= moment, used <= moment, ~_c.static, _c.id.not_in(well_linked)
    )
    return db.column(chosen.order_by(used, _c.id).limit(limit))


def archived(db: ScopeReader, limit: int, offset: int) -> list[int]:
    chosen = select(_c.id).where(in_scope(entries), OF_USER, LIVE, _c.archived_at.is_not(None))
    return db.column(chosen.order_by(_c.archived_at.desc(), _c.id.desc()).limit(limit).offset(offset))
