"""Saving, editing, linking and deleting entries."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Annotated, Any, NotRequired

from pydantic import AliasChoices, Field
from typing_extensions import TypedDict

from keepwell.access import WriteScope
from keepwell.dialects.mem4dev import relations, shapes
from keepwell.dialects.mem4dev.dialect import API, ROUTE_HOURLY, mem4dev
from keepwell.dialects.mem4dev.inputs import (
    BatchRelationInput,
    Entries,
    EntryInput,
    EntryText,
    Items,
    RefInput,
    RelationInput,
    each,
)
from keepwell.dialects.mem4dev.relations import MAX_RELATIONS
from keepwell.dialects.mem4dev.shapes import FullEntry, LinkError, Named, Ok, Problem, Similar
from keepwell.domain.code.refs import Ref, with_ref
from keepwell.domain.entries import Content
from keepwell.domain.errors import InvalidError, KeepwellError, PlanLimitError
from keepwell.domain.links import Edge, Link
from keepwell.operations.assist.hints import replacement_question
from keepwell.operations.core import quotas
from keepwell.operations.entries import editing, links, saving, trash
from keepwell.operations.entries.editing import Edit
from keepwell.operations.entries.saving import Draft, Relation, Saved
from keepwell.transport.actions.arguments import Day, Positive, Tags

Failures = dict[tuple[str, int], KeepwellError]


class SaveResult(TypedDict):
    index: int
    ok: bool
    entry_id: NotRequired[int]
    duplicate: NotRequired[bool]
    similar: NotRequired[list[Similar]]
    may_replace: NotRequired[list[Named]]  # the entries that this one seems to outdate
    question: NotRequired[str]
    link_errors: NotRequired[list[LinkError]]
    error: NotRequired[Problem]
    warnings: NotRequired[list[str]]


class SaveResults(Ok):
    saved_count: int
    failed_count: int
    results: list[SaveResult]
    notice: NotRequired[str]


class Changed(Ok):
    entry_id: int
    changed: bool
    version: int
    entry: FullEntry
    link_errors: list[LinkError]
    warnings: NotRequired[list[str]]


class Trashed(Ok):
    entry_id: int
    kept_obsolete: list[int]
    reactivated: list[int]


def _draft(scope: WriteScope, given: EntryInput) -> tuple[Draft, Failures]:
    if given.obsolete is False and given.replaced_by:
        raise InvalidError("cannot be given with obsolete set to false", "replaced_by")
    refs, bad_refs = each("refs", given.refs, RefInput, RefInput.ref)
    linked, bad_relations = each(
        "relations", given.relations, BatchRelationInput, lambda it: Relation(it.type, it.target, it.target_index)
    )
    day = given.event_date or scope.caller.today
    content = Content(
        text=given.entry_text,
        event_date=day,
        tags=tuple(given.tags),
        refs=reduce(with_ref, refs.values(), tuple[Ref, ...]()),
        marked_obsolete=day if given.obsolete or given.replaced_by else None,
        marked_replaced_by=given.replaced_by,
    )
    return Draft(content, linked), bad_refs | bad_relations


def _result(scope: WriteScope, index: int, outcome: Saved | KeepwellError, failures: Failures) -> SaveResult:
    if isinstance(outcome, KeepwellError):
        return {"index": index, "ok": False, "error": shapes.problem(outcome)}
    failures = failures | {("relations", position): error for position, error in outcome.relation_errors.items()}
    result: SaveResult = {
        "index": index,
        "ok": True,
        "entry_id": outcome.id,
        "duplicate": outcome.duplicate,
        "similar": shapes.similar(outcome.similar),
        "may_replace": list(map(shapes.named, outcome.may_replace)),
        "link_errors": shapes.link_errors(failures),
    }
    if outcome.may_replace:
        old_ids = [old.id for old in outcome.may_replace]
        relations = [{"type": "replaces", "target": id} for id in old_ids]
        arguments = {"scope_id": scope.id, "entry_id": outcome.id, "add_relations": relations}
        result["question"] = replacement_question(old_ids, "link_entries", arguments)
    return result | {"warnings": list(outcome.warnings)} if outcome.warnings else result


@mem4dev.tool("Save entries", hourly=30, always_load=True)
@mem4dev.route("POST", f"{API}/entries/bulk", hourly=ROUTE_HOURLY)
def add_entries_bulk(scope: WriteScope, entries: Entries) -> SaveResults:
    """Save up to 20 decisions, facts or notes of work, each on its own. A result's `similar` names current entries
    that say much the same, and `may_replace` those that it seems to outdate. If the new one overturns one of them,
    link them with `replaces`.
    """
    drafted, refused = each("entries", entries, EntryInput, lambda given: _draft(scope, given))
    outcomes = saving.save_batch(scope, {index: draft for index, (draft, _) in drafted.items()}, link_cap=MAX_RELATIONS)
    saved = sum(isinstance(outcome, Saved) for outcome in outcomes.values())
    for outcome in outcomes.values():
        if isinstance(outcome, PlanLimitError) and not saved:
            raise outcome
    if not saved:
        quotas.refund_interaction(scope.caller, scope)
    results = [_result(scope, index, outcomes[index], failures) for index, (_, failures) in drafted.items()]
    results += [_result(scope, index, error, {}) for (_, index), error in refused.items()]
    results.sort(key=lambda result: result["index"])
    answer: SaveResults = {"ok": True, "saved_count": saved, "failed_count": len(results) - saved, "results": results}
    if problem := scope.runtime.model.problem:
        answer["notice"] = problem
    return answer


def _names(entry_id: int, given: RelationInput) -> Callable[[Link], bool]:
    return lambda link: (relations.name_from(link, entry_id), link.other(entry_id)) == (given.type, given.target)


def _edit(scope: WriteScope, entry_id: int, edit: Edit, **lists: Sequence[Any] | None) -> Changed:
    readers: dict[str, tuple[Any, Callable[[Any], Any]]] = {
        "add_relations": (RelationInput, lambda given: Edge.named(entry_id, given.type, given.target)),
        "remove_relations": (RelationInput, lambda given: _names(entry_id, given)),
        "add_refs": (RefInput, RefInput.ref),
        "remove_refs": (RefInput, RefInput.ref),
    }
    if edit == Edit() and not any(lists.values()):
        raise InvalidError("Nothing to change: give at least one argument besides scope_id and entry_id.")
    read: dict[str, Any] = {}
    failures: Failures = {}
    for name, items in lists.items():
        read[name], bad = each(name, items or (), *readers[name])
        failures |= bad
    edited = editing.edit_entry(scope, entry_id, replace(edit, link_cap=MAX_RELATIONS, **read))
    changed: Changed = {
        "ok": True,
        "entry_id": entry_id,
        "changed": edited.changed,
        "version": edited.entry.version,
        "entry": shapes.full(edited.entry, links.links_of(scope, [entry_id])[entry_id]),
        "link_errors": shapes.link_errors(failures | edited.errors),
    }
    return changed | {"warnings": list(edited.warnings)} if edited.warnings else changed


@mem4dev.tool("Edit an entry", hourly=30)
@mem4dev.route("PUT PATCH", f"{API}/entries", hourly=ROUTE_HOURLY)
def update_entry(
    scope: WriteScope,
    entry_id: Positive,
    entry_text: EntryText | None = None,
    event_date: Day | None = None,
    tags: Annotated[Tags | None, Field(description="Takes the place of all its tags.")] = None,
    add_tags: Tags | None = None,
    remove_tags: Tags | None = None,
    obsolete: Annotated[bool | None, Field(description="Mark or unmark it by hand.")] = None,
    replaced_by: Annotated[Positive | None, Field(description="The entry that makes it obsolete.")] = None,
    add_relations: Items[RelationInput] | None = None,
    remove_relations: Items[RelationInput] | None = None,
    add_refs: Items[RefInput] | None = None,
    remove_refs: Items[RefInput] | None = None,
) -> Changed:
    """Correct an entry. What you leave out stays as it is, and the earlier version is kept. If the decision itself
    changed, save a new entry that replaces this one instead.
    """
    fields = {"text": entry_text, "event_date": event_date, "tags": None if tags is None else tuple(tags)}
    edit = Edit(
        fields={name: value for name, value in fields.items() if value is not None},
        add_tags=add_tags or (),
        remove_tags=remove_tags or (),
        obsolete=obsolete,
        replaced_by=replaced_by,
    )
    links = {"add_relations": add_relations, "remove_relations": remove_relations}
    return _edit(scope, entry_id, edit, add_refs=add_refs, remove_refs=remove_refs, **links)


@mem4dev.tool("Link an entry", hourly=30)
@mem4dev.route("POST", f"{API}/entries/links", hourly=ROUTE_HOURLY)
def link_entries(
    scope: WriteScope,
    entry_id: Positive,
    add_relations: Items[RelationInput] | None = None,
    remove_relations: Items[RelationInput] | None = None,
    add_refs: Items[RefInput] | None = None,
    remove_refs: Items[RefInput] | None = None,
) -> Changed:
    """Relate an entry to others of its scope, or point it to code, without touching its text."""
    links = {"add_relations": add_relations, "remove_relations": remove_relations}
    return _edit(scope, entry_id, Edit(), add_refs=add_refs, remove_refs=remove_refs, **links)


@mem4dev.tool("Delete an entry", hourly=30, destructive=True)
@mem4dev.route("DELETE", f"{API}/entries", hourly=ROUTE_HOURLY)
def delete_entry(
    scope: WriteScope,
    entry_id: Positive,
    reactivate_obsolete: Annotated[
        bool,
        Field(
            description="Make current again what only this entry replaced. Also spelled `reactivate`.",
            validation_alias=AliasChoices("reactivate_obsolete", "reactivate"),
        ),
    ] = False,
) -> Trashed:
    """Move an entry to the trash, from which the scope's owner can restore it for 30 days, in the web app."""
    deleted = trash.delete_entry(scope, entry_id, reactivate=reactivate_obsolete)
    return {
        "ok": True,
        "entry_id": entry_id,
        "kept_obsolete": deleted.kept_obsolete,
        "reactivated": deleted.reactivated,
    }
