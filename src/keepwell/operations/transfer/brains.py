"""A scope as a whole: exporting and importing it in MemoryVault's format, and purging it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.transfer.bundles import Counts, Strategy
from keepwell.domain.watches import Watch
from keepwell.formats import memoryvault
from keepwell.operations.core import events
from keepwell.operations.transfer import bundles, snapshots
from keepwell.operations.webhooks import watches
from keepwell.storage.background import watch_rows
from keepwell.storage.curation import curation_rows, memory_rows, snapshot_rows
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.entries import event_rows, link_rows, trash_rows
from keepwell.storage.entries.event_rows import Event


class Purged(NamedTuple):
    memories: int
    links: int


def export_brain(scope: ReadScope, *, with_snapshots: bool = True, with_memories: bool = True) -> dict[str, Any]:
    """The file's JSON. It holds no webhook's secret, and their URLs only for one who may write."""
    with scope.snapshot() as db:
        bundle = replace(
            bundles.gather(scope, db, archived_too=True),
            changelog=event_rows.latest(db),
            watches=[watch if scope.can_write else watch._replace(webhook_url=None) for watch in watch_rows.newest(db)],
            snapshots=snapshots.exported(db) if with_snapshots else (),
        )
        return memoryvault.write_export(
            bundle if with_memories else replace(bundle, memories=(), links=()), time.time()
        )


def import_brain(scope: WriteScope, document: Any, strategy: Strategy = "merge") -> Counts:
    """Take in an export's parsed JSON, all or nothing. The new entries are embedded in the background."""
    overwrite = strategy == "overwrite"
    if overwrite:
        scope = scope.as_owner()
    bundle = memoryvault.read_export(document, time.time())
    rows = sum(map(len, (bundle.memories, bundle.links, bundle.changelog, bundle.resolutions, bundle.aliases)))
    if rows + len(bundle.trust) > (limit := scope.runtime.settings.max_import_rows):
        raise TooLargeError(
            "An import takes {limit:,} rows at once. Split it, or raise KEEPWELL_MAX_IMPORT_ROWS.", limit=limit
        )
    if overwrite and not bundle.memories:
        raise InvalidError("An overwrite needs at least one memory with content. Nothing was changed.")
    scope.runtime.tally.flush()
    with scope.transaction() as tx:
        if overwrite:
            _clear(tx)
        counts = bundles.bring_in(scope, tx, bundle, alone=overwrite, keep_existing=strategy == "skip_existing")
        event_rows.insert_missing(tx, bundle.changelog[::-1])
        _adopt_watches(tx, bundle.watches)
        counts.changelog, counts.watches = len(bundle.changelog), len(bundle.watches)
        counts.snapshots = snapshots.adopt(tx, bundle.snapshots)
        summary, payload = (
            f"Imported brain data ({strategy})",
            {"strategy": strategy, **memoryvault.named_counts(counts)},
        )
        events.record(tx, Event("brain_data_imported", "brain", scope.info.uuid, summary, payload))
    scope.runtime.tally.flush_if_possible()  # lets go of recalls that it remembers from before
    return counts


def _adopt_watches(tx: ScopeWriter, brought: Sequence[Watch]) -> None:
    """A watch that is there already is left as it is, with its secret."""
    unmatched, new = watch_rows.newest(tx), []
    for watch in brought:
        same = (old for old in unmatched if (old.name, old.event_types, old.query) == watch[1:4])
        if twin := next((old for old in same if watch.webhook_url in (None, old.webhook_url)), None):
            unmatched.remove(twin)
        else:
            new.append(watch)
    watches.check_room(tx, len(new))
    for watch in reversed(new):
        watch_rows.insert(tx, watch)


def _clear(tx: ScopeWriter) -> None:
    watch_rows.remove_all(tx)
    event_rows.remove_all(tx)
    curation_rows.remove_trust(tx)


def purge(scope: OwnerScope) -> Purged:
    """Remove everything in the scope for good, its trash, snapshots and changelog included."""
    with scope.transaction() as tx:
        purged = Purged(len(memory_rows.live_ids(tx)), link_rows.count_all(tx).total())
        snapshot_rows.keep_newest(tx, 0)
        trash_rows.remove_everything(tx)
        curation_rows.remove_policy(tx)
        _clear(tx)
    return purged
