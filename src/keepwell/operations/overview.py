"""Views of a scope that only people need: who wrote in it, its graph, and how a decision came to be."""

from typing import NamedTuple

from keepwell.access import ReadScope
from keepwell.domain.entries import Entry
from keepwell.domain.links import Edge
from keepwell.operations import obsolete
from keepwell.storage import entry_rows, overview_rows
from keepwell.storage.overview_rows import Node

MAX_NODES = 1_000
MAX_EDGES = 5_000
MAX_CHAIN_STEPS = 20  # in each direction


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    truncated: bool


def authors(scope: ReadScope) -> list[tuple[int, str]]:
    return overview_rows.authors(scope.db)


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
