"""Review: the findings that a person should look at in a scope, and the ways to settle them."""

import time
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, combinations, islice
from typing import NamedTuple

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation.decay import Decay
from keepwell.domain.curation.duplicates import Duplicates, copies_among, same_text
from keepwell.domain.curation.scores import Scored
from keepwell.domain.curation.state import pair_key
from keepwell.domain.dates import DAY
from keepwell.domain.entries import Entry
from keepwell.domain.errors import InvalidError, StaleError
from keepwell.domain.metadata import disagree
from keepwell.domain.selection import with_obsolete
from keepwell.operations.core import entry_writes
from keepwell.operations.curation import conflicts, decay, duplicates, memories, scoring
from keepwell.operations.entries import code_anchors
from keepwell.operations.retrieval import searching
from keepwell.storage.curation import curation_rows, memory_rows, review_rows
from keepwell.storage.curation.review_rows import Twin
from keepwell.storage.db.scoped import ScopeReader

MAX_SUSPECTS = 1_000  # of each sort
MAX_UNDONE = 20  # how many of the latest dismissals are offered for undoing
LOOSELY_COMPARED = 100  # the newest entries, among which case and spacing hide no duplicate

Settled = Collection[frozenset[int]]
Changes = Sequence[tuple[Entry, Entry]]


class Findings(NamedTuple):
    stale: list[Entry]
    conflicts: list[tuple[Scored, Scored]]
    duplicates: list[Duplicates]
    fading: list[Scored]
    idle_days: float  # after which an entry is fading
    kept_apart: Sequence[list[Entry]] = ()  # the pairs that were dismissed last
    changes: Changes = ()  # each entry that a later one seems to outdate, with that one


def findings(scope: ReadScope, limit: int, *, about: int | None = None) -> Findings:
    """Return up to `limit` findings of each sort. A change that involves the entry `about` comes first."""
    db = scope.db
    settled, keyed = review_rows.settled_pairs(db), review_rows.with_one_key(db, MAX_SUSPECTS)
    rule = Decay(curation_rows.policy(db).decay_days)
    unused = review_rows.unused_since(db, time.time() - rule.period_days * DAY, rule.max_links, limit)
    in_conflict = _conflicts(scope, keyed, settled, limit)
    pairs = [*searching.likely_changes(scope), *(searching.possible_changes(scope, [about]) if about else ())]
    changes = list({old.id: (old, new) for old, new in pairs}.values())
    doubled = list(islice(_duplicates(db, keyed, changes, settled), limit))
    return Findings(
        code_anchors.stale_entries(scope, limit),
        in_conflict,
        doubled,
        list(scoring.scored_by_id(scope, unused).values()),
        rule.period_days,
        [scoring.in_order(db, pair) for pair in review_rows.dismissed_pairs(db, MAX_UNDONE)],
        _changes(changes, in_conflict, about)[:limit],
    )


def _changes(found: Changes, in_conflict: Sequence[tuple[Scored, Scored]], about: int | None) -> Changes:
    """Return the pairs in which a later entry seems to outdate an earlier one, unless they are another finding."""
    listed = [{one.entry.id, other.entry.id} for one, other in in_conflict]
    pairs = [(old, new) for old, new in found if {old.id, new.id} not in listed and not copies_among([old, new])]
    return sorted(pairs, key=lambda pair: (about not in (pair[0].id, pair[1].id), -pair[1].id, -pair[0].id))


def _conflicts(scope: ReadScope, keyed: list[list[Twin]], settled: Settled, limit: int) -> list[tuple[Scored, Scored]]:
    """Return the entries that contradict each other by a link, and the notes or facts that give one key two texts."""
    with_one_key = (combinations(group, 2) for group in keyed if group[0].kind != "journal" and _differ(group))
    differing = (
        (a.id, b.id)
        for a, b in chain.from_iterable(with_one_key)
        if a.digest != b.digest and not disagree(a.metadata or {}, b.metadata or {})
    )
    linked = review_rows.contradictions(scope.db, MAX_SUSPECTS)
    pairs: dict[frozenset[int], tuple[int, int]] = {}
    for pair in chain(linked, differing):
        if len(pairs) == limit:
            break
        if frozenset(pair) not in settled:
            pairs.setdefault(frozenset(pair), pair)
    found = scoring.scored_by_id(scope, {id for pair in pairs for id in pair})
    sides = ((found[a], found[b]) for a, b in pairs.values() if a in found and b in found)
    return [(a, b) for a, b in sides if (a.entry.id, b.entry.id) in linked or not same_text([a.entry, b.entry])]


def _differ(group: Sequence[Twin]) -> bool:
    return len({twin.digest for twin in group}) > 1


def _duplicates(db: ScopeReader, keyed: list[list[Twin]], changes: Changes, settled: Settled) -> Iterator[Duplicates]:
    def suspects() -> Iterator[list[Entry]]:
        yield [entry for entry in memory_rows.newest(db, with_obsolete(), LOOSELY_COMPARED) if not entry.obsolete]
        for group in chain(review_rows.with_one_text(db, MAX_SUSPECTS), keyed):
            ids = [twin.id for twin in group[: duplicates.MAX_MERGED]]
            if any(frozenset(pair) not in settled for pair in combinations(ids, 2)):
                yield scoring.in_order(db, ids)
        yield from map(list, changes)

    shown: set[int] = set()
    for entries in suspects():
        for group in copies_among(entry for entry in entries if entry.id not in shown):
            first = group.survivor
            others = [other for other in group.others if frozenset((first.id, other.id)) not in settled]
            if others:
                shown.update(entry.id for entry in (first, *others))
                yield group._replace(others=others[: duplicates.MAX_MERGED - 1])


def _undecided(db: ScopeReader, ids: Sequence[int], versions: Sequence[int]) -> list[Entry]:
    """Return the entries of a finding, unless someone has settled or edited them since the page showed `versions`."""
    if not 2 <= len(set(ids)) == len(ids) <= duplicates.MAX_MERGED:
        raise InvalidError("Choose 2 to {limit} different entries.", limit=duplicates.MAX_MERGED)
    entries = [entry_writes.require(db, id) for id in ids]
    for entry in entries:
        if entry.replaced_by:
            raise StaleError("Entry {old} was already replaced by entry {new}.", old=entry.id, new=entry.replaced_by)
    settled = review_rows.settled_pairs(db)
    changed = any(entry.version != seen for entry, seen in zip(entries, versions, strict=False))
    if changed or all(frozenset(pair) in settled for pair in combinations(ids, 2)):
        raise StaleError("Someone settled or changed these entries meanwhile. The page now shows how things stand.")
    return entries


def prefer(scope: WriteScope, ids: Sequence[int], versions: Sequence[int] = ()) -> None:
    """Let the first entry win its conflict with the others, and replace them."""
    with scope.transaction() as tx:
        winner, *losers = _undecided(tx, ids, versions)
        for loser in losers:
            conflicts.record_verdict(scope, tx, winner.uid, loser.uid, "resolved", winner.uid)


def keep_apart(scope: WriteScope, ids: Sequence[int], versions: Sequence[int] = ()) -> None:
    """Record that no two of the entries conflict or repeat each other. That holds until the text of one changes."""
    with scope.transaction() as tx:
        for one, other in combinations(_undecided(tx, ids, versions), 2):
            conflicts.record_verdict(scope, tx, one.uid, other.uid, "dismissed")


def settle(scope: WriteScope, later_id: int, replaces: Sequence[int], keeps: Sequence[int]) -> None:
    """Record which earlier entries a later one replaces, and which stay true beside it. Either all counts or none."""
    if not (replaces or keeps) or not set(replaces).isdisjoint(keeps):
        raise InvalidError("Give each earlier entry's id in either `replaces` or `keeps`.")
    with scope.transaction() as tx:
        for earlier_id in dict.fromkeys((*replaces, *keeps)):
            later, earlier = _undecided(tx, [later_id, earlier_id], ())
            if earlier_id in replaces:
                conflicts.record_verdict(scope, tx, later.uid, earlier.uid, "resolved", later.uid)
            else:
                conflicts.record_verdict(scope, tx, later.uid, earlier.uid, "dismissed")


def reopen(scope: WriteScope, one_id: int, other_id: int) -> None:
    """Undo `keep_apart` for one pair."""
    with scope.transaction() as tx:
        one, other = (entry_writes.require(tx, id).uid for id in (one_id, other_id))
        verdict = curation_rows.resolutions_of(tx, [one_id]).get(pair_key(one, other))
        if verdict and verdict.status == "dismissed":
            conflicts.record_verdict(scope, tx, one, other, "needs_review")


def merge(scope: WriteScope, ids: Sequence[int], versions: Sequence[int] = ()) -> None:
    """Merge the entries into the first. Texts that differ are joined."""
    entries = _undecided(scope.db, ids, versions)
    text = entries[0].content.text if same_text(entries) else None
    uids, seen = [entry.uid for entry in entries], [entry.version for entry in entries]
    duplicates.merge(scope, uids, uids[0], text, check=lambda tx: _undecided(tx, ids, seen))


def keep(scope: WriteScope, entry_id: int) -> None:
    """Raise a fading entry's scores, and count it as recalled."""
    uid = entry_writes.require(scope.db, entry_id).uid
    decay.reinforce(scope, uid, hops=0)
    memories.recall_memory(scope, uid)
    scope.runtime.tally.flush()


def archive(scope: WriteScope, entry_id: int) -> None:
    memories.forget(scope, entry_writes.require(scope.db, entry_id).uid, hard=False)


def archived(scope: ReadScope, limit: int, offset: int) -> list[Entry]:
    """Return a page of the archived entries, the latest first."""
    return scoring.in_order(scope.db, review_rows.archived(scope.db, limit, offset))
