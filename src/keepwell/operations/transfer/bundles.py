"""Gathering a scope into a bundle, and bringing one in. These steps run inside an operation and record no event."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation.graph import closing_cycles
from keepwell.domain.curation.state import RETENTIONS
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import REPLACES, Edge, Link
from keepwell.domain.transfer.bundles import Bundle, BundledLink, BundledMemory, Counts
from keepwell.operations.core import entry_writes, obsolete, quotas
from keepwell.operations.core.entry_writes import NewEntry
from keepwell.operations.entries import links, trash
from keepwell.storage.curation import curation_rows, memory_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows

_STATE = BundledMemory._fields[4:]
_USAGE = ("access_count", "last_accessed_at", "last_decayed_at")


def gather(scope: ReadScope, db: ScopeReader, *, archived_too: bool) -> Bundle:
    entries = list(map(scope.runtime.tally.recalls.counted, memory_rows.everything(db, archived_too=archived_too)))
    uids: dict[int | None, str] = {entry.id: entry.uid for entry in entries}
    newest_links = sorted(link_rows.everything(db), key=lambda link: link.created_at)[::-1]
    return Bundle(
        memories=[
            BundledMemory(
                entry.uid,
                replace(entry.content, marked_replaced_by=None),
                uids.get(entry.content.marked_replaced_by),
                True,
                *(getattr(entry, name) for name in _STATE),
            )
            for entry in entries
        ],
        links=[
            BundledLink(
                link.uid, uids[link.from_id], uids[link.to_id], link.type, link.label, link.pairwise, link.created_at
            )
            for link in newest_links
            if link.from_id in uids and link.to_id in uids
        ],
        trust=curation_rows.all_trust(db),
        resolutions=curation_rows.all_resolutions(db),
        aliases=curation_rows.all_aliases(db),
        policy=asdict(curation_rows.policy(db)),
    )


def bring_in(
    scope: WriteScope, tx: ScopeWriter, bundle: Bundle, *, alone: bool = False, keep_existing: bool = False
) -> Counts:
    """Upsert by id. With `alone`, other memories go to the trash, and other links, aliases and resolutions go."""
    counts, memories = Counts(), {memory.uid: memory for memory in reversed(bundle.memories)}
    stored = entry_rows.by_uids(tx, memories, trashed_too=True)
    live = {uid for uid, entry in stored.items() if entry.trashed_at is None}
    if alone:
        trash.discard(tx, set(memory_rows.live_ids(tx)) - {entry.id for entry in stored.values()}, reactivate=True)
    if keep_existing:
        memories, counts.skipped = {uid: memory for uid, memory in memories.items() if uid not in live}, len(live)
    quotas.check_room_for_entries(scope, tx, len(memories.keys() - live))
    trash.revive(tx, [entry.id for uid, entry in stored.items() if uid not in live])
    if alone:
        _unlink_others(tx, bundle.links, stored)
        curation_rows.remove_seen(tx)
    new = sorted(
        (memory for uid, memory in memories.items() if uid not in stored), key=lambda memory: memory.created_at
    )
    rows = [NewEntry(memory.content, columns={"uid": memory.uid, **_state(memory)}) for memory in new]
    entry_writes.insert(scope, tx, rows, announce=False)
    counts.memories = len(memories)

    # Reading is most of the time for which the lock is held, so only what is new or may have changed is read again.
    changed = memory_rows.changed_uids(tx)
    entries = {uid: entry for uid, entry in stored.items() if uid not in changed}
    entries |= entry_rows.by_uids(tx, (_named_in(bundle) | stored.keys()) - entries.keys())
    for uid, memory in memories.items():
        if uid in stored or memory.successor:
            _update(tx, entries[uid], memory, entries, exactly=alone)
    _link(scope, tx, bundle.links, entries, counts, keep_existing)
    _curate(scope, tx, bundle, {uid: entry.id for uid, entry in entries.items()}, counts)
    return counts


def _named_in(bundle: Bundle) -> set[str]:
    pairs = (row[1:3] for rows in (bundle.links, bundle.resolutions, bundle.aliases) for row in rows)
    memories = (uid for memory in bundle.memories if memory.successor for uid in (memory.uid, memory.successor))
    return {*memories, *(uid for pair in pairs for uid in pair)}


def _state(memory: BundledMemory) -> dict[str, Any]:
    return {name: getattr(memory, name) for name in _STATE}


def _unlink_others(tx: ScopeWriter, bundled: Sequence[BundledLink], stored: Mapping[str, Entry]) -> None:
    """Remove every link but those that the bundle has just as they are."""
    kept = {
        (link.uid, stored[link.start].id, stored[link.end].id, *link[3:6], int(link.created_at))
        for link in {link.uid: link for link in bundled}.values()
        if link.start in stored and link.end in stored
    }
    gone = [
        link
        for link in link_rows.everything(tx)
        if (link.uid, *link.edge, link.label, link.pairwise, int(link.created_at)) not in kept
    ]
    link_rows.remove_all(tx, gone)
    obsolete.settle(tx, {link.to_id for link in gone if link.type == REPLACES})


def _update(
    tx: ScopeWriter, entry: Entry, memory: BundledMemory, entries: Mapping[str, Entry], *, exactly: bool
) -> None:
    columns = {}
    for name, value in _state(memory).items():
        stored = getattr(entry, name)
        if name in _USAGE and not exactly and (value or 0) <= (stored or 0):
            continue
        # A bundle has whole seconds, and the fraction still orders what was made in one of them.
        if value != stored and not (name.endswith("_at") and stored is not None and value == int(stored)):
            columns[name] = value
    content = _content(tx, entry, memory, entries.get(memory.successor or ""), exactly or memory.complete)
    if content != entry.content:
        columns.setdefault("updated_at", entry.updated_at)
    entry_writes.revise(tx, entry, content, **columns)


def _content(tx: ScopeWriter, entry: Entry, memory: BundledMemory, successor: Entry | None, complete: bool) -> Content:
    old, new = entry.content, memory.content
    if old == new and not successor:
        return old
    if old.text.strip() == new.text:
        new = replace(new, text=old.text)
    if not complete:
        unknown = ("event_date", "static", "refs", "marked_obsolete", "marked_replaced_by", "metadata")
        return replace(new, **{name: getattr(old, name) for name in unknown})
    if successor and new.marked_obsolete:
        with suppress(InvalidError):
            obsolete.refuse_cycle(tx, successor.id, entry.id, "replaced_by")
            return replace(new, marked_replaced_by=successor.id)
    return new


def _link(
    scope: WriteScope,
    tx: ScopeWriter,
    bundled: Sequence[BundledLink],
    entries: Mapping[str, Entry],
    counts: Counts,
    keep_existing: bool,
) -> None:
    """In bulk, since `links.connect` asks the database several questions for each link."""
    whole = {link.uid: link for link in bundled if link.start in entries and link.end in entries}
    wanted = [Link(uid, entries[link.start].id, entries[link.end].id, *link[3:]) for uid, link in whole.items()]
    by_uid = {link.uid: link for link in link_rows.by_uids(tx, whole)}
    by_edge = {link.edge: link for link in link_rows.touching(tx, {link.from_id for link in wanted})}
    ends = {entry.id: entry for entry in entries.values()}
    ends |= entry_rows.by_ids(
        tx, {id for link in by_uid.values() for id in link.edge[:2]} - ends.keys(), trashed_too=True
    )

    def permitted(link: Link) -> bool:
        return links.may_link(scope, ends[link.from_id], ends[link.to_id], link.type)

    added: dict[Edge, Link] = {}
    removed: dict[str, Link] = {}
    for link in wanted:
        earlier = {old.uid: old for old in (by_uid.get(link.uid), by_edge.get(link.edge)) if old}
        unchanged = [(old.edge, old.label) for old in earlier.values()] == [(link.edge, link.label)]
        claimed = any(
            uid != link.uid and uid in whole for uid in earlier
        )  # the bundle has another use for the stored one's id
        if unchanged and not claimed and not keep_existing:
            counts.links += 1
        elif (earlier and keep_existing) or link.edge in added or not all(map(permitted, [link, *earlier.values()])):
            counts.skipped += 1
        else:
            added[link.edge] = link
            removed |= earlier
    link_rows.remove_all(tx, removed.values())
    replacing = [edge[:2] for edge in added if edge.type == REPLACES]
    for start, end in closing_cycles(link_rows.replacements(tx), replacing) if replacing else ():
        del added[Edge(start, end, REPLACES)]
        counts.skipped += 1
    link_rows.insert_all(tx, reversed(added.values()))
    obsolete.settle(tx, {link.to_id for link in (*added.values(), *removed.values()) if link.type == REPLACES})
    counts.links += len(added)


def _curate(scope: WriteScope, tx: ScopeWriter, bundle: Bundle, ids: Mapping[str, int], counts: Counts) -> None:
    curation_rows.put_trust(tx, bundle.trust)
    counts.trust = len(bundle.trust)
    for resolution in bundle.resolutions:
        if resolution.a in ids and resolution.b in ids:
            curation_rows.put_resolution(tx, resolution, ids)
            counts.resolutions += 1
    for alias in bundle.aliases:
        if alias.canonical in ids and alias.alias in ids:
            curation_rows.put_alias(tx, alias, ids)
            counts.aliases += 1
    allowed = {name: value for name, value in bundle.policy.items() if scope.role == "owner" or name not in RETENTIONS}
    if allowed:
        curation_rows.put_policy(tx, curation_rows.policy(tx).changed(allowed))
