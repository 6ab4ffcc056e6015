"""Changing an entry. What an edit does not mention stays as it is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.code.refs import Ref, ref_warnings, with_ref, without_ref
from keepwell.domain.curation.duplicates import MERGE_LABELS
from keepwell.domain.entries import Content, Entry, Version, not_in_future
from keepwell.domain.errors import InvalidError, KeepwellError, NotFoundError, StaleError
from keepwell.domain.links import REPLACES, Edge, Link
from keepwell.domain.secrets.screening import screen
from keepwell.domain.tags import retagged
from keepwell.operations.core import embedding, entry_writes, events, obsolete
from keepwell.operations.entries import links
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.entries import entry_rows, link_rows
from keepwell.storage.entries.event_rows import Event
from keepwell.storage.entries.feed import Embedding


@dataclass(frozen=True, slots=True, kw_only=True)
class Edit:
    """A change to an entry. Relations and references are keyed by their place in the request, and can fail singly."""

    fields: Mapping[str, Any] = field(default_factory=dict)  # new values for fields of `Content`
    columns: Mapping[str, Any] = field(default_factory=dict)  # scores, `archived_at` and the like
    add_tags: Sequence[str] = ()
    remove_tags: Sequence[str] = ()
    obsolete: bool | None = None
    replaced_by: int | None = None
    add_refs: Mapping[int, Ref] = field(default_factory=dict)
    remove_refs: Mapping[int, Ref] = field(default_factory=dict)
    add_relations: Mapping[int, Edge] = field(default_factory=dict)
    remove_relations: Mapping[int, Callable[[Link], bool]] = field(default_factory=dict)
    link_cap: int | None = None
    seen_version: int | None = None  # refuse if the entry has moved past it


@dataclass(slots=True)
class Edited:
    entry: Entry
    changed: bool = False
    errors: dict[tuple[str, int], KeepwellError] = field(default_factory=dict)  # by list and position
    warnings: Sequence[str] = ()  # what the editor should know, though nothing failed

    @contextmanager
    def attempt(self, tx: ScopeWriter, name: str, position: int) -> Iterator[None]:
        try:
            with tx.savepoint():
                yield
        except KeepwellError as error:
            self.errors[name, position] = error


def edit_entry(scope: WriteScope, entry_id: int, edit: Edit) -> Edited:
    before = entry_writes.require(scope.db, entry_id).content
    planned = _edited(before, edit)
    planned.check()
    planned, warnings = screen(planned, scope.info.secrets, before)
    if planned.event_date != before.event_date:
        not_in_future(planned.event_date, scope.caller.today)
    made = None if embedding.same_meaning(before, planned) else embedding.embed(scope.runtime, planned)

    with scope.transaction() as tx:
        entry = entry_writes.require(tx, entry_id)
        if edit.seen_version not in (None, entry.version):
            raise StaleError("Someone else changed this entry while you were editing it.")
        result = Edited(entry)
        _relink(scope, tx, edit, result)
        if entry.archived_at and edit.columns.get("archived_at", entry.archived_at) is None:
            _undo_merge(scope, tx, entry)
        content = _marked(scope, tx, entry, _with_refs(tx, _edited(entry.content, edit), edit, result), edit)
        if warnings or edit.add_refs:
            content, warnings = screen(content, tx.secrets, entry.content)
        fits = embedding.same_meaning(planned, content)  # not so if another edit came in between
        result.changed |= apply(tx, entry, content, made if fits else None, **edit.columns)
        result.entry = entry_writes.require(tx, entry_id)
        result.warnings = warnings + ref_warnings(ref for ref in content.refs if ref not in entry.content.refs)
    return result


def apply(tx: ScopeWriter, entry: Entry, content: Content, made: Embedding | None = None, **columns: Any) -> bool:
    """Revise the entry and record it, unless nothing differs."""
    old = entry.content
    columns = {name: value for name, value in columns.items() if getattr(entry, name) != value}
    if content == old and not columns:
        return False
    entry_writes.revise(tx, entry, content, made, updated_at=tx.now, **columns)
    updated = {
        "content": content.text != old.text,
        "title": content.title != old.title,
        "tags": content.tags != old.tags,
        "source": content.source != old.source,
        "confidence": "confidence" in columns,
        "importance": "importance" in columns,
        "archived": "archived_at" in columns,
    }
    events.record(tx, Event("memory_updated", "memory", entry.uid, "Updated memory", {"updated_fields": updated}))
    return True


def check_successor(tx: ScopeWriter, entry_id: int | None, content: Content, successor_id: int | None) -> None:
    if successor_id is None:
        return
    if successor_id == entry_id or not (successor := entry_rows.by_ids(tx, [successor_id]).get(successor_id)):
        raise InvalidError("must be another live entry of the same scope", "replaced_by")
    entry_writes.check_same_user(content, successor.content, "replaced_by")
    if entry_id is not None:
        obsolete.refuse_cycle(tx, successor_id, entry_id, "replaced_by")


def versions(scope: ReadScope, entry_id: int) -> list[Version]:
    """Return an entry's versions, the current one first."""
    return entry_rows.history(scope.db, entry_writes.require(scope.db, entry_id))


def versions_of(scope: ReadScope, entry: Entry) -> list[Version]:
    """Return the versions of an entry that may be in the trash."""
    return entry_rows.history(scope.db, entry)


def restore_version(scope: WriteScope, entry_id: int, number: int, seen_version: int | None = None) -> Edited:
    """Save an old version as the newest. References added since then stay, and so does the obsolete state."""
    history = versions(scope, entry_id)
    old = next((version.content for version in history if version.number == number), None)
    if old is None:
        raise NotFoundError("Entry {entry_id} has no version {number}.", entry_id=entry_id, number=number)
    restored = {name: getattr(old, name) for name in Content.__slots__ if not name.startswith("marked_")}
    present = {(ref.type, ref.key) for ref in history[0].content.refs}
    lost = [ref for ref in restored.pop("refs") if (ref.type, ref.key) not in present]
    return edit_entry(scope, entry_id, Edit(fields=restored, add_refs=dict(enumerate(lost)), seen_version=seen_version))


def _edited(content: Content, edit: Edit) -> Content:
    if "tags" in edit.fields:
        content = content.with_tags(edit.fields["tags"])
    content = replace(content, **edit.fields)
    return content.with_tags(retagged(content.tags, edit.add_tags, edit.remove_tags))


def _relink(scope: WriteScope, tx: ScopeWriter, edit: Edit, result: Edited) -> None:
    for position, is_meant in edit.remove_relations.items():
        with result.attempt(tx, "remove_relations", position):
            meant = list(filter(is_meant, link_rows.touching(tx, [result.entry.id])))
            if not meant:
                raise NotFoundError("The entry has no such relation.")
            for link in meant:
                links.remove(scope, tx, link)
            result.changed = True
    for position, edge in edit.add_relations.items():
        with result.attempt(tx, "add_relations", position):
            result.changed |= links.add(scope, tx, edge, edit.link_cap)


def _undo_merge(scope: WriteScope, tx: ScopeWriter, entry: Entry) -> None:
    """Remove the replacement that a merge made. A merge both archives and replaces a copy, so both must be undone."""
    for link in link_rows.touching(tx, [entry.id]):
        if (link.to_id, link.type) == (entry.id, REPLACES) and link.label in MERGE_LABELS:
            links.remove(scope, tx, link)


def _with_refs(tx: ScopeWriter, content: Content, edit: Edit, result: Edited) -> Content:
    refs = content.refs
    for position, ref in edit.remove_refs.items():
        with result.attempt(tx, "remove_refs", position):
            if refs == (refs := without_ref(refs, ref)):
                raise NotFoundError("The entry has no such reference.")
    for position, ref in edit.add_refs.items():
        with result.attempt(tx, "add_refs", position):
            refs = with_ref(refs, ref)
    return replace(content, refs=refs)


def _marked(scope: WriteScope, tx: ScopeWriter, entry: Entry, content: Content, edit: Edit) -> Content:
    if edit.obsolete is False:
        if edit.replaced_by is not None:
            raise InvalidError("cannot be given with obsolete set to false", "replaced_by")
        if successors := entry_rows.by_ids(tx, [link.from_id for link in link_rows.replacing(tx, [entry.id])]):
            raise InvalidError(
                "entry {entry} replaces this one; remove that relation to reactivate it",
                "obsolete",
                entry=min(successors),
            )
        return replace(content, marked_obsolete=None, marked_replaced_by=None)
    if edit.obsolete or edit.replaced_by is not None:
        check_successor(tx, entry.id, content, edit.replaced_by)
        since, successor = content.marked_obsolete or scope.caller.today, edit.replaced_by or content.marked_replaced_by
        return replace(content, marked_obsolete=since, marked_replaced_by=successor)
    return content
