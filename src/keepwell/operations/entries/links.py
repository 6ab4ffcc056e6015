"""Linking entries, and walking the links."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.entries import MAX_LABEL_LENGTH, Entry
from keepwell.domain.errors import EntryNotFoundError, ForbiddenError, InvalidError, NotFoundError, StaleError
from keepwell.domain.links import RELATES_TO, REPLACES, Edge, Link, as_relation
from keepwell.domain.secrets.screening import screen_fields
from keepwell.domain.selection import Selection
from keepwell.domain.text import checked
from keepwell.operations.core import entry_writes, events, obsolete
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows, listing
from keepwell.storage.entries.event_rows import Event

_NOT_THE_AUTHOR = "In a shared scope you must be its owner, or the author of the entry that is replaced."

Follow = Callable[[Link, int], bool]
"""Such a function tells whether to follow a link away from the entry with the given id."""


class Step(NamedTuple):
    entry_id: int
    link: Link
    via: int
    depth: int


@dataclass(frozen=True, slots=True)
class Related:
    steps: list[tuple[Step, Entry]]  # the nearest first
    omitted_obsolete: int
    has_more: bool


def may_link(scope: ReadScope, start: Entry, end: Entry, type: str) -> bool:
    """Tell whether the author rule, where a dialect has it, lets the caller make this link.

    An owner of the scope may link anything. A writer must have written the replaced entry or, for any other type of
    link, one of the two entries.
    """
    authors = {end.author_id} if type == REPLACES else {start.author_id, end.author_id}
    return _is_free(scope) or scope.caller.user.id in authors


def _is_free(scope: ReadScope) -> bool:
    return scope.role == "owner" or not scope.caller.has_author_rule


def may_replace(scope: ReadScope, entry: Entry) -> bool:
    """Tell whether the author rule lets the caller replace an entry."""
    return scope.can_write and (_is_free(scope) or scope.caller.user.id == entry.author_id)


def check_replaceable(
    scope: ReadScope, entry: Entry, *, by: int | None = None, seen_version: int | None = None
) -> None:
    """Refuse a second successor, one that the author rule forbids, and one that was written for an older version."""
    if not may_replace(scope, entry):
        raise ForbiddenError(_NOT_THE_AUTHOR)
    if entry.replaced_by not in (None, by):
        raise StaleError("Entry {old} was already replaced by entry {new}.", old=entry.id, new=entry.replaced_by)
    if seen_version not in (None, entry.version):
        raise StaleError("Someone changed this entry while you were writing its replacement.")


def _permitted_ends(scope: WriteScope, tx: ScopeWriter, edge: Edge) -> tuple[Entry, Entry]:
    found = entry_rows.by_ids(tx, edge[:2])
    for entry_id in edge[:2]:
        if entry_id not in found:
            raise EntryNotFoundError(entry_id)
    start, end = found[edge.from_id], found[edge.to_id]
    if not may_link(scope, start, end, edge.type):
        raise ForbiddenError(
            _NOT_THE_AUTHOR
            if edge.type == REPLACES
            else "In a shared scope you must be its owner, or the author of one of the two entries."
        )
    return start, end


def _existing(tx: ScopeWriter, edge: Edge) -> Link | None:
    pair = link_rows.between(tx, edge.from_id, edge.to_id)
    same = (link for link in pair if link.type == edge.type)
    return next((link for link in same if link.from_id == edge.from_id or link.type == RELATES_TO), None)


def _screened(tx: ScopeWriter, label: str | None) -> str | None:
    return label and screen_fields({"label": label}, tx.secrets)[0]["label"]


def connect(
    scope: WriteScope,
    tx: ScopeWriter,
    edge: Edge,
    *,
    label: str | None = None,
    pairwise: bool = False,
    uid: str | None = None,
    successor_of: Link | None = None,
    cap: int | None = None,
) -> tuple[Link, bool]:
    """Link two entries, and return the link and whether it is new. The caller records the event.

    `cap` is the most links that either end may have. A new link takes over the id of the removed link `successor_of`.
    """
    if edge.from_id == edge.to_id:
        raise InvalidError("an entry cannot be linked to itself", "target")
    start, end = _permitted_ends(scope, tx, edge)
    entry_writes.check_same_user(start.content, end.content, "target")
    if link := _existing(tx, edge):
        return link, False
    for entry_id in edge[:2]:
        if cap is not None and len(link_rows.touching(tx, [entry_id])) >= cap:
            raise InvalidError(
                "entry {entry_id} already has the limit of {cap} relations", "target", entry_id=entry_id, cap=cap
            )
    if edge.type == REPLACES:
        obsolete.refuse_cycle(tx, edge.from_id, edge.to_id, "target")
    uid, created_at = (successor_of.uid, successor_of.created_at) if successor_of else (uid, None)
    link = link_rows.insert(tx, edge, label=_screened(tx, label), pairwise=pairwise, uid=uid, created_at=created_at)
    if edge.type == REPLACES:
        obsolete.settle(tx, [edge.to_id])
    return replace(link, from_uid=start.uid, to_uid=end.uid), True


def disconnect(scope: WriteScope, tx: ScopeWriter, link: Link) -> None:
    """Remove a link. The caller records the event."""
    _permitted_ends(scope, tx, link.edge)
    link_rows.remove(tx, link)
    if link.type == REPLACES:
        obsolete.settle(tx, [link.to_id])


def overwrite(
    scope: WriteScope, tx: ScopeWriter, edge: Edge, label: str | None, gives_way: Callable[[Link], bool]
) -> tuple[Link, bool]:
    """Link two entries, after removing those of their links for which `gives_way` is true.

    Return the link, and whether it took the place of an earlier one. The caller records the event.
    """
    earlier = list(filter(gives_way, link_rows.between(tx, edge.from_id, edge.to_id)))
    for old in earlier:
        disconnect(scope, tx, old)
    link, new = connect(scope, tx, edge, label=label, pairwise=True, successor_of=earlier[0] if earlier else None)
    if not new and (label := _screened(tx, label)):
        link_rows.relabel(tx, link := replace(link, label=label), label)
    return link, bool(earlier) or not new


def supersede(scope: WriteScope, tx: ScopeWriter, winner: int, loser: int, label: str) -> None:
    """Make the winner replace the loser, after removing a replacement in the other direction.

    The loser's other links stay. The caller records the event.
    """

    def gives_way(link: Link) -> bool:
        if as_relation(*link.edge)[0] == winner:
            return link.pairwise
        return link.type == REPLACES

    overwrite(scope, tx, Edge(winner, loser, REPLACES), label, gives_way)


def _payload(link: Link) -> dict[str, str]:
    start, end, name = as_relation(link.from_uid, link.to_uid, link.type)
    return {"from_id": start, "to_id": end, "relation_type": name}


def add(
    scope: WriteScope,
    tx: ScopeWriter,
    edge: Edge,
    cap: int | None = None,
    *,
    label: str | None = None,
    uid: str | None = None,
) -> bool:
    """Link two entries and record the event. Return whether anything changed."""
    link, new = connect(scope, tx, edge, label=label, uid=uid, cap=cap)
    if new:
        events.record(tx, Event("memory_link_created", "memory_link", link.uid, "Created memory link", _payload(link)))
    return new


def remove(scope: WriteScope, tx: ScopeWriter, link: Link) -> None:
    """Remove a link and record the event."""
    disconnect(scope, tx, link)
    payload = _payload(link)
    pair = f"{payload['from_id']}::{payload['to_id']}"
    events.record(tx, Event("memory_link_removed", "memory_link", pair, "Removed memory link", payload))


def link_entries(scope: WriteScope, edge: Edge, label: str | None = None) -> bool:
    """Link two entries, and return whether the link is new."""
    label = checked(label or "", "label", MAX_LABEL_LENGTH).strip() or None
    with scope.transaction() as tx:
        return add(scope, tx, edge, label=label)


def unlink_entries(scope: WriteScope, edge: Edge) -> None:
    with scope.transaction() as tx:
        if (link := _existing(tx, edge)) is None:
            raise NotFoundError("The entry has no such relation.")
        remove(scope, tx, link)


def links_of(scope: ReadScope, ids: Collection[int]) -> dict[int, list[Link]]:
    found: dict[int, list[Link]] = defaultdict(list)
    for link in link_rows.touching(scope.db, ids):
        found[link.from_id].append(link)
        found[link.to_id].append(link)
    return found


def walk(scope: ReadScope, start: int, depth: int, follow: Follow) -> Iterator[Step]:
    """Yield each entry within `depth` links of the start once, by its shortest path."""
    entry_writes.require(scope.db, start)
    seen, frontier = {start}, [start]
    for distance in range(1, depth + 1):
        links, reached = links_of(scope, frontier), []
        for via in frontier:
            for link in links[via]:
                if (other := link.other(via)) not in seen and follow(link, via):
                    seen.add(other)
                    reached.append(other)
                    yield Step(other, link, via, distance)
        frontier = reached


def related(scope: ReadScope, start: int, depth: int, follow: Follow, *, limit: int, include_obsolete: bool) -> Related:
    """Return the entries within `depth` links. The walk passes through obsolete entries even if it omits them."""
    steps = list(walk(scope, start, depth, follow))
    among, scope = [step.entry_id for step in steps], scope.of_user(entry_writes.require(scope.db, start).content.user)
    shown = listing.ids(scope.db, Selection(among=among, include_obsolete=include_obsolete))
    omitted = 0 if include_obsolete else listing.count(scope.db, Selection(among=among))[1]
    steps = [step for step in steps if step.entry_id in shown]
    entries = entry_rows.by_ids(scope.db, [step.entry_id for step in steps[:limit]])
    page = [(step, entries[step.entry_id]) for step in steps[:limit] if step.entry_id in entries]
    return Related(page, omitted, len(steps) > limit)
