"""Storing what a client has captured. Sending a record again adds only what it has gained since."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.history import Captured, Record, record_tombstone, tombstones_of, without_recalled
from keepwell.domain.private_text import without_private
from keepwell.domain.proposals import Proposal
from keepwell.domain.secrets import redacted
from keepwell.operations.core import embedding
from keepwell.operations.history import privacy, proposals, stores
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.history import record_rows, store_rows

Outcome = Literal["added", "updated", "unchanged", "forgotten", "expired"]


def store(scope: WriteScope, captured: Sequence[Captured]) -> Counter[Outcome]:
    """Store pushed commits in the shared store and all else in the caller's own, and count what became of them."""
    oldest = privacy.oldest_kept(scope.info.history_days)
    kept = [_cleaned(said) for said in captured if said.at >= oldest]
    counts = Counter[Outcome]({"expired": len(captured) - len(kept)})
    for private in (True, False):
        batch = [said for said in kept if _is_private(said) == private and (said.text or said.edits or said.taken_back)]
        if other := stores.existing(scope, private=not private):
            batch = _without_the_others(other, batch, counts)
        if batch:
            history = stores.opened(scope, private=private)
            known = {
                key: each.said.text for key, each in record_rows.by_keys(history.db, [s.key for s in batch]).items()
            }
            proposed = {s.key: proposals.found_in(scope, s, other) for s in batch if s.text != known.get(s.key)}
            with history.transaction() as tx:
                counts.update(_store_all(history, tx, batch, proposed))
    return counts


def _is_private(said: Captured) -> bool:
    return said.kind == "exchange" or not said.pushed


def _without_the_others(other: WriteScope, batch: Sequence[Captured], counts: Counter[Outcome]) -> list[Captured]:
    """Keep each commit in one store, and return what belongs in this one. Pushing a commit moves it.

    A commit that is rebased and not pushed again stays shared, and one that was erased in either store stays out.
    """
    commits = [said for said in batch if said.kind == "commit"]
    buried, there = (
        store_rows.buried(other.db, [record_tombstone(said.key) for said in commits]),
        _stored(other.db, commits),
    )
    moved, settled = [], set()
    for said in commits:
        record = there.get(said.key)
        if record_tombstone(said.key) in buried:
            counts["forgotten"] += 1
            settled.add(said.key)
        elif record and (said.pushed or (record.person_id, record.said.commit) == (other.caller.user.id, said.commit)):
            moved.append(record.id)
        elif record:
            counts["unchanged"] += 1
            settled.add(said.key)
    if moved:
        with other.transaction() as tx:
            record_rows.discard(tx, moved)
    return [said for said in batch if said.key not in settled]


def unpushed(scope: ReadScope) -> list[str]:
    """Return the hashes of the commits that only the caller sees."""
    own = stores.existing(scope, private=True)
    return list(record_rows.commit_ids(own.db)) if own else []


def withdraw(scope: WriteScope, commits: Collection[str]) -> None:
    """Drop commits that were never pushed, and that an amendment or a reset has done away with."""
    if own := stores.existing(scope, private=True):
        with own.transaction() as tx:
            record_rows.discard(tx, [id for commit, id in record_rows.commit_ids(tx).items() if commit in commits])


def checkpoint(scope: WriteScope, previous: str | None) -> tuple[str, bool]:
    """Note that a machine has sent all that it has. Return the new token, and whether its previous one was found."""
    with stores.opened(scope, private=True).transaction() as tx:
        return (token := secrets.token_hex(8)), store_rows.replace_checkpoint(tx, previous, token)


def _cleaned(said: Captured) -> Captured:
    """Keepwell's own client has done this already, but any program may call the route."""
    prompt, answer = (redacted(without_recalled(without_private(text))) for text in (said.prompt, said.answer))
    return replace(said, prompt=prompt, answer=answer if prompt or said.kind == "commit" else "")


def _store_all(
    history: WriteScope, tx: ScopeWriter, batch: Sequence[Captured], proposed: Mapping[str, list[Proposal]]
) -> Iterator[Outcome]:
    known = _stored(tx, batch)
    forgotten = _forgotten_keys(tx, batch, known)
    new: dict[str, Captured] = {}
    again: list[Captured] = []
    for said in batch:
        if said.key in forgotten:
            yield "forgotten"
        elif said.text and said.key not in known and said.key not in new:
            new[said.key] = said
            yield "added"
        else:
            again.append(said)
    changed = stores.insert(history, tx, new.values())
    known |= record_rows.by_keys(tx, [said.key for said in again if said.key in new])
    for said in again:
        stored = known.get(said.key) or (None if said.taken_back else _going_on(tx, said))
        if stored and said.conversation and said.conversation != stored.said.conversation:
            record_rows.add_fork(tx, stored.id, said.conversation)
        if stored and (grown := stores.grow(tx, stored, said)):
            known[said.key], changed[said.key] = stored._replace(said=grown), stored.id
            yield "updated"
        elif said.text:
            yield "unchanged"
    proposals.add(tx, {id: proposed[key] for key, id in changed.items() if proposed.get(key)})


def _forgotten_keys(tx: ScopeWriter, batch: Sequence[Captured], stored: Collection[str]) -> set[str]:
    """Return the keys that must stay out. What a forgotten conversation has said since is buried too, for its forks."""
    digests = {said.key: tombstones_of(said.key, said.conversation) for said in batch}
    buried = store_rows.buried(tx, set[str]().union(*digests.values()))
    refused = {key for key in digests if not buried.isdisjoint(digests[key])}
    store_rows.bury(tx, [record_tombstone(key) for key in refused if key not in stored])
    return refused


def _stored(db: ScopeReader, batch: Sequence[Captured]) -> dict[str, Record]:
    """Return the records that are stored already, by the key under which they were sent.

    A key can change, as when an assistant converts its files. A record is then known by its time and its source.
    """

    def identity(said: Captured) -> tuple[object, ...]:
        return said.at, said.commit, said.conversation, said.prompt

    found = record_rows.by_keys(db, [said.key for said in batch])
    others = [said for said in batch if said.text and said.key not in found]
    by_identity = {identity(each.said): each for each in record_rows.at_moments(db, {said.at for said in others})}
    return found | {said.key: record for said in others if (record := by_identity.get(identity(said)))}


def _going_on(tx: ScopeWriter, of_subagent: Captured) -> Record | None:
    """Return the exchange during which a subagent made its edits."""
    found = record_rows.latest(tx, 1, before=(of_subagent.at + 0.001, 0), conversation=of_subagent.conversation or "")
    return found[0] if found else None


def embed_all(scope: ReadScope) -> Iterator[tuple[int, int]]:
    """Embed the records that only their words find so far, and yield how many of a store's are done."""
    for history in scope.history_stores():
        yield from embedding.catch_up(scope.runtime, history.id)
