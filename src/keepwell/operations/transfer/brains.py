"""Exporting and importing a whole scope in MemoryVault's format, and purging a scope."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.transfer.archives import Archive, Counts, Strategy
from keepwell.formats import memoryvault
from keepwell.formats.exports.streams import json_file
from keepwell.operations.core import audit, events
from keepwell.operations.transfer import exporting
from keepwell.operations.transfer.engine.merge import Merge
from keepwell.operations.transfer.engine.rules import ArchiveWins, OnlyTheArchive, Rules, StoredWins
from keepwell.storage.background import watch_rows
from keepwell.storage.curation import curation_rows, memory_rows, snapshot_rows
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.entries import event_rows, link_rows, trash_rows
from keepwell.storage.entries.event_rows import Event
from keepwell.storage.history import moving, store_rows

_RULES: dict[Strategy, type[Rules]] = {"merge": ArchiveWins, "overwrite": OnlyTheArchive, "skip_existing": StoredWins}


class Purged(NamedTuple):
    memories: int
    links: int


def export_brain(scope: ReadScope, *, with_snapshots: bool = True) -> Iterator[bytes]:
    """Return MemoryVault's export file, which has no attachments."""
    audit.record_alone(scope.runtime, "scope.exported", scope, detail="memoryvault")
    with scope.snapshot() as db:
        archive = exporting.with_history(scope, db, exporting.curation(db), with_snapshots=with_snapshots)
        entries, links = exporting.newest(scope, db)
        bare = (replace(entry, attachments=()) if entry.attachments else entry for entry in entries)
        return json_file(memoryvault.write_export(archive, bare, links, time.time()))


def read_brain(scope: ReadScope, document: Any) -> Archive:
    """Read an export's parsed JSON, unless it is too much for one transaction."""
    archive = memoryvault.read_export(document, time.time())
    lists = (archive.entries, archive.links, archive.changelog, archive.resolutions, archive.aliases, archive.trust)
    if sum(map(len, lists)) > (limit := scope.runtime.settings.max_import_rows):
        raise TooLargeError(
            "An import takes {limit:,} rows at once. Split it, or raise KEEPWELL_MAX_IMPORT_ROWS.", limit=limit
        )
    return archive


def import_brain(scope: WriteScope, document: Any, strategy: Strategy = "merge") -> Counts:
    """Take in an export's parsed JSON as MemoryVault does: all or nothing, and with one event for the whole."""
    if strategy == "overwrite":
        scope = scope.as_owner()
    archive = read_brain(scope, document)
    if strategy == "overwrite" and not archive.entries:
        raise InvalidError("An overwrite needs at least one memory with content. Nothing was changed.")
    return merge_at_once(Merge(scope, archive, _RULES[strategy](), announce=False), strategy)


def merge_at_once(merge: Merge, strategy: Strategy = "merge") -> Counts:
    """Run a merge in one transaction. The new entries are embedded in the background."""
    scope = merge.scope
    scope.runtime.tally.flush()
    with scope.transaction() as tx:
        if strategy == "overwrite":
            _clear(tx)
        record_import(scope, tx, merge.run_in(tx), strategy)
    scope.runtime.tally.flush_if_possible()  # The tally lets go of the recalls that it remembers from before.
    return merge.counts


def record_import(scope: WriteScope, tx: ScopeWriter, counts: Counts, strategy: Strategy = "merge") -> None:
    summary, payload = f"Imported brain data ({strategy})", {"strategy": strategy, **memoryvault.named_counts(counts)}
    events.record(tx, Event("brain_data_imported", "brain", scope.info.uuid, summary, payload))


def _clear(tx: ScopeWriter) -> None:
    watch_rows.remove_all(tx)
    event_rows.remove_all(tx)
    curation_rows.remove_trust(tx)


def purge(scope: OwnerScope) -> Purged:
    """Remove everything in the scope for good, its trash, history, snapshots and changelog included.

    Only the other members' private history is kept, which moves to their personal scopes.
    """
    with scope.transaction() as tx:
        purged = Purged(len(memory_rows.live_ids(tx)), link_rows.count_all(tx).total())
        snapshot_rows.keep_newest(tx, 0)
        trash_rows.remove_everything(tx)
        erasure_rows.add(tx.transaction, "contents", scope.id)
        audit.record(tx.transaction, "scope.purged", scope)
        moving.move_others_private(tx.transaction, scope.id, scope.caller.user.id)
        store_rows.empty(tx.transaction, scope.id)
        curation_rows.remove_policy(tx)
        _clear(tx)
    scrub(scope.runtime)
    return purged
