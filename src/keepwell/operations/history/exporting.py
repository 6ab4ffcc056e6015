"""A person's own history, in the form in which the route that captures history takes it."""

import base64
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from keepwell.access import ReadScope
from keepwell.domain.history import Captured
from keepwell.operations.core import audit
from keepwell.operations.history import stores
from keepwell.storage.history import record_rows

_AT_ONCE = 50


def own_records(scope: ReadScope) -> Iterator[dict[str, Any]]:
    """Yield the exchanges and commits that the caller has captured. An exchange comes once more for each fork."""
    audit.record_alone(scope.runtime, "history.exported", scope)
    for store in scope.history_stores():
        before = None
        while records := record_rows.latest(store.db, _AT_ONCE, before=before):
            before, ids = (records[-1].said.at, records[-1].id), [record.id for record in records]
            edits, forks = record_rows.edits_of(store.db, ids), record_rows.forks_of(store.db, ids)
            for record in records:
                if record.person_id == scope.caller.user.id and not stores.is_own_copy(scope, record):
                    said = replace(record.said, edits=tuple(edits[record.id]), pushed=not record.is_private)
                    yield _as_json(said)
                    yield from (_as_json(replace(said, conversation=fork)) for fork in forks[record.id])


def _as_json(said: Captured) -> dict[str, Any]:
    edits = [edit._asdict() | {"hashes": base64.b64encode(edit.hashes).decode()} for edit in said.edits]
    return asdict(said) | {"edits": edits}
