"""Entries that are anchored to code. The server cannot read the code, so a client reports what it found."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import PurePosixPath
from typing import NamedTuple

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.code.refs import GONE, SHORTEST_HASH, Ref, completed, with_ref
from keepwell.domain.code.repositories import RepoIdentity
from keepwell.domain.entries import Entry
from keepwell.domain.links import REPLACES
from keepwell.domain.text import one_line
from keepwell.operations.core import entry_writes, events
from keepwell.operations.entries import editing, links
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import anchor_rows, entry_rows
from keepwell.storage.entries.event_rows import Event

MAX_REASON_LENGTH = 2_000
MAX_FOLLOWED = 500  # One question about code may reach this many entries by links.

_ONWARD = {"implements", "caused_by", REPLACES, "replaced_by"}
_TICKETS = ("pull_request", "issue")


@dataclass(frozen=True, kw_only=True)
class Trail:
    """What a client knows of some code and of its repository."""

    repo: str | None = None
    repo_id: str | None = None
    anchored: Collection[int] = ()  # These entries have file references that lie on the code.
    commits: Collection[str] = ()
    tickets: Collection[str] = ()  # Pull requests and issues are one list, as most hosts number them together.

    @cached_property
    def _hashes(self) -> dict[str, str]:
        return {hash.lower()[:SHORTEST_HASH]: hash.lower() for hash in self.commits}

    def has_commit(self, hash: str) -> bool:
        return self._hashes.get(hash[:SHORTEST_HASH], "").startswith(hash)

    def is_home_of(self, ref: Ref) -> bool:
        return ref.belongs_to(RepoIdentity.parse(self.repo, self.repo_id), self.has_commit)

    def is_foreign(self, entry: Entry) -> bool:
        """Tell whether the entry is anchored to code, and all of that code is in other repositories."""
        files = [ref for ref in entry.content.refs if ref.type == "file"]
        return bool(files) and not any(map(self.is_home_of, files))


@dataclass(slots=True)
class Lead:
    """An entry behind some code, and how it was reached: by its own references, or by a link from another."""

    entry: Entry
    refs: list[Ref] = field(default_factory=list)
    via: "Via | None" = None
    distance: int = 0


class Via(NamedTuple):
    entry_id: int
    relation: str


def anchored(scope: ReadScope, after: int, limit: int) -> list[Entry]:
    return anchor_rows.with_files(scope.db, after, limit)


def anchored_to(scope: ReadScope, paths: Collection[str], trail: Trail) -> list[Entry]:
    """Return the current entries that refer to these files or to their folders, the latest first."""
    places = {str(place).lower() for path in map(PurePosixPath, paths) for place in (path, *path.parents)}
    found = [
        entry
        for entry in anchor_rows.with_keys(scope.db, ["file"], places)
        if not entry.obsolete
        and any(r.type == "file" and r.key in places and trail.is_home_of(r) for r in entry.content.refs)
    ]
    return sorted(found, key=lambda entry: (entry.content.event_date, entry.id), reverse=True)


def behind(scope: ReadScope, trail: Trail) -> list[Lead]:
    """Return the decisions behind some code: current ones first, then the nearest, then the latest."""
    leads = _referring(scope, trail)
    frontier, most = list(leads), len(leads) + MAX_FOLLOWED
    while frontier and len(leads) < most:
        linked = links.links_of(scope, frontier)
        steps = {
            link.other(start): Via(start, link.name_from(start))
            for start in reversed(frontier)
            for link in linked[start]
            if link.name_from(start) in _ONWARD
        }
        steps |= {marked: Via(id, "replaced_by") for id in frontier if (marked := leads[id].entry.replaced_by)}
        reached = entry_rows.by_ids(scope.db, sorted(steps.keys() - leads.keys())[: most - len(leads)])
        frontier = [id for id, entry in reached.items() if entry.archived_at is None]
        for id in frontier:
            via = steps[id]
            # A successor stands where the entry that it replaces stood.
            leads[id] = Lead(reached[id], [], via, leads[via.entry_id].distance + (via.relation != "replaced_by"))
    latest_first = sorted(leads.values(), key=lambda lead: (lead.entry.content.event_date, lead.entry.id), reverse=True)
    return sorted(latest_first, key=lambda lead: (lead.entry.obsolete, lead.distance))


def _referring(scope: ReadScope, trail: Trail) -> dict[int, Lead]:
    tickets = {ticket.lstrip("#!").lower() for ticket in trail.tickets}
    commits = {hash.lower() for hash in trail.commits}

    def on_trail(ref: Ref) -> bool:
        if ref.type == "commit":
            return trail.has_commit(ref.key)
        # Like a hash, a key such as SHOP-12 means the same in every repository; a bare number does not.
        return ref.type in _TICKETS and ref.key in tickets and (trail.is_home_of(ref) or not ref.key.isdigit())

    direct = entry_rows.by_ids(scope.db, trail.anchored)
    named = [*anchor_rows.with_commits_like(scope.db, commits), *anchor_rows.with_keys(scope.db, _TICKETS, tickets)]
    leads = (Lead(entry, list(filter(on_trail, entry.content.refs))) for entry in (*direct.values(), *named))
    return {lead.entry.id: lead for lead in leads if lead.refs or lead.entry.id in direct}


def stale_entries(scope: ReadScope, limit: int) -> list[Entry]:
    return anchor_rows.stale(scope.db, limit)


def complete_refs(scope: WriteScope, entry_id: int, known: Sequence[Ref]) -> None:
    """Add what a client has learnt about an entry's references. Nobody edited the entry, so it gets no new version."""
    with scope.transaction() as tx:
        stored = entry_writes.require(tx, entry_id).content.refs
        refs = tuple(reduce(completed, known, ref) for ref in stored)
        if refs != stored:
            anchor_rows.annotate(tx, entry_id, refs)


def mark_stale(scope: WriteScope, entry_id: int, reason: str, files_now: Sequence[Ref]) -> None:
    """Flag an entry as stale. `files_now` become its file references if someone confirms the entry."""
    reason = one_line(reason, "reason", MAX_REASON_LENGTH)
    with scope.transaction() as tx:
        entry = entry_writes.require(tx, entry_id)
        _with_files(entry, files_now)  # This refuses now what could not be confirmed later.
        anchor_rows.mark(tx, entry_id, reason, files_now)
        if entry.stale != reason:
            events.record(tx, Event("memory_updated", "memory", entry.uid, "Marked memory stale", {"stale": reason}))


def flagged_at(scope: ReadScope, entry: Entry) -> list[str]:
    """Return the commits at which a stale entry's code was seen to have changed."""
    seen = anchor_rows.refs_now(scope.db, entry.id) if entry.stale else ()
    return [ref.at for ref in seen if ref.at and ref not in entry.content.refs]


def clear_stale(scope: WriteScope, entry_id: int) -> None:
    with scope.transaction() as tx:
        entry_writes.revise(tx, entry := entry_writes.require(tx, entry_id), entry.content, stale=None)


def confirm(scope: WriteScope, entry_id: int, files_now: Sequence[Ref] = ()) -> None:
    """Say that the entry still holds, and anchor it to the code as it was last seen. Code that is gone is dropped."""
    with scope.transaction() as tx:
        entry = entry_writes.require(tx, entry_id)
        refs = _with_files(entry, files_now) if files_now else refs_as_checked(tx, entry)
        editing.apply(tx, entry, replace(entry.content, refs=refs), stale=None)


def refs_as_checked(db: ScopeReader, entry: Entry) -> tuple[Ref, ...]:
    """Return the entry's references. Those of a stale entry are moved to the code as it was when it was flagged."""
    files_now = anchor_rows.refs_now(db, entry.id) if entry.stale else ()
    # A flag that version 0.1 stored says that code is gone by lacking the reference's commit.
    had_commit = [ref for ref in entry.content.refs if ref.at]
    remaining = [ref for ref in files_now if ref.is_watched or not any(map(ref.is_same_as, had_commit))]
    return _with_files(entry, remaining) if files_now else entry.content.refs


def _with_files(entry: Entry, files: Sequence[Ref]) -> tuple[Ref, ...]:
    others = tuple(ref for ref in entry.content.refs if ref.type != "file")
    return reduce(with_ref, (ref for ref in files if ref.fingerprint != GONE), others)


def imported_from(entry: Entry) -> Ref | None:
    """Return the reference to the file that an import made the entry from."""
    first = next(iter(entry.content.refs), None)
    return first if entry.origin and first and first.type == "file" and not first.is_watched else None
