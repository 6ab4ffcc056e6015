"""Queries about policy, source trust, conflict resolutions and aliases.

A row about an entry in the trash is hidden, and comes back when that entry is restored.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy import Select, Table, delete, select, union_all, update

from keepwell.domain.curation.state import Alias, Policy, Resolution, Trust
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import USER, among, in_scope
from keepwell.storage.tables import entries
from keepwell.storage.tables.curation import aliases, policies, resolutions, source_trust

_one, _other = entries.alias("one"), entries.alias("other")


def _about_pairs(table: Table, one: str, other: str, *columns: str) -> Select[*tuple[Any, ...]]:
    return (
        select(table.c.uid, _one.c.uid.label("one"), _other.c.uid.label("other"), *table.c[columns])
        .join_from(table, _one, _one.c.id == table.c[one])
        .join(_other, _other.c.id == table.c[other])
        .where(in_scope(table), _one.c.trashed_at.is_(None), _other.c.trashed_at.is_(None))
    )


_POLICY = select(policies.c.settings).where(in_scope(policies))
_TRUST = select(*source_trust.c[Trust._fields]).where(in_scope(source_trust))
_TRUST_IN = _TRUST.where(among(source_trust.c.source_key, "keys"))
_RESOLUTIONS = _about_pairs(resolutions, "a_id", "b_id", *Resolution._fields[3:])
_RESOLUTIONS_OF = union_all(
    _RESOLUTIONS.where(among(resolutions.c.a_id, "firsts")), _RESOLUTIONS.where(among(resolutions.c.b_id, "seconds"))
)
_ALIASES = _about_pairs(aliases, "canonical_id", "alias_id", *Alias._fields[3:])


def policy(db: ScopeReader) -> Policy:
    return Policy(**db.value(_POLICY) or {})


def put_policy(tx: ScopeWriter, new: Policy) -> None:
    tx.run(delete(policies).where(in_scope(policies)))
    tx.insert_all(policies, [{"settings": asdict(new)}])


def all_trust(db: ScopeReader, limit: int | None = None) -> list[Trust]:
    """Return how far each source is trusted, the most trusted first."""
    order = (source_trust.c.trust.desc(), source_trust.c.updated_at.desc())
    return [Trust(*row) for row in db.all(_TRUST.order_by(*order).limit(limit))]


def trust_in(db: ScopeReader, keys: Collection[str]) -> dict[str, Trust]:
    return {row[0]: Trust(*row) for row in db.all(_TRUST_IN, keys=keys)} if keys else {}


def put_trust(tx: ScopeWriter, rows: Iterable[Trust]) -> None:
    by_key = {row.source_key: row._asdict() for row in rows}
    tx.run(delete(source_trust).where(in_scope(source_trust), among(source_trust.c.source_key, "keys", by_key)))
    tx.insert_all(source_trust, list(by_key.values()))


def all_resolutions(db: ScopeReader) -> list[Resolution]:
    return [Resolution(*row) for row in db.all(_RESOLUTIONS.order_by(resolutions.c.updated_at.desc()))]


def resolutions_of(db: ScopeReader, ids: Collection[int]) -> dict[str, Resolution]:
    """Return the conflict resolutions that involve these entries, by the key of each pair."""
    found = (Resolution(*row) for row in db.all(_RESOLUTIONS_OF, firsts=ids, seconds=ids))
    return {resolution.pair: resolution for resolution in found}


def put_resolution(tx: ScopeWriter, resolution: Resolution, ids: Mapping[str, int]) -> None:
    """Store a conflict's resolution. `ids` maps the entries' string ids to their numbers."""
    row = resolution._asdict()
    ends = [ids[row.pop("a")], ids[row.pop("b")]]
    tx.run(delete(resolutions).where(in_scope(resolutions), resolutions.c.a_id.in_(ends), resolutions.c.b_id.in_(ends)))
    tx.insert_all(resolutions, [row | {"a_id": ends[0], "b_id": ends[1]}])


def remove_resolutions(tx: ScopeWriter, uids: Collection[str]) -> None:
    tx.run(delete(resolutions).where(in_scope(resolutions), among(resolutions.c.uid, "uids", uids)))


def all_aliases(db: ScopeReader, limit: int | None = None, *, every_user: bool = True) -> list[Alias]:
    chosen = _ALIASES if every_user else _ALIASES.where(_one.c.user == USER)
    order = (aliases.c.updated_at.desc(), aliases.c.alias_id)
    return [Alias(*row) for row in db.all(chosen.order_by(*order).limit(limit))]


def alias_of(db: ScopeReader, entry_id: int) -> Alias | None:
    row = db.first(_ALIASES.where(aliases.c.alias_id == entry_id))
    return Alias(*row) if row else None


def put_alias(tx: ScopeWriter, alias: Alias, ids: Mapping[str, int]) -> None:
    """Store an alias. It replaces the alias's earlier row, and any row that says the reverse."""
    row = alias._asdict()
    canonical_id, alias_id = ids[row.pop("canonical")], ids[row.pop("alias")]
    reverse = (aliases.c.alias_id == canonical_id) & (aliases.c.canonical_id == alias_id)
    for condition in (aliases.c.alias_id == alias_id, reverse):
        tx.run(delete(aliases).where(in_scope(aliases), condition))
    tx.insert_all(aliases, [row | {"canonical_id": canonical_id, "alias_id": alias_id}])


def remove_seen(tx: ScopeWriter) -> None:
    """Delete all conflict resolutions and aliases, except those about an entry in the trash."""
    trashed = select(entries.c.id).where(in_scope(entries), entries.c.trashed_at.is_not(None))
    for table, one, other in ((resolutions, "a_id", "b_id"), (aliases, "alias_id", "canonical_id")):
        tx.run(delete(table).where(in_scope(table), table.c[one].not_in(trashed), table.c[other].not_in(trashed)))


def remove_trust(tx: ScopeWriter) -> None:
    tx.run(delete(source_trust).where(in_scope(source_trust)))


def remove_policy(tx: ScopeWriter) -> None:
    tx.run(delete(policies).where(in_scope(policies)))


def reopen_dismissed(tx: ScopeWriter, entry_id: int) -> None:
    """Withdraw each verdict that an entry agrees with another, because it was given for the entry's earlier text."""
    dismissed = update(resolutions).where(in_scope(resolutions), resolutions.c.status == "dismissed")
    for end in resolutions.c["a_id", "b_id"]:
        tx.run(dismissed.where(end == entry_id).values(status="needs_review", updated_at=tx.now))
