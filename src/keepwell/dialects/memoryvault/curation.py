"""Keeping memories in order: scores, duplicates, conflicts and aliases."""

from typing import Annotated, Literal

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.memoryvault import shapes
from keepwell.dialects.memoryvault.dialect import memoryvault
from keepwell.dialects.memoryvault.inputs import (
    Body,
    Days,
    Flag,
    Kind,
    Label,
    Name,
    Names,
    OptionalName,
    Score,
    Tag,
    sieve,
    whole,
    within,
)
from keepwell.dialects.memoryvault.shapes import Shape
from keepwell.domain.curation.conflicts import Conflict
from keepwell.domain.curation.decay import Decay
from keepwell.domain.curation.memories import tag_string
from keepwell.domain.curation.scores import Scored, r3
from keepwell.domain.curation.state import Resolution, Status
from keepwell.domain.errors import InvalidError
from keepwell.formats.memoryvault import alias_row, resolution_row
from keepwell.operations.curation import aliases, conflicts, decay, duplicates, policies, scoring
from keepwell.operations.curation.aliases import Named
from keepwell.transport.actions.arguments import AnyCase, Text


@memoryvault.tool("Reinforce a memory")
def memory_reinforce(
    scope: WriteScope,
    id: Name,
    delta_confidence: Annotated[float, within(-0.5, 0.5)] = 0.04,
    delta_importance: Annotated[float, within(-0.5, 0.5)] = 0.06,
    spread: Score = 0.35,
    hops: Annotated[int, whole(0, 3)] = 1,
) -> Shape:
    """Raise the stored scores of a memory that proved useful, or lower them. A share passes along its links."""
    changes = decay.reinforce(scope, id, delta_confidence, delta_importance, spread, hops)
    after = scoring.scored_by_id(scope, [change.shift.entry.id for change in changes[:25]])
    return {
        "seed_id": id,
        "spread_hops": hops,
        "spread": spread,
        "updated_count": len(changes),
        "updates": [shapes.shift(change.shift) | {"hops": change.hops} for change in changes[:25]],
        "updated_memories": list(map(shapes.node, after.values())),
    }


@memoryvault.tool("Let idle memories fade", destructive=True)
def memory_decay(
    scope: WriteScope,
    older_than_days: Days | None = None,
    max_link_count: Annotated[int, whole(0, 1_000_000)] = 1,
    decay_confidence: Annotated[float, within(0, 0.5)] = 0.01,
    decay_importance: Annotated[float, within(0, 0.5)] = 0.03,
    limit: Annotated[int, whole(1, 1000)] = 200,
) -> Shape:
    """Lower the stored scores of memories that are long unused and have few links. Nothing decays unless you ask."""
    days = policies.get_policy(scope).decay_days if older_than_days is None else older_than_days
    fades = decay.decay(scope, Decay(days, max_link_count, decay_confidence, decay_importance), limit)
    updates = [
        shapes.shift(shift) | {"link_count": links, "idle_days": r3(idle), "decay_periods": r3(periods)}
        for shift, links, idle, periods in fades
        if shift.moves
    ]
    return {
        "older_than_days": days,
        "max_link_count": max_link_count,
        "decay_confidence": decay_confidence,
        "decay_importance": decay_importance,
        "candidate_count": len(fades),
        "decayed_count": len(updates),
        "updates": updates[:50],
    }


@memoryvault.tool("Archive duplicates", destructive=True)
def memory_consolidate(
    scope: WriteScope,
    type: Kind | None = None,
    tag: Tag | None = None,
    older_than_days: Days | None = None,
    limit: Annotated[int, whole(1, 1000)] = 300,
) -> Shape:
    """Among the newest memories, find those with one key, or with one title and text. The most important of each
    group stays, and supersedes the others, which are archived.
    """
    scanned, groups = duplicates.consolidate(scope, sieve(type, tag, older_than_days), limit)
    archived = sum(len(group.others) for group in groups)
    return {
        "scanned": scanned,
        "groups_consolidated": len(groups),
        "archived_count": archived,
        "supersedes_links_written": archived,
        "groups": [
            {"canonical_id": survivor.uid, "archived_ids": [other.uid for other in others], "fingerprint": fingerprint}
            for fingerprint, survivor, others in groups
        ],
    }


@memoryvault.tool("Merge memories", destructive=True)
def memory_merge(
    scope: WriteScope,
    memory_ids: Names,
    primary_id: OptionalName | None = None,
    merged_content: Body | None = None,
    merged_title: Label | None = None,
) -> Shape:
    """Make one memory of 2 to 20. It gets their text, tags, links and highest scores, and the others are archived."""
    primary, archived = duplicates.merge(
        scope, list(filter(None, memory_ids)), primary_id, merged_content, merged_title
    )
    kept = {"tags": tag_string(primary.content), "confidence": primary.confidence, "importance": primary.importance}
    kept |= shapes.secret_warnings(scope, content=merged_content, title=merged_title)
    return {"primary_id": primary.uid, "merged_count": len(archived) + 1, "archived_ids": archived, **kept}


def _side(fact: Scored) -> Shape:
    entry = fact.entry
    named = {"id": entry.uid, "key": entry.content.key, "title": entry.content.given_title}
    return {**named, "content": entry.content.text, **shapes.dynamic(fact), "updated_at": int(entry.updated_at)}


def _conflict(conflict: Conflict, state: Resolution | None) -> Shape:
    a, b, link = conflict
    cause: Shape
    if link:
        cause = {"conflict_type": "explicit_contradiction_link", "link_id": link.uid, "link_label": link.label}
    else:
        cause = {"conflict_type": "fact_key_value_conflict", "fact_key": (a.entry.content.key or "").strip().lower()}
    return {
        "pair_key": conflict.pair,
        **cause,
        "confidence_pair": [a.confidence, b.confidence],
        "a": _side(a),
        "b": _side(b),
        "resolution_status": state and state.status,
        "resolution_canonical_id": state and state.canonical,
        "resolution_note": state and state.note,
        "resolution_updated_at": state and int(state.updated_at),
    }


@memoryvault.tool("Find conflicts")
def memory_conflicts(
    scope: ReadScope,
    min_confidence: Score = 0.7,
    limit: Annotated[int, whole(1, 200)] = 40,
    include_resolved: Flag = False,
) -> Shape:
    """List pairs of confident facts that disagree: linked as contradicting, or with one key and different content."""
    found = conflicts.find_conflicts(scope, min_confidence, limit, settled_too=include_resolved)
    asked = {"min_confidence": min_confidence, "include_resolved": include_resolved}
    return {**asked, "total_conflicts": len(found), "conflicts": [_conflict(*each) for each in found]}


@memoryvault.tool("Settle a conflict")
def memory_conflict_resolve(
    scope: WriteScope,
    a_id: Name,
    b_id: Name,
    status: Annotated[Status, AnyCase],
    canonical_id: OptionalName | None = None,
    note: Text | None = None,
) -> Shape:
    """Record what was decided about two memories. With canonical_id, and the status resolved or superseded, that one
    wins and supersedes the other.
    """
    note, warnings = shapes.screened_note(scope, "note", note)
    resolution = conflicts.resolve_conflict(scope, a_id, b_id, status, canonical_id or None, note)
    return {"id": resolution.uid, **resolution_row(resolution), **warnings}


def _alias(named: Named) -> Shape:
    shaped = {"id": named.row.uid, **alias_row(named.row)}
    for role, entry in (("canonical", named.canonical), ("alias", named.alias)):
        shaped |= {f"{role}_title": entry.content.given_title, f"{role}_key": entry.content.key}
    return shaped


@memoryvault.tool("Map aliases")
def memory_entity_resolve(
    scope: WriteScope,
    mode: Annotated[Literal["resolve", "lookup", "list"], AnyCase] = "resolve",
    canonical_id: OptionalName | None = None,
    alias_id: OptionalName | None = None,
    alias_ids: Names | None = None,
    archive_aliases: Flag = False,
    confidence: Score = 0.9,
    note: Label | None = None,
    limit: Annotated[int, whole(1, 500)] = 100,
) -> Shape | str:
    """Declare memories to be other names for a canonical one (resolve), look one alias up, or list them all."""
    if mode == "list":
        listed = list(map(_alias, aliases.list_aliases(scope, limit)))
        return {"count": len(listed), "aliases": listed}
    if mode == "lookup":
        if not alias_id:
            raise InvalidError("is required for lookup mode", "alias_id")
        return next(map(_alias, aliases.list_aliases(scope, 1, alias_id)), "No alias mapping found for alias_id.")
    if not canonical_id:
        raise InvalidError("is required for resolve mode", "canonical_id")
    named = [id for id in (alias_id, *(alias_ids or ())) if id]
    note, warnings = shapes.screened_note(scope, "note", note)
    mapped = aliases.map_aliases(scope, canonical_id, named, confidence=confidence, note=note, archive=archive_aliases)
    common = {"canonical_id": canonical_id, "confidence": confidence, "archived": archive_aliases}
    mappings = [common | {"alias_id": id} for id in mapped]
    return {"canonical_id": canonical_id, "mapped_count": len(mapped), "mappings": mappings, **warnings}
