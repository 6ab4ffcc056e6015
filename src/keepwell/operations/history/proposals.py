"""Proposals: passages of history that may deserve an entry. Only a person's acceptance makes one."""

import heapq
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.code.refs import Ref
from keepwell.domain.dates import local_day
from keepwell.domain.entries import Content
from keepwell.domain.errors import NotFoundError
from keepwell.domain.history import Captured, Record
from keepwell.domain.proposals import Proposal, proposals_in
from keepwell.domain.selection import Selection
from keepwell.domain.tags import clean_tags
from keepwell.domain.text import digest, fold
from keepwell.operations.entries import saving
from keepwell.operations.entries.saving import Draft, Saved
from keepwell.operations.history import stores
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.searching import Search
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.history import proposal_rows, record_rows, store_rows


class Waiting(NamedTuple):
    id: int
    proposal: Proposal
    source: Record


def found_in(scope: ReadScope, said: Captured, other_store: ReadScope | None) -> list[Proposal]:
    """Return a record's proposals, apart from those that only repeat an entry, as a recalled one is often repeated.

    A commit changes its store when it is pushed, so what was settled in the other store is left out too.
    """
    found = {_digest(each): each for each in proposals_in(said.prompt, said.answer)}
    settled = store_rows.buried(other_store.db, found) if found and other_store else ()
    return [each for key, each in found.items() if key not in settled and not _is_stored(scope, each.quote)]


def _digest(proposal: Proposal) -> str:
    return digest(f"proposal:{_words(proposal.quote)}")


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", fold(text)))


def _is_stored(scope: ReadScope, quote: str) -> bool:
    search = Search(question=quote, selection=Selection(include_obsolete=True), mode="lexical", limit=3)
    said, stored = _words(quote), (_words(entry.content.text) for entry, _ in searching.find(scope, search).results)
    return any(said in text or (text in said and 2 * len(text) > len(said)) for text in stored)


def add(tx: ScopeWriter, by_record: Mapping[int, Sequence[Proposal]]) -> None:
    """Let proposals wait for review. Words that were proposed before are not proposed again."""
    found: dict[str, tuple[int, Proposal]] = {}
    for record_id, listed in by_record.items():
        for each in listed:
            found.setdefault(_digest(each), (record_id, each))
    if found:
        settled = store_rows.buried(tx, found)
        proposal_rows.add_new(tx, {key: each for key, each in found.items() if key not in settled})


def waiting(scope: ReadScope, limit: int, only: int | None = None) -> list[Waiting]:
    """Return the proposals from the caller's own exchanges and from commits, the latest first."""
    found = []
    for store in scope.history_stores():
        rows = proposal_rows.latest(store.db, limit, only)
        sources = record_rows.by_ids(store.db, [record_id for _, record_id, _ in rows])
        found += [Waiting(id, each, sources[record_id]) for id, record_id, each in rows if record_id in sources]
    return heapq.nlargest(limit, found, key=lambda each: each.source.said.at)


def _require(scope: ReadScope, proposal_id: int) -> Waiting:
    if not (found := waiting(scope, 1, proposal_id) if proposal_id else []):
        raise NotFoundError("Proposal {id} is not waiting. It may have been settled meanwhile.", id=proposal_id)
    return found[0]


def accept(scope: WriteScope, proposal_id: int, text: str | None = None, tags: Sequence[str] = ()) -> Saved:
    """Save a proposal as an entry, in its own words or in these, anchored to the code that was edited with it."""
    found = _require(scope, proposal_id)
    said = found.source.said
    content = Content(
        text=(text or "").strip() or found.proposal.quote,
        event_date=min(local_day(scope.caller.user.time_zone, said.at), scope.caller.today),
        tags=clean_tags([found.proposal.kind, *tags]),
        refs=(Ref("commit", said.commit, said.repo),) if said.commit else said.refs,
    )
    saved = saving.save(scope, Draft(content))
    _settle(scope, found)
    return saved


def dismiss(scope: WriteScope, proposal_id: int) -> None:
    _settle(scope, _require(scope, proposal_id))


def _settle(scope: WriteScope, found: Waiting) -> None:
    with stores.opened(scope, private=found.source.is_private).transaction() as tx:
        store_rows.bury(tx, proposal_rows.remove(tx, found.id))
