"""Setting goals and curiosities, and choosing which to work on."""

from contextlib import suppress
from dataclasses import replace

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation import objectives
from keepwell.domain.curation.memories import age
from keepwell.domain.curation.objectives import Intent, NextAction, State
from keepwell.domain.curation.scores import Scored
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import ForbiddenError, InvalidError
from keepwell.domain.links import Edge, as_stored
from keepwell.domain.secrets.screening import screen_fields
from keepwell.domain.selection import with_obsolete
from keepwell.operations.core import embedding, entry_writes, events
from keepwell.operations.core.entry_writes import NewEntry
from keepwell.operations.curation import scoring
from keepwell.operations.entries import links
from keepwell.storage.curation import memory_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries.event_rows import Event
from keepwell.storage.entries.feed import Embedding


def _keyed(db: ScopeReader, key: str) -> Entry | None:
    return max(memory_rows.with_key(db, key), key=age, default=None)


def root_of(scope: ReadScope) -> Entry | None:
    return _keyed(scope.db, objectives.ROOT_KEY)


def _ensure_root(scope: WriteScope, tx: ScopeWriter) -> tuple[int, str]:
    if root := _keyed(tx, objectives.ROOT_KEY):
        return root.id, root.uid
    new = NewEntry(objectives.root(scope.caller.today), columns=objectives.ROOT_SCORES)
    ((id, uid),) = entry_writes.insert(scope, tx, [new], announce=False)
    events.record(tx, Event("objective_root_created", "memory", uid, "Created autonomous objectives root"))
    return id, uid


def _planned(scope: ReadScope, db: ScopeReader, uid: str | None, intent: Intent) -> tuple[Entry | None, Content]:
    old = scoring.require(db, uid) if uid else _keyed(db, objectives.key_for(intent.kind or "goal", intent.title))
    if old and old.content.key == objectives.ROOT_KEY:
        raise InvalidError("is the root of all objectives, and cannot be one itself", "id")
    return old, intent.applied(old.content if old else Content(text="", event_date=scope.caller.today))


def set_objective(scope: WriteScope, uid: str | None, intent: Intent) -> tuple[str, Scored]:
    """Update the objective with this id, or with this kind and title, or else create it.

    Return the id of the root note that links all objectives, and the objective.
    """
    # An objective's key spells its title in a way that no rule would recognise, so the title is screened first.
    intent = replace(intent, **screen_fields({"title": intent.title, "text": intent.text}, scope.info.secrets)[0])
    _, planned = _planned(scope, scope.db, uid, intent)
    made = embedding.embed(scope.runtime, planned)
    with scope.transaction() as tx:
        old, content = _planned(scope, tx, uid, intent)
        (root_id, root_uid), state = _ensure_root(scope, tx), State.of(content)
        made = made if embedding.same_meaning(planned, content) else Embedding()
        scores = {} if intent.priority is None else {"importance": intent.priority}
        if old:
            entry_writes.revise(tx, old, content, made, updated_at=tx.now, **scores)
            id, uid = old.id, old.uid
        else:
            new = NewEntry(content, made, objectives.SCORES[state.kind] | scores)
            ((id, uid),) = entry_writes.insert(scope, tx, [new], announce=False)
        edge = Edge(*as_stored(root_id, id, objectives.RELATION[state.kind]))
        with suppress(ForbiddenError), tx.savepoint():  # a writer may edit another's objective, but not its link
            links.overwrite(scope, tx, edge, f"objective ({state.horizon})", lambda link: link.pairwise)
        payload = state._asdict() | {"root_id": root_uid}
        events.record(tx, Event("objective_upserted", "memory", uid, "Upserted autonomous objective node", payload))
        return root_uid, scoring.scored_by_id(scope, [id], tx)[id]


def list_objectives(scope: ReadScope, kind: str | None, status: str | None, limit: int) -> list[Scored]:
    """Return the scope's objectives, the newest first."""
    tags = (objectives.TAG, *(f"{name}_{value}" for name, value in (("kind", kind), ("status", status)) if value))
    return scoring.scored(scope, memory_rows.newest(scope.db, with_obsolete(tags=tags), limit))


def next_actions(scope: ReadScope, limit: int, *, done_too: bool = False) -> list[NextAction]:
    """Return the next action for each objective that is not paused, the most valuable first."""
    selection = with_obsolete(
        tags=(objectives.TAG,), without_tags=("status_paused",) if done_too else ("status_paused", "status_done")
    )
    found = scoring.scored(scope, memory_rows.newest(scope.db, selection))
    actions = [NextAction(objective, State.of(objective.entry.content)) for objective in found]
    return sorted(actions, key=lambda action: -action.score)[:limit]
