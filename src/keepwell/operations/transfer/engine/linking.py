"""Writing an archive's links in bulk, since `links.connect` asks the database several questions for each one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from keepwell.access import WriteScope
from keepwell.domain.curation.graph import closing_cycles
from keepwell.domain.links import REPLACES, Edge, Link
from keepwell.domain.transfer.archives import ArchivedLink
from keepwell.operations.core import obsolete
from keepwell.operations.entries import links
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows, user_rows

FORBIDDEN = "In a shared scope, only its owner or the author of the entry may make that link."
CYCLE = "It would make a cycle of replacements."


@dataclass(slots=True)
class Linked:
    added: list[Link] = field(default_factory=list)
    removed: list[Link] = field(default_factory=list)
    confirmed: int = 0  # These were there just as the archive has them.
    passed_over: int = 0  # These yielded to a stored link, or would join the entries of two users.
    refused: list[tuple[Link, str]] = field(default_factory=list)  # Each comes with the reason.


def remove(scope: WriteScope, tx: ScopeWriter, dropped: Sequence[Link]) -> Linked:
    may_change, result = _author_rule(scope, tx, dropped), Linked()
    result.removed = list(filter(may_change, dropped))
    result.refused = [(link, FORBIDDEN) for link in dropped if not may_change(link)]
    link_rows.remove_all(tx, result.removed)
    _settle(tx, result.removed)
    return result


def add(
    scope: WriteScope, tx: ScopeWriter, brought: Sequence[ArchivedLink], ids: Mapping[str, int], *, replacing: bool
) -> Linked:
    """Add the links whose ends are both in `ids`. With `replacing`, they replace links with the same id or ends."""
    wanted = {
        k.uid: Link(k.uid, ids[k.start], ids[k.end], k.type, k.label, k.pairwise, k.created_at, k.start, k.end)
        for k in brought
        if k.start in ids and k.end in ids
    }
    user_of = user_rows.of_entries(tx, {id for link in wanted.values() for id in link.edge[:2]})
    by_uid = {link.uid: link for link in link_rows.by_uids(tx, wanted)}
    starts = {link.from_id for link in wanted.values()}
    by_edge = {link.edge: link for link in link_rows.touching(tx, starts, trashed_too=True)}
    may_change, result = _author_rule(scope, tx, [*wanted.values(), *by_uid.values()]), Linked()
    added: dict[Edge, Link] = {}
    removed: dict[str, Link] = {}
    for link in wanted.values():
        earlier = {old.uid: old for old in (by_uid.get(link.uid), by_edge.get(link.edge)) if old}
        unchanged = [(old.edge, old.label) for old in earlier.values()] == [(link.edge, link.label)]
        id_is_needed = any(uid != link.uid and uid in wanted for uid in earlier)
        if unchanged and replacing and not id_is_needed:
            result.confirmed += 1
        elif (earlier and not replacing) or link.edge in added or user_of.get(link.from_id) != user_of.get(link.to_id):
            result.passed_over += 1
        elif not all(map(may_change, [link, *earlier.values()])):
            result.refused.append((link, FORBIDDEN))
        else:
            added[link.edge] = link
            removed |= earlier
    link_rows.remove_all(tx, removed.values())
    replacements = [edge[:2] for edge in added if edge.type == REPLACES]
    for start, end in closing_cycles(link_rows.replacements(tx), replacements) if replacements else ():
        result.refused.append((added.pop(Edge(start, end, REPLACES)), CYCLE))
    result.added, result.removed = list(added.values()), list(removed.values())
    link_rows.insert_all(tx, result.added)
    _settle(tx, [*result.added, *result.removed])
    return result


def _author_rule(scope: WriteScope, db: ScopeReader, about: Iterable[Link]) -> Callable[[Link], bool]:
    if scope.role == "owner":
        return lambda link: True
    ends = entry_rows.by_ids(db, {id for link in about for id in link.edge[:2]}, trashed_too=True)
    return lambda link: links.may_link(scope, ends[link.from_id], ends[link.to_id], link.type)


def _settle(tx: ScopeWriter, changed: Iterable[Link]) -> None:
    obsolete.settle(tx, {link.to_id for link in changed if link.type == REPLACES})
