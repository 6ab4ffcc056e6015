"""What holds for a whole brain: its trust in sources, its policy and its snapshots."""

from dataclasses import asdict
from typing import Annotated, Literal

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.memoryvault.dialect import memoryvault
from keepwell.dialects.memoryvault.inputs import Flag, Label, Name, Score, given, whole
from keepwell.dialects.memoryvault.shapes import Shape, screened_note, secret_warnings
from keepwell.domain.curation.state import POLICY_RANGES
from keepwell.formats.memoryvault import snapshot_row, trust_row
from keepwell.operations.curation import policies
from keepwell.operations.transfer import snapshots
from keepwell.transport.actions.arguments import AnyCase, Text


@memoryvault.tool("Trust a source")
def memory_source_trust_set(scope: WriteScope, source: Name, trust: Score, notes: Text | None = None) -> Shape:
    """Say how far a source can be trusted. Above 0.5 raises the scores of its memories, and below lowers them."""
    notes, warnings = screened_note(scope, "notes", notes)
    return trust_row(policies.set_trust(scope, source, trust, notes)) | warnings


@memoryvault.tool("List trusted sources")
def memory_source_trust_get(
    scope: ReadScope, source: Label | None = None, limit: Annotated[int, whole(1, 1000)] = 200
) -> Shape:
    """Show the trust in one source, or in all, the highest first."""
    found = policies.list_trust(scope, limit, source)
    return {"count": len(found), "sources": list(map(trust_row, found))}


@memoryvault.tool("Change the policy")
def brain_policy_set(
    scope: WriteScope,
    decay_days: Annotated[int, whole(*POLICY_RANGES["decay_days"])] | None = None,
    max_inferred_edges: Annotated[int, whole(*POLICY_RANGES["max_inferred_edges"])] | None = None,
    min_link_suggestion_score: Score | None = None,
    retention_days: Annotated[int, whole(*POLICY_RANGES["retention_days"])] | None = None,
    private_mode: Flag | None = None,
    snapshot_retention: Annotated[int, whole(*POLICY_RANGES["snapshot_retention"])] | None = None,
    path_max_hops: Annotated[int, whole(*POLICY_RANGES["path_max_hops"])] | None = None,
    subgraph_default_radius: Annotated[int, whole(*POLICY_RANGES["subgraph_default_radius"])] | None = None,
) -> Shape:
    """Change the defaults that other tools use. What you leave out stays. retention_days prunes only the changelog,
    and private_mode is stored but has no effect.
    """
    values = given(
        decay_days=decay_days,
        max_inferred_edges=max_inferred_edges,
        min_link_suggestion_score=min_link_suggestion_score,
        retention_days=retention_days,
        private_mode=private_mode,
        snapshot_retention=snapshot_retention,
        path_max_hops=path_max_hops,
        subgraph_default_radius=subgraph_default_radius,
    )
    return {"brain_id": scope.info.uuid, "policy": asdict(policies.set_policy(scope, values))}


@memoryvault.tool("Read the policy")
def brain_policy_get(scope: ReadScope) -> Shape:
    """Show the defaults for decay, graphs and retention."""
    return {"brain_id": scope.info.uuid, "policy": asdict(policies.get_policy(scope))}


@memoryvault.tool("Take a snapshot", bulk=True)
def brain_snapshot_create(
    scope: WriteScope, label: Text | None = None, summary: Text | None = None, include_archived: Flag = False
) -> Shape:
    """Keep a copy of the brain to return to. The oldest snapshots go once there are more than the policy keeps."""
    snapshot, retention, pruned = snapshots.take_snapshot(scope, label, summary, archived_too=include_archived)
    counts = {"memory_count": snapshot.memory_count, "link_count": snapshot.link_count}
    taken = {"snapshot_id": snapshot.uid, **counts, "retention_applied": retention, "pruned_snapshots": pruned}
    return taken | secret_warnings(scope, label=label, summary=summary)


@memoryvault.tool("List snapshots")
def brain_snapshot_list(scope: ReadScope, limit: Annotated[int, whole(1, 500)] = 50) -> Shape:
    """List the snapshots, the newest first."""
    found = snapshots.list_snapshots(scope, limit)
    return {"count": len(found), "snapshots": list(map(snapshot_row, found))}


@memoryvault.tool("Restore a snapshot", destructive=True, bulk=True)
def brain_snapshot_restore(
    scope: WriteScope,
    snapshot_id: Name,
    mode: Annotated[Literal["replace", "merge"], AnyCase] = "merge",
    restore_policy: Flag = True,
    restore_source_trust: Flag = True,
) -> Shape:
    """Put back what a snapshot holds. merge keeps later memories; replace, for the owner only, trashes them."""
    counts = snapshots.restore_snapshot(
        scope, snapshot_id, replace_all=mode == "replace", policy=restore_policy, trust=restore_source_trust
    )
    restored = {
        "memories": counts.memories,
        "links": counts.links,
        "source_trust": counts.trust,
        "aliases": counts.aliases,
        "conflict_resolutions": counts.resolutions,
        **given(skipped=counts.skipped or None),
    }
    return {"snapshot_id": snapshot_id, "mode": mode, "restored": restored, "restore_policy": restore_policy}
