"""Saving new entries, alone or in a batch in which each stands or falls by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

from keepwell.access import WriteScope
from keepwell.domain.entries import Content, Entry, not_in_future
from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.links import REPLACES, Edge
from keepwell.domain.refs import with_ref
from keepwell.domain.tags import retagged
from keepwell.operations.core import embedding, entry_writes, events, quotas
from keepwell.operations.entries import editing, links
from keepwell.operations.retrieval import searching
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.entries import entry_rows
from keepwell.storage.entries.feed import Embedding


class Relation(NamedTuple):
    """From the entry being saved, to a stored entry or to the one at a position of the batch."""

    name: str
    target: int | None = None
    target_index: int | None = None


@dataclass(frozen=True, slots=True)
class Draft:
    content: Content
    relations: Mapping[int, Relation] = field(default_factory=dict)  # by their position in the request
    columns: Mapping[str, Any] = field(default_factory=dict)  # scores and the like, where not the default


@dataclass(slots=True)
class Saved:
    id: int
    uid: str
    duplicate: bool
    relation_errors: dict[int, KeepwellError] = field(default_factory=dict)
    similar: Sequence[tuple[Entry, float]] = ()


def save_batch(
    scope: WriteScope,
    drafts: Mapping[int, Draft],
    *,
    deduplicate: bool = True,
    hint: bool = True,
    link_cap: int | None = None,
) -> dict[int, Saved | KeepwellError]:
    """Save drafts by their position. With `hint`, each result names the entries that it resembles."""
    results: dict[int, Saved | KeepwellError] = {}
    embeddings: dict[int, Embedding] = {}
    for position, draft in drafts.items():
        try:
            draft.content.check()
            not_in_future(draft.content.event_date, scope.caller.today)
        except KeepwellError as error:
            results[position] = error
        else:
            embeddings[position] = embedding.embed(scope.runtime, draft.content)
    if not embeddings:
        return results

    saved: dict[int, Saved] = {}
    with scope.transaction() as tx:
        for position, made in embeddings.items():
            try:
                with tx.savepoint():
                    twin = _twin(scope, tx, drafts, position) if deduplicate else None
                    saved[position] = _store(scope, tx, drafts[position], made, twin)
            except KeepwellError as error:
                results[position] = error
        for position, entry in saved.items():
            for number, relation in drafts[position].relations.items():
                try:
                    with tx.savepoint():
                        links.add(scope, tx, Edge.named(entry.id, relation.name, _target(relation, saved)), link_cap)
                except KeepwellError as error:
                    entry.relation_errors[number] = error

    if hint:
        after = scope.after(tx)
        for position, entry in saved.items():
            entry.similar = searching.resembling(after, entry.id, embeddings[position].vectors)
    return results | saved


def save(scope: WriteScope, draft: Draft, *, deduplicate: bool = True, hint: bool = True) -> Saved:
    result = save_batch(scope, {0: draft}, deduplicate=deduplicate, hint=hint)[0]
    if isinstance(result, KeepwellError):
        raise result
    return result


def _twin(scope: WriteScope, tx: ScopeWriter, drafts: Mapping[int, Draft], position: int) -> Entry | None:
    """The entry that an earlier try of this same save made: a client that timed out sends it again."""
    content = drafts[position].content
    same = (scope.caller.user.id, content.event_date, None)
    twins = [
        e for e in entry_rows.with_text(tx, content.text) if (e.author_id, e.content.event_date, e.archived_at) == same
    ]
    return next((twin for twin in twins if not twin.obsolete or _arrives_obsolete(drafts, position)), None)


def _arrives_obsolete(drafts: Mapping[int, Draft], position: int) -> bool:
    own = drafts[position]
    others = (relation for draft in drafts.values() for relation in draft.relations.values())
    return (
        own.content.marked_obsolete is not None
        or any(relation.name == "replaced_by" for relation in own.relations.values())
        or any((relation.name, relation.target_index) == (REPLACES, position) for relation in others)
    )


def _store(scope: WriteScope, tx: ScopeWriter, draft: Draft, made: Embedding, twin: Entry | None) -> Saved:
    content = draft.content
    editing.check_successor(tx, twin and twin.id, content.marked_replaced_by)
    if twin:
        editing.apply(tx, twin, _enriched(twin.content, content))
        return Saved(twin.id, twin.uid, duplicate=True)
    quotas.check_room_for_entries(scope, tx)
    entry_id, uid = entry_writes.insert(tx, content, made, **draft.columns)
    events.record(tx, events.entry_created(uid, content))
    return Saved(entry_id, uid, duplicate=False)


def _enriched(stored: Content, repeated: Content) -> Content:
    """A repeat makes no second entry, but what it adds is not lost."""
    tags = retagged(stored.tags, repeated.tags, ())
    return replace(
        stored.with_tags(tags),
        refs=reduce(with_ref, repeated.refs, stored.refs),
        static=stored.static or repeated.static,
        marked_obsolete=stored.marked_obsolete or repeated.marked_obsolete,
        marked_replaced_by=repeated.marked_replaced_by or stored.marked_replaced_by,
    )


def _target(relation: Relation, saved: Mapping[int, Saved]) -> int:
    if relation.target is not None:
        return relation.target
    if relation.target_index is None or relation.target_index not in saved:
        raise InvalidError("names no entry that this call saved", "target_index")
    return saved[relation.target_index].id
