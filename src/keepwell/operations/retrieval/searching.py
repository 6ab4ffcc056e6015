"""Reading entries: one, a list, or those that answer a question."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.code.anchors import split_lines_off
from keepwell.domain.code.refs import passes_line_filter, spellings
from keepwell.domain.entries import Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.messages import Message
from keepwell.domain.retrieval import Hit, Query, Ranking, Verdict
from keepwell.domain.selection import Selection
from keepwell.domain.text import checked
from keepwell.domain.text_filters import TextFilter
from keepwell.operations.core import entry_writes
from keepwell.operations.retrieval import relevance
from keepwell.runtime import Runtime
from keepwell.search.semantic.calibration import Calibration
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import entry_rows, feed, listing
from keepwell.storage.entries.feed import ScopeFeed

MAX_QUESTION_LENGTH = 10_000
DEFAULT_CANDIDATES = 50
FILTERED_CANDIDATES = 200  # more, since a text filter drops some afterwards
MAX_CANDIDATES = 1_000
COUNTED_RESULTS = 100  # Obsolete entries are counted among this many results.
WARMED_SCOPES = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    question: str = ""
    selection: Selection = field(default_factory=Selection)
    text_filter: TextFilter = field(default_factory=TextFilter)
    candidates: int | None = None
    limit: int = 20
    offset: int = 0
    mode: Literal["hybrid", "lexical", "semantic"] = "hybrid"
    as_you_type: bool = False
    static_first: bool = False  # without a question
    matches_first: bool = False
    """List every match before the entries that are merely related, with one place for each document. The matches
    include all entries that hold every word, however many there are. Without this, the results are the candidates."""
    unasked: bool = False  # the text was not addressed to Keepwell, and may not be a question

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

    @property
    def verdict(self) -> Verdict:
        return self.ranked_verdict or ("answered" if self.total_matches else "nothing")

    @property
    def worth_quoting(self) -> list[Result]:
        """The results that deserve a place among the few that a language model is given."""
        best = self.results[0].hit if self.results else None
        return [each for each in self.results if not (each.hit and best) or relevance.is_worth_quoting(each.hit, best)]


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
    wider = find(scope, replace(search, selection=selection, limit=COUNTED_RESULTS, offset=0))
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
    if chosen.needs_database:
        chosen = replace(chosen, among=listing.ids(scope.db, replace(chosen, include_obsolete=True)))
    query = Query(
        search.question,
        scope.caller.today,
        candidates=search.candidates_limit,
        mode=search.mode,
        context=scope.info.context_ranking,
        as_you_type=search.as_you_type,
        further=search.offset + search.limit if search.matches_first else None,
        **{name: getattr(chosen, name) for name in Selection.__slots__},
    )
    ranking = scope.runtime.indexes.search(
        _feed(scope, encoder.name if encoder else ""), encoder, query, model.reranker
    )
    hits, omitted, end = ranking.hits, ranking.omitted_obsolete, search.offset + search.limit
    candidates, loaded = len(hits) + len(omitted), None
    if search.text_filter:
        loaded = entry_rows.by_ids(scope.db, [*(hit.id for hit in hits), *omitted])
        passing = {id for id, entry in loaded.items() if search.text_filter.passes(entry.content.text)}
        hits, omitted = [hit for hit in hits if hit.id in passing], [id for id in omitted if id in passing]
    calibration = encoder.calibration if encoder else Calibration()
    verdict, matches = relevance.judge(hits, ranking.evidence, calibration, unasked=search.unasked)
    total = len(hits)
    if search.matches_first:
        hits, matches, total = _matches_first(hits, ranking, verdict, matches)
    page = [hit if hit.id in matches else hit._replace(related=True) for hit in hits[search.offset : end]]
    if search.matches_first:
        page = _descending(page)
    loaded = loaded or entry_rows.by_ids(scope.db, [hit.id for hit in page])
    return Found(
        [Result(loaded[hit.id].as_of(chosen.as_of), hit) for hit in page if hit.id in loaded],
        candidates,
        total,
        len(omitted),
        ranking.truncated,
        has_more=end < total,
        notice=problem or _backlog_notice(ranking.unembedded) or model.reranker_problem,
        ranked_verdict=verdict,
        total_related=sum(hit.id not in matches for hit in hits),
        corrected=ranking.corrected,
    )


def _matches_first(
    hits: Sequence[Hit], ranking: Ranking, verdict: Verdict, matches: set[int]
) -> tuple[list[Hit], set[int], int]:
    """Return the hits in their new order, the ids of the matches, and how many hits all pages hold together."""
    if verdict == "nothing":
        return [], matches, 0
    documents = [hit for hit in hits if not hit.repeat]
    if verdict == "related":
        return documents, matches, len(documents)
    # If only the best of the further entries are listed, they fill the page, so no related one comes too early.
    ordered = [*(hit for hit in documents if hit.id in matches), *ranking.further]
    related = [hit for hit in documents if hit.id not in matches]
    return ordered + related, {hit.id for hit in ordered}, len(documents) + ranking.further_count


def _descending(hits: Sequence[Hit]) -> list[Hit]:
    """Lower the score of each hit that now follows one with a lower score."""
    lowered: list[Hit] = []
    for hit in hits:
        if lowered and hit.score > (score := lowered[-1].score):
            lowered.append(hit._replace(score=score, shares=[share * score / hit.score for share in hit.shares]))
        else:
            lowered.append(hit)
    return lowered


def warm_up(runtime: Runtime) -> None:
    """Build the indexes of the scopes that changed last, so that the first search after a start need not."""
    encoder = runtime.model.encoder
    for scope_id, *state in feed.changed_last(runtime.database, WARMED_SCOPES):
        changes = ScopeFeed(ScopeReader(runtime.database, scope_id), encoder.name if encoder else "", *state)
        runtime.indexes.build(changes, encoder)


def _feed(scope: ReadScope, model: str) -> ScopeFeed:
    return ScopeFeed(scope.db, model, scope.info.epoch, scope.info.counter, scope.info.language)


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
    close = scope.runtime.indexes.similar(_feed(scope, encoder.name), encoder, vectors, exclude=[entry_id])
    entries = entry_rows.by_ids(scope.db, [id for id, _ in close])
    return [(entries[id], similarity) for id, similarity in close if id in entries]


def changes(scope: ReadScope, ids: Sequence[int], *, newest_too: bool = False) -> list[tuple[Entry, Entry]]:
    """Return each entry that a later one seems to outdate, with that one, where either is among these entries."""
    encoder = scope.runtime.model.encoder
    found = scope.runtime.indexes.changes(
        _feed(scope, encoder.name if encoder else ""), encoder, ids, newest_too=newest_too
    )
    entries = entry_rows.by_ids(scope.db, {id for change in found for id in change}) if found else {}
    return [(entries[old], entries[new]) for old, new in found if old in entries and new in entries]


def best_passages(scope: ReadScope, results: Sequence[Result]) -> dict[int, tuple[int, int]]:
    """Return where in its text each result matched best in meaning. One that awaits embedding is left out."""
    spans = feed.passage_spans(scope.db, [entry.id for entry, _ in results])
    return {
        entry.id: spans[entry.id, hit.passage] for entry, hit in results if hit and (entry.id, hit.passage) in spans
    }
