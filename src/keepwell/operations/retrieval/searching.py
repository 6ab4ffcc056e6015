"""Reading entries: one, a list, or those that answer a question. A question can be put to history too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal, NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.code.anchors import split_lines_off
from keepwell.domain.code.refs import passes_line_filter, spellings
from keepwell.domain.entries import Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.history import Record, made
from keepwell.domain.messages import Message
from keepwell.domain.metadata import disagree
from keepwell.domain.retrieval import Change, Hit, Query, Ranking, Verdict
from keepwell.domain.selection import Selection
from keepwell.domain.text import checked
from keepwell.domain.text_filters import TextFilter
from keepwell.operations.core import entry_writes
from keepwell.operations.retrieval import tiers
from keepwell.operations.retrieval.tiers import Tiers, feed_of
from keepwell.runtime import Runtime
from keepwell.search.verdict import is_worth_quoting
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import entry_rows, feed, listing
from keepwell.storage.entries.feed import ScopeFeed
from keepwell.storage.history import record_rows

MAX_QUESTION_LENGTH = 10_000
DEFAULT_CANDIDATES = 50
FILTERED_CANDIDATES = 200  # more, since a text filter drops some afterwards
MAX_CANDIDATES = 1_000
COUNTED_RESULTS = 100  # Obsolete entries are counted among this many results.
FOLDED_HITS = 12  # Among this many of the best hits, a commit and the exchange that made it take one place.
WARMED_SCOPES = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    question: str = ""
    selection: Selection = field(default_factory=Selection)
    tiers: Tiers = "entries"  # what a question is put to
    text_filter: TextFilter = field(default_factory=TextFilter)
    candidates: int | None = None
    limit: int = 20
    offset: int = 0
    today: date | None = None  # the day from which "last week" counts; by default the caller's
    mode: Literal["hybrid", "lexical", "semantic"] = "hybrid"
    as_you_type: bool = False
    static_first: bool = False  # without a question
    matches_first: bool = False
    """List every match before the entries that are merely related, with one place for each document. The matches
    include all entries that hold every word, however many there are. Without this, the results are the candidates."""
    unasked: bool = False  # the text was not addressed to Keepwell, and may not be a question
    falling_scores: bool = False  # hand out the scores by place, for an API that promises an order by score

    @property
    def candidates_limit(self) -> int:
        return min(self.candidates or (FILTERED_CANDIDATES if self.text_filter else DEFAULT_CANDIDATES), MAX_CANDIDATES)


class Result(NamedTuple):
    entry: Entry
    hit: Hit | None  # None without a question


@dataclass(frozen=True, slots=True)
class Found:
    results: list[Result]
    total_candidates: int
    total_matches: int  # after obsolete entries and the text filter
    omitted_obsolete: int
    truncated: bool  # more entries might have matched than were looked at
    has_more: bool
    notice: str | None = None  # why the answer may be poorer than usual
    ranked_verdict: Verdict | None = None  # None without a question
    total_related: int = 0  # how many of `total_matches` are merely related
    corrected: str | None = None  # the question as it was searched, if its spelling was changed
    records: Mapping[int, Record] = field(default_factory=dict)  # of the results that are history, by id
    same_work: Mapping[int, Sequence[Record]] = field(default_factory=dict)  # the records that share a result's place

    @property
    def verdict(self) -> Verdict:
        return self.ranked_verdict or ("answered" if self.total_matches else "nothing")

    @property
    def worth_quoting(self) -> list[Result]:
        """The results that deserve a place among the few that a language model is given."""
        best = self.results[0].hit if self.results else None
        return [each for each in self.results if not (each.hit and best) or is_worth_quoting(each.hit, best)]


class LeftOut(NamedTuple):
    entries: int
    has_match: bool  # One of them is more than related.
    is_exact: bool = True  # If this is false, there may be more.


def get_entry(scope: ReadScope, entry_id: int) -> Entry:
    return entry_writes.require(scope.db, entry_id)


def get_entries(scope: ReadScope, ids: Sequence[int], *, trashed_too: bool = False) -> dict[int, Entry]:
    return entry_rows.by_ids(scope.db, ids, trashed_too=trashed_too)


def page_after(scope: ReadScope, selection: Selection, limit: int, last_id: int | None) -> list[Entry]:
    """Return a page of entries, the last saved first, that continues after the entry with `last_id`."""
    return listing.page_after(scope.db, selection, limit, last_id)


def tag_counts(scope: ReadScope) -> list[tuple[str, int]]:
    return listing.tag_counts(scope.db)


def referring_to(scope: ReadScope, type: str | None, value: str, repo: str | None = None) -> set[int]:
    """Return the ids of the entries that refer to a commit, an issue, a file or some of a file's lines."""
    ids = listing.referring_to(scope.db, spellings(type, value), repo)
    if not split_lines_off(value.strip())[1]:
        return ids
    return {
        id for id, entry in get_entries(scope, list(ids)).items() if passes_line_filter(entry.content.refs, type, value)
    }


def find(scope: ReadScope, search: Search) -> Found:
    chosen = search.selection
    if chosen.date_from and chosen.date_to and chosen.date_from > chosen.date_to:
        raise InvalidError("is after date_to", "date_from")
    if checked(search.question, "question", MAX_QUESTION_LENGTH).strip():
        return _ranked(scope, search)
    return _filtered(scope, search) if search.text_filter else _listed(scope, search)


def left_out_as_obsolete(scope: ReadScope, search: Search, found: Found) -> LeftOut:
    """Return what including obsolete entries would add to a search that gave `found`.

    `omitted_obsolete` cannot tell that for a question, because it counts candidates before they are judged.
    """
    if found.ranked_verdict is None:
        return LeftOut(found.omitted_obsolete, found.omitted_obsolete > 0)
    if search.selection.include_obsolete or (found.verdict == "answered" and not found.omitted_obsolete):
        return LeftOut(0, False)
    selection = replace(search.selection, include_obsolete=True)
    wider = find(scope, replace(search, selection=selection, tiers="entries", limit=COUNTED_RESULTS, offset=0))
    hits = [hit for entry, hit in wider.results if hit and entry.obsolete]
    return LeftOut(len(hits), any(not hit.related for hit in hits), is_exact=not wider.has_more)


def _listed(scope: ReadScope, search: Search) -> Found:
    chosen = search.selection
    total, obsolete = listing.count(scope.db, chosen)
    omitted = 0 if chosen.include_obsolete else obsolete
    page = listing.page(scope.db, chosen, search.limit, search.offset, static_first=search.static_first)
    results = [Result(entry.as_of(chosen.as_of), None) for entry in page]
    return Found(results, total, total - omitted, omitted, False, search.offset + search.limit < total - omitted)


def _filtered(scope: ReadScope, search: Search) -> Found:
    chosen, cap = search.selection, search.candidates_limit
    latest = listing.page(scope.db, replace(chosen, include_obsolete=True), cap + 1)
    matching = [entry.as_of(chosen.as_of) for entry in latest[:cap] if search.text_filter.passes(entry.content.text)]
    shown = [Result(entry, None) for entry in matching if chosen.include_obsolete or not entry.obsolete]
    end = search.offset + search.limit
    omitted = len(matching) - len(shown)
    return Found(
        shown[search.offset : end], len(latest[:cap]), len(shown), omitted, len(latest) > cap, end < len(shown)
    )


def _ranked(scope: ReadScope, search: Search) -> Found:
    chosen, model = search.selection, scope.runtime.model
    problem, encoder = model.problem, model.encoder  # The model may load during the search.
    if not (stores := tiers.searched(scope, search.tiers, chosen)):
        return Found([], 0, 0, 0, False, False, problem, "nothing")
    if chosen.needs_database:
        chosen = replace(chosen, among=listing.ids(scope.db, replace(chosen, include_obsolete=True)))
    query = Query(
        search.question,
        search.today or scope.caller.today,
        candidates=search.candidates_limit,
        mode=search.mode,
        context=scope.info.context_ranking,
        as_you_type=search.as_you_type,
        unasked=search.unasked,
        further=search.offset + search.limit if search.matches_first else None,
        **{name: getattr(chosen, name) for name in Selection.__slots__},
    )
    ranking = scope.runtime.indexes.search(
        [feed_of(scope, encoder, each) for each in stores], encoder, query, model.reranker
    )
    hits, omitted, verdict = list(ranking.hits), ranking.omitted_obsolete, ranking.verdict
    candidates, end, loaded = len(hits) + len(omitted), search.offset + search.limit, {}
    if search.falling_scores:
        hits = _with_falling_scores(hits)
    if search.text_filter:
        loaded = entry_rows.by_ids(scope.db, [*(hit.id for hit in hits), *omitted])
        passing = {id for id, entry in loaded.items() if search.text_filter.passes(entry.content.text)}
        hits, omitted = [hit for hit in hits if hit.id in passing], [id for id in omitted if id in passing]
        if verdict != "nothing" and all(hit.related for hit in hits):
            verdict = "related" if hits else "nothing"
    unlisted = 0
    if search.matches_first:
        hits, unlisted = _matches_first(hits, ranking)
    records = _records(scope, hits[:FOLDED_HITS])
    hits, same_work = _folded(hits, records)
    page = hits[search.offset : end]
    records |= _records(scope, [hit for hit in page if hit.id not in records])
    for db, ids in _by_store(scope, [hit for hit in page if hit.id not in loaded]):
        loaded |= entry_rows.by_ids(db, ids)
    # What was removed during the search is left out.
    page = [hit for hit in page if hit.id in loaded and (hit.scope_id == scope.id or hit.id in records)]
    return Found(
        [Result(loaded[hit.id].as_of(chosen.as_of), hit) for hit in page],
        candidates,
        len(hits) + unlisted,
        len(omitted),
        ranking.truncated,
        has_more=end < len(hits) + unlisted,
        notice=problem or _backlog_notice(ranking.unembedded) or model.reranker_problem,
        ranked_verdict=verdict,
        total_related=sum(hit.related for hit in hits),
        corrected=ranking.corrected,
        records=records,
        same_work=same_work,
    )


def _matches_first(hits: Sequence[Hit], ranking: Ranking) -> tuple[list[Hit], int]:
    """Return the hits in their new order, and how many further matches belong on later pages."""
    if ranking.verdict == "nothing":
        return [], 0
    documents = [hit for hit in hits if not hit.repeat]
    if ranking.verdict == "related":
        return documents, 0
    # If only the best of the further entries are listed, they fill the page, so no related one comes too early.
    ordered = sorted([*documents, *ranking.further], key=lambda hit: hit.related)
    return ordered, ranking.further_count - len(ranking.further)


def _with_falling_scores(hits: Sequence[Hit]) -> list[Hit]:
    """Give the first hit the highest score, and so on. The part `place` has the difference from its own."""
    scores = sorted((hit.score for hit in hits), reverse=True)
    return [
        hit._replace(score=score, signals=[*hit.signals, "place"], shares=[*hit.shares, score - hit.score])
        if score != hit.score
        else hit
        for hit, score in zip(hits, scores, strict=True)
    ]


def _by_store(scope: ReadScope, hits: Iterable[Hit]) -> list[tuple[ScopeReader, list[int]]]:
    ids = defaultdict(list)
    for hit in hits:
        ids[hit.scope_id].append(hit.id)
    return [(ScopeReader(scope.runtime.database, scope_id), each) for scope_id, each in ids.items()]


def _records(scope: ReadScope, hits: Iterable[Hit]) -> dict[int, Record]:
    stores = _by_store(scope, (hit for hit in hits if hit.scope_id != scope.id))
    return {id: record for db, ids in stores for id, record in record_rows.by_ids(db, ids).items()}


def _folded(hits: list[Hit], records: Mapping[int, Record]) -> tuple[list[Hit], dict[int, list[Record]]]:
    """Leave out each record that is the same work as a better hit, and list those by the id of that hit."""
    same_work: dict[int, list[Record]] = {}
    for record in (records[hit.id] for hit in hits[:FOLDED_HITS] if hit.id in records):
        pairs = ((id, records[id].said, record.said) for id in same_work)
        if better := next((id for id, one, other in pairs if made(one, other) or made(other, one)), None):
            same_work[better].append(record)
        else:
            same_work[record.id] = []
    folded = {record.id for others in same_work.values() for record in others}
    return [hit for hit in hits if hit.id not in folded] if folded else hits, same_work


def warm_up(runtime: Runtime) -> None:
    """Build the indexes of the scopes that changed last, so that the first search after a start need not."""
    encoder = runtime.model.encoder
    for scope_id, *state in feed.changed_last(runtime.database, WARMED_SCOPES):
        changes = ScopeFeed(ScopeReader(runtime.database, scope_id), encoder.name if encoder else "", *state)
        runtime.indexes.build(changes, encoder)


def _backlog_notice(unembedded: int) -> str | None:
    return (
        Message("{count:,} of this scope's entries await embedding, and match only by words for now.", count=unembedded)
        if unembedded
        else None
    )


def similar_entries(scope: ReadScope, entry_id: int) -> list[tuple[Entry, float]]:
    encoder = scope.runtime.model.encoder
    return resembling(scope, entry_id, feed.vectors_of(scope.db, entry_id, encoder.name) if encoder else [])


def resembling(scope: ReadScope, entry_id: int, vectors: Sequence[bytes]) -> list[tuple[Entry, float]]:
    """Return up to three other current entries that say much the same."""
    encoder = scope.runtime.model.encoder
    if encoder is None or not vectors:
        return []
    close = scope.runtime.indexes.similar(feed_of(scope, encoder), encoder, vectors, exclude=[entry_id])
    entries = entry_rows.by_ids(scope.db, [id for id, _ in close])
    return [(entries[id], similarity) for id, similarity in close if id in entries]


def possible_changes(scope: ReadScope, ids: Sequence[int]) -> list[tuple[Entry, Entry]]:
    """Return each entry that a later one might outdate, with that one, where either is among these entries."""
    encoder = scope.runtime.model.encoder
    return _pairs(scope, scope.runtime.indexes.possible_changes(feed_of(scope, encoder), encoder, ids))


def likely_changes(scope: ReadScope) -> list[tuple[Entry, Entry]]:
    """Return each entry that a later one seems to outdate, with that one."""
    encoder = scope.runtime.model.encoder
    return _pairs(scope, scope.runtime.indexes.likely_changes(feed_of(scope, encoder), encoder))


def _pairs(scope: ReadScope, found: Sequence[Change]) -> list[tuple[Entry, Entry]]:
    entries = entry_rows.by_ids(scope.db, {id for change in found for id in change}) if found else {}
    pairs = ((entries[old], entries[new]) for old, new in found if old in entries and new in entries)
    return [(old, new) for old, new in pairs if not disagree(old.content.metadata, new.content.metadata)]


def best_passages(scope: ReadScope, results: Sequence[Result]) -> dict[int, tuple[int, int]]:
    """Return where in its text each result matched best in meaning. One that awaits embedding is left out."""
    stores = _by_store(scope, (hit for _, hit in results if hit))
    spans = {key: span for db, ids in stores for key, span in feed.passage_spans(db, ids).items()}
    return {
        entry.id: spans[entry.id, hit.passage] for entry, hit in results if hit and (entry.id, hit.passage) in spans
    }
