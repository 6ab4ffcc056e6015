"""Reading the graph of memories: neighbourhoods, paths, activation, suggested links and its shape."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.curation import affinity, graph, inferred_links
from keepwell.domain.curation.affinity import Suggestion
from keepwell.domain.curation.graph import Activation, Paths, Shape
from keepwell.domain.curation.inferred_links import Inferred, Pair, pair_of
from keepwell.domain.curation.memories import newest_first, tag_set
from keepwell.domain.curation.scores import Scored
from keepwell.domain.entries import Entry
from keepwell.domain.links import Link, Relation
from keepwell.domain.selection import with_obsolete
from keepwell.operations.curation import graph_seeds, scoring
from keepwell.storage.curation import curation_rows, memory_rows
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import link_rows

DRAWN_MEMORIES = 1_000
DRAWN_LINKS = 5_000
SHARERS_PER_TAG = 200
AKIN_PER_SEED = 25  # Each of several seeds is compared with so many memories by tags, and so many by words.


class Region(NamedTuple):
    memories: dict[int, Scored]  # the newest first
    depths: dict[int, int]  # from the seeds, which come first; empty for a whole graph
    links: list[Link]
    inferred: list[Inferred]

    @property
    def seeds(self) -> list[Scored]:
        return [self.memories[id] for id, depth in self.depths.items() if depth == 0]


class _Tags:
    """A cache of the latest memories under each tag, which lasts for one call."""

    def __init__(self, db: ScopeReader, per_tag: int) -> None:
        self._db, self._per_tag = db, per_tag
        self._groups: dict[str, list[int]] = {}

    def group(self, key: str) -> list[int]:
        if key not in self._groups:
            self._groups[key] = memory_rows.with_tag(self._db, key, self._per_tag)
        return self._groups[key]

    def groups_of(self, ids: Collection[int]) -> dict[str, list[int]]:
        return {key: self.group(key) for keys in memory_rows.tags_of(self._db, ids).values() for key in keys}

    def sharers_of(self, ids: Collection[int]) -> dict[int, Counter[int]]:
        tags = memory_rows.tags_of(self._db, ids)
        return {id: Counter(other for key in keys for other in self.group(key)) for id, keys in tags.items()}


def _pairs(links: Iterable[Link]) -> set[Pair]:
    return {pair_of(link.from_id, link.to_id) for link in links}


def _region(scope: ReadScope, db: ScopeReader, depths: dict[int, int]) -> Region:
    memories = scoring.scored(scope, newest_first(scoring.in_order(db, depths)), db)
    found = {memory.entry.id: memory for memory in memories}
    return Region(found, {id: depths[id] for id in depths if id in found}, link_rows.links_within(db, found), [])


def neighbours(
    scope: ReadScope,
    uid: str | None,
    query: str | None = None,
    *,
    hops: int = 1,
    limit: int = 80,
    relation: Relation | None = None,
    inferred: bool = True,
) -> Region | None:
    """Return the graph around the memory `uid`, or else around the best fit for the query, or else None."""
    named = scoring.active_by_uids(scope.db, [uid] if uid else [])
    if not (centre := named or graph_seeds.fitting(scope, query, affinity.fit_as_centre, 1)):
        return None
    with scope.snapshot() as db:
        tags, most = _Tags(db, inferred_links.PER_TAG), curation_rows.policy(db).max_inferred_edges

        def inferred_at(ids: Collection[int], linked: Collection[Pair]) -> list[Inferred]:
            return inferred_links.infer(tags.groups_of(ids), linked, most, touching=set(ids)) if inferred else []

        def beside(frontier: Sequence[int]) -> Iterator[int]:
            links = link_rows.links_at(db, frontier)
            guessed = inferred_at(frontier, _pairs(link for each in links.values() for link in each))
            for id in frontier:
                yield from (link.other(id) for link in links[id] if relation in (None, link.relation))
                yield from (other for edge in guessed if id in edge.pair for other in edge.pair)

        region = _region(scope, db, graph.breadth_first([centre[0].id], beside, hops, limit))
        guessed = inferred_at(region.memories, _pairs(region.links))
    return region._replace(
        links=[link for link in region.links if relation in (None, link.relation)],
        inferred=[edge for edge in guessed if all(id in region.memories for id in edge.pair)],
    )


def subgraph(
    scope: ReadScope,
    uid: str | None,
    query: str | None,
    tags: tuple[str, ...],
    *,
    radius: int,
    limit: int,
    inferred: bool,
) -> Region | None:
    named = scoring.active_by_uids(scope.db, [uid] if uid else [])
    start = [entry for entry in named if tag_set(entry.content).keys() >= set(tags)]
    start += graph_seeds.fitting(scope, query, affinity.fit_for_subgraph, 8, tags)
    if not (start := start or memory_rows.newest(scope.db, with_obsolete(tags=tags), 3)):
        return None
    with scope.snapshot() as db:

        def beside(frontier: Sequence[int]) -> Iterator[int]:
            return (link.other(id) for id, links in link_rows.links_at(db, frontier).items() for link in links)

        region = _region(scope, db, graph.breadth_first([entry.id for entry in start], beside, radius, limit))
        most = curation_rows.policy(db).max_inferred_edges
    groups = inferred_links.group_by_tag(memory.entry for memory in region.memories.values() if inferred)
    return region._replace(inferred=inferred_links.infer(groups, _pairs(region.links), most))


def drawing(scope: ReadScope) -> Region:
    """Return the newest memories, with few enough links that a picture of them stays readable."""
    with scope.snapshot() as db:
        entries = memory_rows.newest(db, with_obsolete(), DRAWN_MEMORIES)
        memories = {memory.entry.id: memory for memory in scoring.scored(scope, entries, db)}
        links, most = link_rows.links_within(db, memories), curation_rows.policy(db).max_inferred_edges
    inferred = inferred_links.infer_for_drawing(inferred_links.group_by_tag(entries), _pairs(links), most)
    return Region(memories, {}, links[-DRAWN_LINKS:], inferred)


class Survey(NamedTuple):
    shape: Shape
    links: list[Link]
    inferred: list[Inferred]
    scores: list[tuple[float, float]]  # each memory's confidence and importance
    hubs: list[Scored]


def survey(scope: ReadScope, *, inferred: bool, hubs: int) -> Survey:
    """Return statistics about the graph of all memories that are not archived."""
    uids: dict[int, str] = {}
    groups: dict[str, list[int]] = {}
    scores: list[tuple[float, float]] = []
    with scope.snapshot() as db:
        for page in memory_rows.pages(db):
            uids |= {entry.id: entry.uid for entry in page}
            inferred_links.group_by_tag(page if inferred else (), groups)
            scores += [(memory.confidence, memory.importance) for memory in scoring.scored(scope, page, db)]
        links = link_rows.all_links(db)
        guessed = inferred_links.infer(groups, linked := _pairs(links), curation_rows.policy(db).max_inferred_edges)
        shape = graph.shape_of(uids, [*linked, *(edge.pair for edge in guessed)])
        busiest = sorted(uids, key=lambda id: (-shape.degrees[id], uids[id]))[:hubs]
        return Survey(shape, links, guessed, scores, list(scoring.scored_by_id(scope, busiest, db).values()))


def paths(scope: ReadScope, start: str, end: str, max_hops: int) -> Paths:
    with scope.snapshot() as db:
        ends = scoring.require(db, start).id, scoring.require(db, end).id
        return graph.find_paths(*ends, partial(link_rows.links_at, db), max_hops)


class Activated(NamedTuple):
    seeds: list[str]
    results: list[tuple[Scored, Activation]]  # the strongest first
    uids: dict[int, str]  # of all that the signal reached


def activate(
    scope: ReadScope, uid: str | None, query: str | None, *, hops: int, limit: int, inferred: bool
) -> Activated:
    named = [scoring.require(scope.db, uid)] if uid else []
    start = graph_seeds.distinct(named + graph_seeds.fitting(scope, query, affinity.fit_for_activation, 5))
    with scope.snapshot() as db:
        sharers_of = _Tags(db, SHARERS_PER_TAG).sharers_of if inferred else None
        reached = graph.activate([entry.id for entry in start], hops, partial(link_rows.links_at, db), sharers_of)
        memories = scoring.scored_by_id(scope, reached, db)
    best = sorted(memories.values(), key=lambda memory: -reached[memory.entry.id].rank(memory))[:limit]
    scoring.recall(scope, best)
    uids = {entry.id: entry.uid for entry in (*start, *(memory.entry for memory in memories.values()))}
    return Activated([entry.uid for entry in start], [(memory, reached[memory.entry.id]) for memory in best], uids)


def suggest_links(
    scope: ReadScope, uid: str | None, query: str | None, *, min_score: float, linked_too: bool = False
) -> tuple[list[str], list[Suggestion]]:
    """Return the seeds' ids, and suggested links to memories that share their tags or words, or are the newest."""
    db = scope.db
    named = [scoring.require(db, uid)] if uid else []
    recent = memory_rows.newest(db, with_obsolete(), graph_seeds.POOL)
    start = (
        graph_seeds.distinct(named + graph_seeds.fitting(scope, query, affinity.fit_for_suggestions, 8)) or recent[:3]
    )
    ids = [entry.id for entry in start]
    sharers = _Tags(db, SHARERS_PER_TAG).sharers_of(ids)
    count = graph_seeds.POOL if len(start) == 1 else AKIN_PER_SEED

    def akin(entry: Entry) -> list[Entry]:
        words = " ".join(sorted(word[:64] for word in affinity.own_words(entry)))
        by_tags = scoring.in_order(db, [id for id, _ in sharers[entry.id].most_common(count)])
        return graph_seeds.distinct(start + recent + by_tags + graph_seeds.sharing_words(scope, words, count=count))

    linked = set() if linked_too else _pairs(link for links in link_rows.links_at(db, ids).values() for link in links)
    found = affinity.suggest(start, {entry.id: akin(entry) for entry in start}, linked)
    return [entry.uid for entry in start], [suggestion for suggestion in found if suggestion.score >= min_score]
