"""Linking memories, and exploring the graph that the links make."""

from collections import Counter
from typing import Annotated

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.memoryvault import shapes
from keepwell.dialects.memoryvault.dialect import memoryvault
from keepwell.dialects.memoryvault.inputs import (
    Flag,
    Label,
    Name,
    OptionalName,
    OptionalQuery,
    RelationType,
    Score,
    Tag,
    given,
    tag_keys,
    whole,
)
from keepwell.dialects.memoryvault.shapes import Shape
from keepwell.domain.curation.affinity import Suggestion
from keepwell.domain.curation.graph import SIGNAL, Path
from keepwell.domain.curation.scores import r3
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import RELATIONS
from keepwell.operations.curation import graph_seeds, graphs, memories, pair_links, policies
from keepwell.operations.curation.graphs import Survey

EMPTY = "No memories available."


@memoryvault.tool("Link two memories")
def memory_link(
    scope: WriteScope, from_id: Name, to_id: Name, relation_type: RelationType = "related", label: Label | None = None
) -> Shape:
    """Say how one memory bears on another, as in "from_id supersedes to_id". Linking a pair again changes its link."""
    label, warnings = shapes.screened_note(scope, "label", label)
    link, updated = pair_links.link_pair(scope, from_id, to_id, relation_type, label)
    ends = {"from_id": from_id, "to_id": to_id, "relation_type": relation_type}
    return {"link_id": link.uid, **ends, "label": link.label, **given(updated=updated or None), **warnings}


@memoryvault.tool("Unlink two memories", destructive=True)
def memory_unlink(scope: WriteScope, from_id: Name, to_id: Name, relation_type: RelationType | None = None) -> str:
    """Remove the links between two memories, whichever way they point, or only those of one type."""
    if pair_links.untie(scope, from_id, to_id, relation_type):
        return f"Link removed between {from_id} and {to_id}."
    return "No link found between these memories."


@memoryvault.tool("List a memory's links")
def memory_links(scope: ReadScope, id: Name) -> list[Shape] | str:
    """List the links of a memory, each with the memory at its other end."""
    return [shapes.linked(*each) for each in pair_links.links_of(scope, id)] or "No links found for this memory."


@memoryvault.tool("Neighbours of a memory")
def memory_neighbors(
    scope: ReadScope,
    id: OptionalName | None = None,
    query: OptionalQuery | None = None,
    max_hops: Annotated[int, whole(1, 4)] = 1,
    limit_nodes: Annotated[int, whole(5, 1000)] = 80,
    relation_type: RelationType | None = None,
    include_inferred: Flag = True,
) -> Shape | str:
    """Show what lies around one memory, named by id or by a query, along links and shared tags."""
    if not (id or query):
        raise InvalidError("Provide id or query to select a seed memory.")
    inferred = include_inferred and relation_type in (None, "related")
    region = graphs.neighbours(
        scope, id, query, hops=max_hops, limit=limit_nodes, relation=relation_type, inferred=inferred
    )
    if not (region and region.seeds):
        return "No memory has that id or matches that query." if graph_seeds.any_memory(scope) else EMPTY
    asked = {"max_hops": max_hops, "relation_filter": relation_type, "include_inferred": inferred}
    return {"seed_id": region.seeds[0].entry.uid, "seed": shapes.node(region.seeds[0]), **asked, **shapes.graph(region)}


@memoryvault.tool("Part of the graph")
def memory_subgraph(
    scope: ReadScope,
    seed_id: OptionalName | None = None,
    query: OptionalQuery | None = None,
    tag: Tag | None = None,
    radius: Annotated[int, whole(1, 6)] | None = None,
    limit_nodes: Annotated[int, whole(10, 1000)] = 120,
    include_inferred: Flag = True,
) -> Shape | str:
    """Cut out the linked memories around several seeds, chosen by id, query or tag; with none, around the newest."""
    radius = radius or policies.get_policy(scope).subgraph_default_radius
    region = graphs.subgraph(
        scope, seed_id, query, tag_keys(tag), radius=radius, limit=limit_nodes, inferred=include_inferred
    )
    if region is None:
        return "No seed nodes matched the requested filters." if graph_seeds.any_memory(scope) else EMPTY
    return {"seed_ids": [seed.entry.uid for seed in region.seeds], "radius": radius, **shapes.graph(region)}


def _relations(survey: Survey, at: int | None = None) -> Shape:
    counts = Counter(link.relation for link in survey.links if at in (None, link.from_id, link.to_id))
    inferred = sum(at in (None, *edge.pair) for edge in survey.inferred)
    return {relation: counts[relation] for relation in RELATIONS} | {"inferred": inferred}


@memoryvault.tool("Shape of the graph", bulk=True)
def memory_graph_stats(
    scope: ReadScope,
    include_inferred: Flag = True,
    top_hubs: Annotated[int, whole(1, 50)] = 12,
    top_tags: Annotated[int, whole(1, 50)] = 12,
) -> Shape:
    """Measure the whole graph: its size, components and density, and its busiest memories and tags."""
    survey = graphs.survey(scope, inferred=include_inferred, hubs=top_hubs)
    degrees, tags = survey.shape.degrees, memories.tag_use(scope, with_pairs=False).tags
    return {
        "node_count": len(degrees),
        "explicit_edge_count": len(survey.links),
        "inferred_edge_count": len(survey.inferred),
        "total_edge_count": len(survey.links) + len(survey.inferred),
        "connected_components": len(survey.shape.components),
        "isolated_nodes": survey.shape.isolated,
        "largest_component_size": max(survey.shape.components, default=0),
        "density": r3(survey.shape.density),
        "relation_counts": _relations(survey),
        "avg_dynamic_confidence": shapes.mean(confidence for confidence, _ in survey.scores),
        "avg_dynamic_importance": shapes.mean(importance for _, importance in survey.scores),
        "top_hubs": [
            {
                "id": hub.entry.uid,
                "degree": degrees[hub.entry.id],
                "relations": _relations(survey, hub.entry.id) if degrees[hub.entry.id] else {},
                "memory": shapes.node(hub),
            }
            for hub in survey.hubs
        ],
        "top_tags": [{"tag": tag, "count": count} for tag, count in tags[:top_tags]],
    }


def _path(start: str, path: Path) -> Shape:
    return {
        "nodes": [start, *(link.to_uid for link in path.links)],
        "edges": [shapes.edge(link, "link_id") | {"weight": SIGNAL[link.relation]} for link in path.links],
        "hops": len(path.links),
        "cumulative_score": r3(path.total),
        "avg_score": r3(path.mean),
    }


@memoryvault.tool("Paths between memories")
def memory_path_find(
    scope: ReadScope,
    from_id: Name,
    to_id: Name,
    max_hops: Annotated[int, whole(1, 8)] | None = None,
    limit: Annotated[int, whole(1, 20)] = 5,
) -> Shape:
    """Find the chains of links that join two memories, the strongest first."""
    max_hops = max_hops or policies.get_policy(scope).path_max_hops
    found, steps = graphs.paths(scope, from_id, to_id, max_hops)
    best = [_path(from_id, path) for path in found[:limit]]
    work = {"max_hops": max_hops, "explored_paths": len(found), "expansions": steps}
    return {"from_id": from_id, "to_id": to_id, **work, "count": len(best), "paths": best}


def _suggestion(found: Suggestion) -> Shape:
    reasons = {
        "shared_tags": found.shared_tags[:5],
        "lexical_similarity": r3(found.lexical),
        "same_source": found.same_source,
        "temporal_score": found.temporal,
        "type_score": found.kind,
    }
    ends = {"from_id": found.start.uid, "to_id": found.end.uid}
    return {**ends, "relation_hint": "related", "score": found.score, "reasons": reasons}


@memoryvault.tool("Suggest links")
def memory_link_suggest(
    scope: ReadScope,
    id: OptionalName | None = None,
    query: OptionalQuery | None = None,
    limit: Annotated[int, whole(1, 120)] = 20,
    min_score: Score | None = None,
    include_existing: Flag = False,
) -> Shape | str:
    """Propose pairs worth linking, judged by shared tags, words, source, time and type. It changes nothing."""
    least = policies.get_policy(scope).min_link_suggestion_score if min_score is None else min_score
    seed_ids, found = graphs.suggest_links(scope, id, query, min_score=least, linked_too=include_existing)
    best = list(map(_suggestion, found[:limit]))
    return {"seed_ids": seed_ids, "min_score": least, "count": len(best), "suggestions": best} if seed_ids else EMPTY


@memoryvault.tool("Recall by association")
def memory_activate(
    scope: ReadScope,
    seed_id: OptionalName | None = None,
    query: OptionalQuery | None = None,
    hops: Annotated[int, whole(1, 4)] = 2,
    limit: Annotated[int, whole(1, 100)] = 20,
    include_inferred: Flag = True,
) -> Shape | str:
    """Spread a signal from a memory or a query along links and shared tags, and list what it reaches most strongly."""
    hint = "Provide seed_id or query that matches at least one memory."
    if not (seed_id or query):
        raise InvalidError(hint)
    found = graphs.activate(scope, seed_id, query, hops=hops, limit=limit, inferred=include_inferred)
    if not found.seeds:
        return hint if graph_seeds.any_memory(scope) else "No active memories found."
    results = [
        {
            **shapes.brief(memory.entry),
            **shapes.dynamic(memory),
            "activation": r3(activation.level),
            "neural_score": r3(activation.rank(memory)),
            "top_signals": [
                {"from_id": found.uids[sender], "relation": relation, "delta": r3(delta)}
                for sender, relation, delta in activation.strongest
            ],
        }
        for memory, activation in found.results
    ]
    return {"seeds": found.seeds, "hops": hops, "include_inferred": include_inferred, "results": results}
