"""A scope's policy, and how far it trusts each source."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation.scores import clamp
from keepwell.domain.curation.state import RETENTIONS, Policy, Trust, capped, source_key
from keepwell.domain.errors import ForbiddenError
from keepwell.domain.text import checked
from keepwell.operations.core import audit, events
from keepwell.storage.curation import curation_rows
from keepwell.storage.entries.event_rows import Event


def get_policy(scope: ReadScope) -> Policy:
    return curation_rows.policy(scope.db)


def set_policy(scope: WriteScope, values: Mapping[str, Any]) -> Policy:
    with scope.transaction() as tx:
        old = curation_rows.policy(tx)
        new = old.changed(values)
        if scope.role != "owner" and any(getattr(new, name) < getattr(old, name) for name in RETENTIONS):
            raise ForbiddenError("A shorter retention removes data, so only the owner of the scope can set one.")
        curation_rows.put_policy(tx, new)
        audit.record(tx.transaction, "scope.configured", scope, detail="policy")
        events.record(
            tx, Event("brain_policy_set", "brain_policy", scope.info.uuid, "Updated brain policy", asdict(new))
        )
    return new


def list_trust(scope: ReadScope, limit: int, source: str | None = None) -> list[Trust]:
    """Return how far each source is trusted, the most trusted first, or only the row of `source`."""
    if key := source_key(source or ""):
        return list(curation_rows.trust_in(scope.db, [key]).values())
    return curation_rows.all_trust(scope.db, limit)


def set_trust(scope: WriteScope, source: str, trust: float, notes: str | None = None) -> Trust:
    key, notes = source_key(checked(source, "source", required=True)), capped(checked(notes or "", "notes"), 400)
    with scope.transaction() as tx:
        old = curation_rows.trust_in(tx, [key]).get(key)
        row = Trust(key, clamp(trust), notes, old.created_at if old else tx.now, tx.now)
        curation_rows.put_trust(tx, [row])
        payload = {"source": key, "trust": row.trust}
        events.record(tx, Event("memory_source_trust_set", "source", key, "Updated source trust score", payload))
    return row
