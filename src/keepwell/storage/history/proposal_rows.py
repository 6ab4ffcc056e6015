"""The passages of history that wait for a person to accept or dismiss them."""

from collections.abc import Mapping

from sqlalchemy import delete, select

from keepwell.domain.proposals import Proposal
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.tables import entries
from keepwell.storage.tables.history import proposals, records

_c = proposals.c


def add_new(tx: ScopeWriter, by_digest: Mapping[str, tuple[int, Proposal]]) -> None:
    """Add proposals, each given with its record's id, apart from those that are waiting already."""
    waiting = set(tx.column(select(_c.digest).where(in_scope(proposals), among(_c.digest, "digests", by_digest))))
    rows = [{"digest": digest, "entry_id": id, **each._asdict()} for digest, (id, each) in by_digest.items()]
    tx.insert_all(proposals, [row for row in rows if row["digest"] not in waiting])


def latest(db: ScopeReader, limit: int, only: int | None = None) -> list[tuple[int, int, Proposal]]:
    """Return proposals, each after its own id and its record's, with the last that was said first.

    Those of turns that were taken back are left out.
    """
    statement = (
        select(proposals)
        .join(records, (records.c.scope_id == _c.scope_id) & (records.c.entry_id == _c.entry_id))
        .join(entries, entries.c.id == _c.entry_id)
        .where(in_scope(proposals), entries.c.marked_obsolete.is_(None), *([_c.id == only] if only else []))
    )
    rows = db.all(statement.order_by(records.c.at.desc(), _c.id).limit(limit))
    return [(row.id, row.entry_id, Proposal(row.kind, row.quote, row.said_by)) for row in rows]


def remove(tx: ScopeWriter, proposal_id: int) -> list[str]:
    """Delete a proposal, and return its digest if it was there."""
    return tx.column(delete(proposals).where(in_scope(proposals), _c.id == proposal_id).returning(_c.digest))
