"""Writing the rest of an archive: trust, conflict resolutions, aliases, policy, watches and the changelog."""

from collections.abc import Mapping, Sequence

from keepwell.access import WriteScope
from keepwell.domain.curation.state import RETENTIONS
from keepwell.domain.transfer.archives import Archive, Counts
from keepwell.domain.watches import IMPORTED, Watch
from keepwell.operations.transfer import snapshot_store
from keepwell.operations.webhooks import watches
from keepwell.spools import batched
from keepwell.storage.background import watch_rows
from keepwell.storage.curation import curation_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import event_rows

_LINES_AT_ONCE = 500


def write(scope: WriteScope, tx: ScopeWriter, archive: Archive, ids: Mapping[str, int], counts: Counts) -> None:
    resolutions = [each for each in archive.resolutions if each.a in ids and each.b in ids]
    aliases = [each for each in archive.aliases if each.canonical in ids and each.alias in ids]
    curation_rows.put_trust(tx, archive.trust)
    for resolution in resolutions:
        curation_rows.put_resolution(tx, resolution, ids)
    for alias in aliases:
        curation_rows.put_alias(tx, alias, ids)
    allowed = {name: value for name, value in archive.policy.items() if scope.role == "owner" or name not in RETENTIONS}
    if allowed:
        curation_rows.put_policy(tx, curation_rows.policy(tx).changed(allowed))
    for lines in batched(reversed(archive.changelog), _LINES_AT_ONCE):
        event_rows.insert_missing(tx, lines)
    new = new_watches(tx, archive.watches)
    watches.check_room(tx, len(new))
    for watch in reversed(new):
        watch_rows.insert(tx, watch)
    counts.trust, counts.resolutions, counts.aliases = len(archive.trust), len(resolutions), len(aliases)
    counts.changelog, counts.watches = len(archive.changelog), len(archive.watches)
    counts.paused_webhooks = sum(watch.last_error == IMPORTED for watch in new)
    counts.snapshots = snapshot_store.adopt(tx, archive.snapshots)


def new_watches(db: ScopeReader, brought: Sequence[Watch]) -> list[Watch]:
    """Return the archive's watches that the scope lacks. An existing watch stays as it is, with its secret.

    A new watch with a webhook is paused, because whoever wrote the file chose where it sends the scope's changes.
    """
    unmatched, new = watch_rows.newest(db) if brought else [], []
    for watch in brought:
        same = (old for old in unmatched if (old.name, old.event_types, old.query) == watch[1:4])
        if twin := next((old for old in same if watch.webhook_url in (None, old.webhook_url)), None):
            unmatched.remove(twin)
        else:
            new.append(
                watch._replace(active=False, last_error=IMPORTED) if watch.webhook_url and watch.active else watch
            )
    return new
