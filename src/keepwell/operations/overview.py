"""Views of a scope that only people need: who wrote in it, its graph, and how a decision came to be."""

from collections import Counter
from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.links import Edge
from keepwell.domain.tags import tag_key
from keepwell.operations import obsolete
from keepwell.storage import entry_rows, overview_rows, scope_rows
from keepwell.storage.overview_rows import Node

FACET_ENTRIES = 500
MAX_NODES = 1_000
MAX_EDGES = 5_000
MAX_CHAIN_STEPS = 20  # in each direction


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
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


def graph(scope: ReadScope) -> Graph:
    found = overview_rows.nodes(scope.db, MAX_NODES + 1)
    nodes = found[:MAX_NODES]
    return Graph(nodes, overview_rows.edges_among(scope.db, {node.id for node in nodes}, MAX_EDGES), found != nodes)


def replacement_chain(scope: ReadScope, entry: Entry) -> list[Entry]:
    """What the entry replaced, itself, and what replaced it, in that order. Empty if it stands alone."""
    chain, older = {entry.id: entry}, [entry.id]
    while older and len(chain) <= MAX_CHAIN_STEPS:
        found = entry_rows.by_ids(
            scope.db, sorted(obsolete.replaced_by(scope.db, older) - chain.keys())[:MAX_CHAIN_STEPS]
        )
        chain, older = found | chain, list(found)
    for _ in range(MAX_CHAIN_STEPS):
        if not entry.replaced_by or not (newer := entry_rows.by_ids(scope.db, [entry.replaced_by])):
            break
        chain, entry = chain | newer, newer[entry.replaced_by]
    return list(chain.values()) if len(chain) > 1 else []
