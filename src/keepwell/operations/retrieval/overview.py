"""Views of a scope that only people need: who wrote in it, its graph, and how a decision came to be."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.curation import inferred_links
from keepwell.domain.curation.inferred_links import Pair, pair_of
from keepwell.domain.entries import Entry
from keepwell.domain.links import Edge
from keepwell.domain.selection import Selection
from keepwell.domain.tags import MAX_TAG_LENGTH, tag_key
from keepwell.operations.core import obsolete
from keepwell.storage.curation import curation_rows
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import entry_rows, link_rows, listing, overview_rows
from keepwell.storage.entries.overview_rows import Node
from keepwell.storage.identity import scope_rows

FACET_ENTRIES = 500
MAX_NODES = 1_000
MAX_EDGES = 5_000
MAX_COMPARED_PAIRS = 5_000  # to infer edges
MAX_CHAIN_STEPS = 20  # entries that a chain shows in each direction
MAX_FOLLOWED = 1_000  # replacements that are followed to find the latest


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    inferred: list[Pair]  # never stored: they follow from shared tags
    truncated: bool


class Facets(NamedTuple):
    tags: list[str]  # the most used first
    authors: list[tuple[int, str]]


def facets(scope: ReadScope) -> Facets:
    """What to offer in a form: the members, and the tags and authors of the latest entries, which cost no full scan."""
    latest = overview_rows.latest_tags_and_authors(scope.db, FACET_ENTRIES)
    uses = Counter(tag for tags, _, _ in latest for tag in tags)
    tags = {tag_key(tag): tag for tag, _ in uses.most_common()}
    authors = {member.user_id: member.name for member in scope_rows.members_of(scope.runtime.database, scope.id)}
    authors |= {id: name for _, id, name in latest if id and name}
    return Facets(list(tags.values()), sorted(authors.items(), key=lambda author: author[1]))


def tags_like(scope: ReadScope, typed: str, limit: int) -> list[str]:
    return overview_rows.tags_containing(scope.db, tag_key(typed[:MAX_TAG_LENGTH]), limit)


def kinds(scope: ReadScope, selection: Selection) -> dict[str, int]:
    """How many entries of each kind the selection's other conditions leave."""
    return listing.count_by_kind(scope.db, replace(selection, kind=None))


def graph(scope: ReadScope) -> Graph:
    found = overview_rows.nodes(scope.db, MAX_NODES + 1)
    nodes = found[:MAX_NODES]
    edges = overview_rows.edges_among(scope.db, {node.id for node in nodes}, MAX_EDGES)
    linked, most = {pair_of(*edge[:2]) for edge in edges}, curation_rows.policy(scope.db).max_inferred_edges
    inferred = inferred_links.infer_for_drawing(_rarest_tags(nodes), linked, most)
    return Graph(nodes, edges, [edge.pair for edge in inferred], found != nodes)


def _rarest_tags(nodes: list[Node]) -> dict[str, list[int]]:
    """The entries under as many tags as can be compared quickly. A rare tag says the most about those that share it."""
    groups, key_of = defaultdict(list), cache(tag_key)
    for node in sorted((node for node in nodes if len(node.tags) > 1), reverse=True):  # a pair needs two
        for tag in node.tags:
            groups[key_of(tag)].append(node.id)
    rarest = sorted(groups.items(), key=lambda group: len(group[1]))
    pairs = accumulate(math.comb(min(len(ids), inferred_links.DRAWN_PER_TAG), 2) for _, ids in rarest)
    return dict(group for group, compared in zip(rarest, pairs, strict=True) if compared <= MAX_COMPARED_PAIRS)


def replacement_chain(scope: ReadScope, entry: Entry) -> list[Entry]:
    """Return what the entry replaced, the entry, and what replaced any of those. It is empty for an entry alone."""
    chain, older = {entry.id: entry}, [entry.id]
    while older and len(chain) <= MAX_CHAIN_STEPS:
        ids = sorted(obsolete.replaced_by(scope.db, older) - chain.keys())[:MAX_CHAIN_STEPS]
        found = {id: each for id, each in entry_rows.by_ids(scope.db, ids, trashed_too=True).items() if each.obsolete}
        chain, older = found | chain, list(found)
    chain = {id: each for id, each in chain.items() if not each.trashed_at}
    # Other dialects let two entries replace the same one, and neither may hide the other.
    rivals = entry_rows.by_ids(
        scope.db, [link.from_id for link in link_rows.replacing(scope.db, chain)][:MAX_CHAIN_STEPS]
    )
    later = {each.id: each for each in successors(scope.db, entry)[:MAX_CHAIN_STEPS]}
    chain |= {id: rivals[id] for id in sorted(rivals.keys() - later.keys())} | later
    return list(chain.values()) if len(chain) > 1 else []


def successors(db: ScopeReader, entry: Entry) -> list[Entry]:
    """Return the entry's replacement, that one's replacement, and so on up to the latest."""
    found: list[Entry] = []
    while len(found) < MAX_FOLLOWED and (newer := obsolete.live_successor(db, entry)):
        found.append(entry := newer)
    return found
