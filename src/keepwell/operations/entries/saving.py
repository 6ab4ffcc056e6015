"""Saving new entries, alone or in a batch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, NamedTuple

from keepwell.access import WriteScope
from keepwell.domain.code.refs import ref_warnings, with_ref
from keepwell.domain.entries import Content, Entry, not_in_future
from keepwell.domain.errors import InvalidError, KeepwellError, StaleError
from keepwell.domain.links import REPLACES, Edge
from keepwell.domain.secrets.screening import screen
from keepwell.domain.tags import retagged
from keepwell.domain.text import digest
from keepwell.operations.core import embedding, entry_writes
from keepwell.operations.core.entry_writes import NewEntry
from keepwell.operations.entries import editing, links, repeats
from keepwell.operations.retrieval import searching
from keepwell.storage.db.scoped import ScopeWriter
from keepwell.storage.entries import entry_rows, receipt_rows
from keepwell.storage.entries.feed import Embedding

Strictness = Literal["nothing", "entries", "links"]


class Relation(NamedTuple):
    """A link from the entry being saved to a stored entry, or to the one at a position of the same batch."""

    name: str
    target: int | None = None
    target_index: int | None = None
    exclusive: bool = False  # refuse to replace a target that another entry has replaced already
    seen_version: int | None = None  # With `exclusive`, refuse a target that has moved past this version.


class Receipt(NamedTuple):
    """The record of an idempotency key, which lets a caller send a request again without saving twice."""

    key: str  # the caller's idempotency key
    request_digest: str


@dataclass(frozen=True, slots=True)
class Draft:
    content: Content
    relations: Mapping[int, Relation] = field(default_factory=dict)  # by their position in the request
    columns: Mapping[str, Any] = field(default_factory=dict)  # scores and the like, where they are not the defaults


@dataclass(slots=True)
class Saved:
    id: int
    uid: str
    duplicate: bool
    enriched: bool = False  # The entry was there already, and has gained tags or references.
    relation_errors: dict[int, KeepwellError] = field(default_factory=dict)
    similar: Sequence[tuple[Entry, float]] = ()
    warnings: Sequence[str] = ()  # what whoever saved it should know, though nothing failed
    may_replace: Sequence[Entry] = ()  # earlier entries that this one seems to outdate


Then = Callable[[ScopeWriter, Mapping[int, Saved]], None]
"""Such a function does more in a save's transaction, given what was saved by its position."""


def save_batch(
    scope: WriteScope,
    drafts: Mapping[int, Draft],
    *,
    deduplicate: bool = True,
    hint: bool = True,
    link_cap: int | None = None,
    strict: Strictness = "nothing",
    receipt: Receipt | None = None,
    then: Then | None = None,
) -> dict[int, Saved | KeepwellError]:
    """Save drafts, which are keyed by their position in the request.

    By default, each draft and each relation succeeds or fails alone. If the batch is `strict` about entries, or about
    links as well, the first such failure is raised with its `position`, and nothing is saved. With `hint`, each result
    names the entries that it resembles, and those that it may replace.

    An entry of an application's user is never stored twice while it is that user's current word on its subject.
    """
    failed: dict[int, KeepwellError] = {}
    saved: dict[int, Saved] = {}
    embeddings: dict[int, Embedding] = {}
    warnings: dict[int, Sequence[str]] = {}
    drafts = dict(drafts)

    @contextmanager
    def attempt(position: int, errors: dict[int, KeepwellError], key: int) -> Iterator[None]:
        try:
            yield
        except KeepwellError as error:
            error.position = position
            if strict == "links" or (strict == "entries" and errors is failed):
                raise
            errors[key] = error

    for position, draft in drafts.items():
        with attempt(position, failed, position):
            draft.content.check()
            not_in_future(draft.content.event_date, scope.caller.today)
            content, warnings[position] = screen(draft.content, scope.info.secrets)
            drafts[position] = replace(draft, content=content)
            embeddings[position] = embedding.embed(scope.runtime, content)
    if not (embeddings or then):
        return dict(failed)

    with scope.transaction() as tx:
        replayed = _saved_before(scope, tx, receipt, drafts) if receipt else {}
        for position in sorted(embeddings.keys() - replayed):
            with attempt(position, failed, position), tx.savepoint():
                twin = _twin(scope, tx, drafts, position) if deduplicate else None
                if drafts[position].content.user:
                    twin = _still_current(scope, tx, drafts, position)
                saved[position] = entry = _store(scope, tx, drafts[position], embeddings[position], twin)
                if receipt:
                    receipt_rows.insert(tx, _receipt_key(scope, receipt, position), receipt.request_digest, entry.id)
        for position, entry in saved.items():
            for number, relation in drafts[position].relations.items():
                with attempt(position, entry.relation_errors, number), tx.savepoint():
                    _relate(scope, tx, entry.id, relation, saved | replayed, link_cap)
        if then:
            then(tx, saved)
    for position, entry in (saved | replayed).items():
        entry.warnings = [*warnings.get(position, ()), *entry.warnings]
    if hint:
        for user in {drafts[position].content.user for position in saved}:
            theirs = {position: entry for position, entry in saved.items() if drafts[position].content.user == user}
            after = scope.after(tx).of_user(user)
            changes = searching.possible_changes(after, [entry.id for entry in theirs.values()])
            for position, entry in theirs.items():
                entry.similar = searching.resembling(after, entry.id, embeddings[position].vectors)
                entry.may_replace = [old for old, new in changes if new.id == entry.id]
    return {**failed, **saved, **replayed}


def save_all(
    scope: WriteScope,
    drafts: Sequence[Draft],
    *,
    deduplicate: bool = False,
    hint: bool = False,
    receipt: Receipt | None = None,
    skip_bad_links: bool = False,
    then: Then | None = None,
) -> list[Saved]:
    """Save all the drafts, or raise and save none."""
    strict: Strictness = "entries" if skip_bad_links else "links"
    results = save_batch(
        scope, dict(enumerate(drafts)), deduplicate=deduplicate, hint=hint, strict=strict, receipt=receipt, then=then
    )
    return [saved for _, saved in sorted(results.items()) if isinstance(saved, Saved)]


def save(scope: WriteScope, draft: Draft, *, deduplicate: bool = True, hint: bool = True) -> Saved:
    """Save one draft. A relation that fails is reported in the result."""
    return save_all(scope, [draft], deduplicate=deduplicate, hint=hint, skip_bad_links=True)[0]


def _receipt_key(scope: WriteScope, receipt: Receipt, position: int) -> str:
    return digest(f"{scope.caller.user.id}:{position}:{receipt.key}")


def _saved_before(scope: WriteScope, tx: ScopeWriter, receipt: Receipt, positions: Iterable[int]) -> dict[int, Saved]:
    """Return what an earlier request with the same idempotency key saved."""
    earlier = {at: row for at in positions if (row := receipt_rows.by_key(tx, _receipt_key(scope, receipt, at)))}
    if any(request_digest != receipt.request_digest for _, request_digest in earlier.values()):
        raise StaleError("That idempotency key was used for a different request. Use a new key.")
    entries = entry_rows.by_ids(tx, [id for id, _ in earlier.values()], trashed_too=True)
    return {position: Saved(id, entries[id].uid, duplicate=True) for position, (id, _) in earlier.items()}


def _twin(scope: WriteScope, tx: ScopeWriter, drafts: Mapping[int, Draft], position: int) -> Entry | None:
    """Return the entry that an earlier try of this same save made, since a client that timed out sends it again."""
    content = drafts[position].content
    same = (scope.caller.user.id, content.event_date, None)
    targets = {relation.target for relation in drafts[position].relations.values()}
    twins = (
        entry
        for entry in entry_rows.with_text(tx.of_user(content.user), content.text)
        if (entry.author_id, entry.content.event_date, entry.archived_at) == same
        and entry.id not in targets
        and _says_no_more(content, entry.content)
    )
    return next((twin for twin in twins if not twin.obsolete or _arrives_obsolete(drafts, position)), None)


def _still_current(scope: WriteScope, tx: ScopeWriter, drafts: Mapping[int, Draft], position: int) -> Entry | None:
    """Return the entry in which the draft's user has said the same, unless they have said more on its subject since."""
    draft, db = drafts[position], tx.of_user(drafts[position].content.user)
    targets = {relation.target for relation in draft.relations.values() if relation.name == REPLACES}
    same = (entry for entry in entry_rows.with_text(db, draft.content.text) if not entry.archived_at)
    twins = [entry for entry in same if not entry.obsolete and _says_no_more(draft.content, entry.content)]
    if not twins or draft.content.kind == "journal" or targets & {twin.id for twin in twins}:
        return None
    twin = max(twins, key=lambda entry: (entry.content.event_date, entry.id))
    # A chatbot may send a whole conversation again, and what follows in it then keeps its place after this text.
    following = (each.content for at, each in drafts.items() if at > position and each.content.user == db.user)
    return twin if repeats.is_last_word(scope.runtime, db, twin, following) else None


def _says_no_more(repeated: Content, stored: Content) -> bool:
    """Tell whether the stored entry has each label that a save gives. Otherwise that save would lose the label."""
    given = (name for name in ("given_title", "key", "source", "metadata") if getattr(repeated, name))
    same = all(getattr(repeated, name) == getattr(stored, name) for name in given)
    return same and repeated.kind in ("note", stored.kind)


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
    editing.check_successor(tx, twin and twin.id, content, content.marked_replaced_by)
    if twin:
        enriched = editing.apply(tx, twin, _enriched(twin.content, content))
        return Saved(twin.id, twin.uid, duplicate=True, enriched=enriched, warnings=ref_warnings(content.refs))
    ((entry_id, uid),) = entry_writes.insert(scope, tx, [NewEntry(content, made, draft.columns)])
    return Saved(entry_id, uid, duplicate=False, warnings=ref_warnings(content.refs))


def _enriched(stored: Content, repeated: Content) -> Content:
    """Add to the stored content what a repeated save brings, since the repeat makes no second entry."""
    tags = retagged(stored.tags, repeated.tags, ())
    return replace(
        stored.with_tags(tags),
        refs=reduce(with_ref, repeated.refs, stored.refs),
        static=stored.static or repeated.static,
        marked_obsolete=stored.marked_obsolete or repeated.marked_obsolete,
        marked_replaced_by=repeated.marked_replaced_by or stored.marked_replaced_by,
    )


def _relate(
    scope: WriteScope, tx: ScopeWriter, entry_id: int, relation: Relation, batch: Mapping[int, Saved], cap: int | None
) -> None:
    edge = Edge.named(entry_id, relation.name, _target(relation, batch))
    if relation.exclusive:
        links.check_replaceable(
            scope, entry_writes.require(tx, edge.to_id), by=entry_id, seen_version=relation.seen_version
        )
    links.add(scope, tx, edge, cap)


def _target(relation: Relation, saved: Mapping[int, Saved]) -> int:
    if relation.target is not None:
        return relation.target
    if relation.target_index is None or relation.target_index not in saved:
        raise InvalidError("names no entry that this call saved", "target_index")
    return saved[relation.target_index].id
