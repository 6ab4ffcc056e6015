"""Goals and curiosities."""

from typing import Annotated

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.memoryvault import shapes
from keepwell.dialects.memoryvault.dialect import memoryvault
from keepwell.dialects.memoryvault.inputs import Body, Flag, Name, OptionalName, Score, TagString, whole
from keepwell.dialects.memoryvault.shapes import Shape
from keepwell.domain.curation.objectives import Horizon, Intent, Kind, Progress, State
from keepwell.domain.curation.scores import r3
from keepwell.operations.curation import objectives
from keepwell.transport.actions.arguments import AnyCase

_ACTIONS = {
    "goal": 'Advance "{}" with one concrete deliverable-level action today.',
    "curiosity": 'Run one focused exploration step for "{}" and capture one concrete finding.',
}


@memoryvault.tool("Set an objective")
def objective_set(
    scope: WriteScope,
    title: Name,
    id: OptionalName | None = None,
    content: Body | None = None,
    kind: Annotated[Kind, AnyCase] | None = None,
    horizon: Annotated[Horizon, AnyCase] | None = None,
    status: Annotated[Progress, AnyCase] | None = None,
    priority: Score | None = None,
    tags: TagString | None = None,
) -> Shape:
    """Add a goal or a curiosity, or change the one with this id, or this kind and title. What you leave out stays; a
    new one is an active, long-term goal.
    """
    intent = Intent(title=title, text=content, kind=kind, horizon=horizon, status=status, priority=priority, tags=tags)
    root, objective = objectives.set_objective(scope, id, intent)
    ids = {"root_objective_id": root, "objective_id": objective.entry.uid}
    warnings = shapes.secret_warnings(scope, title=title, content=content, tags=tags)
    return {**ids, **State.of(objective.entry.content)._asdict(), "objective": shapes.lite(objective), **warnings}


@memoryvault.tool("List objectives")
def objective_list(
    scope: ReadScope,
    kind: Annotated[Kind, AnyCase] | None = None,
    status: Annotated[Progress, AnyCase] | None = None,
    limit: Annotated[int, whole(1, 200)] = 50,
) -> Shape:
    """List goals and curiosities, the newest first."""
    root, found = objectives.root_of(scope), objectives.list_objectives(scope, kind, status, limit)
    return {"root_objective_id": root and root.uid, "count": len(found), "objectives": list(map(shapes.lite, found))}


@memoryvault.tool("What to do next")
def objective_next_actions(
    scope: ReadScope, limit: Annotated[int, whole(1, 100)] = 12, include_done: Flag = False
) -> Shape:
    """Rank the objectives that are not paused by importance, freshness and horizon, each with a next step."""
    actions = [
        {
            "objective_id": action.objective.entry.uid,
            "title": action.objective.entry.content.label,
            **action.state._asdict(),
            "action": _ACTIONS[action.state.kind].format(action.objective.entry.content.label),
            "score": action.score,
            "dynamic_importance": action.objective.importance,
            "last_updated_days_ago": r3(action.days_since_update),
        }
        for action in objectives.next_actions(scope, limit, done_too=include_done)
    ]
    return {"count": len(actions), "actions": actions}
