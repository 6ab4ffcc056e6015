"""Storing what a client has captured. Sending a record again adds only what it has gained since."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.history import MAX_FILES, Captured, Record, without_private, without_recalled
from keepwell.domain.proposals import Proposal
from keepwell.domain.secrets import redacted
from keepwell.operations.core import embedding, entry_writes
from keepwell.operations.history import privacy, proposals, stores
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.history import record_rows, store_rows

Outcome = Literal["added", "updated", "unchanged", "forgotten", "expired"]


def store(scope: WriteScope, captured: Sequence[Captured]) -> Counter[Outcome]:
    """Store exchanges in the caller's private store and commits in the shared one, and count what became of them."""
    oldest = privacy.oldest_kept(scope.info.history_days)
    kept = [_cleaned(said) for said in captured if said.at >= oldest]
    counts = Counter[Outcome]({"expired": len(captured) - len(kept)})
    for kind in ("exchange", "commit"):
        if batch := [said for said in kept if said.kind == kind and (said.text or said.edits)]:
            history = stores.opened(scope, private=kind == "exchange")
            proposed = {said.key: proposals.found_in(scope, said) for said in batch}
            with history.transaction() as tx:
                counts.update(_store_all(history, tx, batch, proposed))
    return counts


def _cleaned(said: Captured) -> Captured:
    """Keepwell's own client has done this already, but any program may call the route."""
    prompt, answer = (redacted(without_recalled(without_private(text))) for text in (said.prompt, said.answer))
    return replace(said, prompt=prompt, answer=answer if prompt or said.kind == "commit" else "")


def _store_all(
    history: WriteScope, tx: ScopeWriter, batch: Sequence[Captured], proposed: Mapping[str, list[Proposal]]
) -> Iterator[Outcome]:
    ids = record_rows.ids_by_keys(tx, [said.key for said in batch])
    forgotten = _forgotten_keys(tx, batch, ids)
    new: dict[str, Captured] = {}
    again: list[Captured] = []
    ids |= _under_other_keys(tx, [said for said in batch if said.prompt and said.key not in ids])
    for said in batch:
        if said.key in forgotten:
            yield "forgotten"
        elif said.text and said.key not in ids and said.key not in new:
            new[said.key] = said
            yield "added"
        else:
            again.append(said)
    changed = stores.insert(history, tx, new.values())
    ids |= changed
    known = record_rows.by_ids(tx, [ids[said.key] for said in again if said.key in ids])
    for said in again:
        stored = known[ids[said.key]] if said.key in ids else _going_on(tx, said)
        if stored and (grown := _grow(tx, stored, said)):
            known[stored.id], changed[said.key] = stored._replace(said=grown), stored.id
            yield "updated"
        elif said.text:
            yield "unchanged"
    proposals.add(tx, {id: proposed[key] for key, id in changed.items() if proposed[key]})


def _forgotten_keys(tx: ScopeWriter, batch: Sequence[Captured], stored: Collection[str]) -> set[str]:
    """Return the keys that must stay out. What a forgotten conversation has said since is buried too, for its forks."""
    buried = store_rows.buried(tx, set[str]().union(*map(stores.tombstones_of, batch)))
    refused = [said for said in batch if not buried.isdisjoint(stores.tombstones_of(said))]
    store_rows.bury(tx, [stores.record_tombstone(said.key) for said in refused if said.key not in stored])
    return {said.key for said in refused}


def _under_other_keys(tx: ScopeWriter, exchanges: Sequence[Captured]) -> dict[str, int]:
    """Find exchanges by their conversation, time and prompt: an assistant that converts its files changes their ids."""
    by_moment = record_rows.ids_by_moments(tx, exchanges)
    suspects = {said: id for said in exchanges if (id := by_moment.get((said.conversation, said.at)))}
    stored = record_rows.by_ids(tx, suspects.values())
    return {said.key: id for said, id in suspects.items() if stored[id].said.prompt == said.prompt}


def _going_on(tx: ScopeWriter, of_subagent: Captured) -> Record | None:
    """Return the exchange during which a subagent made its edits."""
    found = record_rows.latest(tx, 1, before=(of_subagent.at + 0.001, 0), conversation=of_subagent.conversation or "")
    return found[0] if found else None


def _grow(tx: ScopeWriter, stored: Record, sent: Captured) -> Captured | None:
    """Add to a record what another reading of it brings, and return the result if that is anything.

    A text never gets shorter: a fork or a rewind may hold only the start of an answer.
    """
    old = stored.said
    had = {edit[:2] for edit in record_rows.edits_of(tx, [stored.id])[stored.id]} if sent.edits else set()
    edits = [edit for edit in sent.edits if edit[:2] not in had]
    fuller = sent if len(sent.text) > len(old.text) else old
    grown = replace(
        old,
        prompt=fuller.prompt,
        answer=fuller.answer,
        files=tuple(dict.fromkeys(old.files + sent.files))[:MAX_FILES],
        commit=sent.commit,  # a rebase gives it another
        refs=(sent.refs or old.refs) if edits or fuller is sent else old.refs,
    )
    if grown == old and not edits:
        return None
    entry_writes.revise(tx, entry_writes.require(tx, stored.id), stores.content_of(grown))
    record_rows.rewrite(tx, stored.id, grown)
    record_rows.add_edits(tx, [(stored.id, edit) for edit in edits])
    return grown


def embed_all(scope: ReadScope) -> Iterator[tuple[int, int]]:
    """Embed the records that only their words find so far, and yield how many of a store's are done."""
    for history in scope.history_stores():
        yield from embedding.catch_up(scope.runtime, history.id)
