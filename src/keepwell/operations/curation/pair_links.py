"""Linking memories as MemoryVault does: by their string ids, and with one link for each pair."""

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation.scores import Scored
from keepwell.domain.entries import MAX_LABEL_LENGTH
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import Edge, Link, Relation, as_stored, relation_of
from keepwell.domain.text import checked
from keepwell.operations.core import events
from keepwell.operations.curation import scoring
from keepwell.operations.entries import links
from keepwell.storage.entries import entry_rows, link_rows
from keepwell.storage.entries.event_rows import Event


def link_pair(
    scope: WriteScope, start: str, end: str, relation: Relation, label: str | None = None
) -> tuple[Link, bool]:
    """Link two memories, and return the link and whether it updated an earlier one.

    An earlier link of the pair is overwritten only if MemoryVault's tools made it.
    """
    if start == end:
        raise InvalidError("Cannot link a memory to itself.")
    label = checked(label or "", "label", MAX_LABEL_LENGTH).strip() or None
    with scope.transaction() as tx:
        edge = Edge(*as_stored(scoring.require(tx, start).id, scoring.require(tx, end).id, relation))
        try:
            link, updated = links.overwrite(scope, tx, edge, label, lambda old: old.pairwise)
        except InvalidError:
            raise InvalidError(
                "That would make a cycle: {end} already supersedes {start}.", end=end, start=start
            ) from None
        type, summary = ("updated", "Updated link relation") if updated else ("created", "Created memory link")
        payload = {"from_id": start, "to_id": end, "relation_type": relation}
        events.record(tx, Event(f"memory_link_{type}", "memory_link", link.uid, summary, payload))
    return link, updated


def untie(scope: WriteScope, one: str, other: str, relation: Relation | None = None) -> bool:
    """Remove the pair's links in either direction, and say whether there were any."""
    with scope.transaction() as tx:
        ends = [entry.id for entry in entry_rows.by_uids(tx, [one, other]).values()]
        pair = link_rows.between(tx, *ends) if len(ends) == 2 else []
        meant = [link for link in pair if relation in (None, relation_of(link.type))]
        for link in meant:
            links.disconnect(scope, tx, link)
        if meant:
            payload = {"from_id": one, "to_id": other, "relation_type": relation}
            events.record(
                tx, Event("memory_link_removed", "memory_link", f"{one}::{other}", "Removed memory link", payload)
            )
    return bool(meant)


def links_of(scope: ReadScope, uid: str) -> list[tuple[Link, Scored]]:
    """Return a memory's links to active memories, each with the memory at its other end. Outgoing links come first."""
    with scope.snapshot() as db:
        id = scoring.require(db, uid).id
        found = sorted(link_rows.links_at(db, [id])[id], key=lambda link: link.from_id != id)
        others = scoring.scored_by_id(scope, {link.other(id) for link in found}, db)
    return [(link, others[link.other(id)]) for link in found]
