"""Saving, reading, changing and forgetting entries by their string ids."""

import itertools
import time
from collections import Counter
from collections.abc import Mapping
from itertools import combinations, islice
from typing import Any, NamedTuple

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.curation.memories import newest_first, tag_set
from keepwell.domain.curation.scores import Scored
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import Relation
from keepwell.domain.selection import Selection, with_obsolete
from keepwell.domain.tags import tag_key
from keepwell.operations.core import events
from keepwell.operations.curation import conflicts, scoring
from keepwell.operations.entries import editing, saving, trash
from keepwell.operations.retrieval import overview
from keepwell.storage.curation import memory_rows
from keepwell.storage.entries import entry_rows, link_rows
from keepwell.storage.entries.event_rows import Event

SUGGESTED = 5
SAMPLES = 5
PAIRED_TAGS = 20


def save_memory(scope: WriteScope, content: Content, scores: Mapping[str, float]) -> tuple[Scored, list[Entry]]:
    """Save a new memory, even if it repeats another. Also return a few that share a tag, as suggested links."""
    saved = saving.save(scope, saving.Draft(content, columns=scores), deduplicate=False, hint=False)
    db = scope.db
    sharers = {id for key in tag_set(content) for id in memory_rows.with_tag(db, key, SUGGESTED + 1, last=False)}
    found = entry_rows.by_ids(db, [saved.id], trashed_too=True)
    return scoring.scored(scope, found.values())[0], scoring.in_order(db, sorted(sharers - {saved.id})[:SUGGESTED])


def explain(scope: ReadScope, uid: str, at: float | None = None) -> Scored:
    """Return a memory with its scores, even if it is archived. This does not count as a recall."""
    return scoring.scored(scope, [scoring.require(scope.db, uid, archived_too=True)], at=at)[0]


def recall_memory(scope: ReadScope, uid: str) -> Scored:
    scoring.recall(scope, [memory := explain(scope, uid)])
    return memory


def recall_fact(scope: ReadScope, key: str) -> Scored | None:
    """Return the fact that holds under a key.

    That is the newest current fact with the key. Without one, it is the entry that replaced such a fact and has no key
    of its own, or else the newest obsolete fact. A fact that lost a conflict is never returned.
    """
    db = scope.db
    facts = [entry for entry in newest_first(memory_rows.with_key(db, key)) if entry.content.kind == "fact"]
    heirs = (chain[-1] for fact in facts if (chain := overview.successors(db, fact)))
    losers = conflicts.losers(db, facts)
    standing = [fact for fact in facts if fact.uid not in losers]
    choices = itertools.chain(
        (fact for fact in standing if not fact.obsolete),
        (heir for heir in heirs if not (heir.obsolete or heir.archived_at or heir.content.key)),
        standing,
    )
    scoring.recall(scope, found := scoring.scored(scope, islice(choices, 1)))
    return found[0] if found else None


def list_memories(scope: ReadScope, selection: Selection, limit: int, containing: str | None = None) -> list[Scored]:
    """Return the selected memories with their scores, the newest first."""
    if not containing:
        return scoring.scored(scope, memory_rows.newest(scope.db, selection, limit))
    ids = list(islice(memory_rows.containing(scope.db, selection, containing), limit))
    return list(scoring.scored_by_id(scope, ids).values())


def update_memory(
    scope: WriteScope, uid: str, fields: Mapping[str, Any], scores: Mapping[str, float], archived: bool | None = None
) -> Scored:
    entry, columns = scoring.require(scope.db, uid, archived_too=True), dict[str, Any](scores)
    if archived is not None:
        columns["archived_at"] = (entry.archived_at or time.time()) if archived else None
    edited = editing.edit_entry(scope, entry.id, editing.Edit(fields=fields, columns=columns))
    return scoring.scored(scope, [edited.entry])[0]


def delete_memory(scope: WriteScope, uid: str) -> None:
    """Move a memory to the trash. A memory that only this one superseded becomes current again."""
    trash.delete_entry(scope, scoring.require(scope.db, uid, archived_too=True).id, reactivate=True)


def forget(scope: WriteScope, which: str | Selection, *, hard: bool, limit: int = 25) -> list[str]:
    """Archive one memory or the least important of a kind, or with `hard` move them to the trash."""
    if which == with_obsolete():
        raise InvalidError("Batch forgetting requires at least one filter (tag, older_than_days, or max_importance).")
    with scope.transaction() as tx:
        if isinstance(which, Selection):
            chosen = memory_rows.least_important(tx, which, limit)
        else:
            chosen = [scoring.require(tx, which, archived_too=hard)]
        ids, uids = [entry.id for entry in chosen], [entry.uid for entry in chosen]
        if not chosen:
            return []
        if hard:
            trash.discard(tx, ids, reactivate=True)
        else:
            entry_rows.set_columns(tx, ids, archived_at=tx.now, updated_at=tx.now)
        mode, payload = "hard" if hard else "soft", {"count": len(uids), "ids": uids}
        events.record(tx, Event(f"memory_forget_{mode}", "memory", uids[0], f"{mode.title()}-forgot memories", payload))
    return uids


def count_by_kind(scope: ReadScope) -> tuple[dict[str, int], int]:
    """Return the number of active memories of each kind, and the number of archived ones."""
    return memory_rows.count_by_kind(scope.db)


def count_by_relation(scope: ReadScope) -> Counter[Relation]:
    return link_rows.count_all(scope.db, every_user=False)


class TagUse(NamedTuple):
    memories: int
    tags: list[tuple[str, int]]  # by count, then by name
    samples: dict[str, list[str]]  # the newest memories with each tag
    pairs: list[tuple[tuple[str, str], int]]


def tag_use(scope: ReadScope, *, with_pairs: bool = True) -> TagUse:
    tagged = memory_rows.all_tags(scope.db)
    names: dict[str, str] = {}
    holders: dict[str, list[str]] = {}
    pairs: Counter[tuple[str, str]] = Counter()
    for uid, written in tagged:
        tags = [names.setdefault(tag_key(tag), tag.lower()) for tag in written]
        for tag in tags:
            holders.setdefault(tag, []).append(uid)
        pairs.update(combinations(sorted(tags[:PAIRED_TAGS]), 2) if with_pairs else ())
    return TagUse(
        len(tagged),
        sorted(((tag, len(uids)) for tag, uids in holders.items()), key=lambda item: (-item[1], item[0])),
        {tag: uids[:SAMPLES] for tag, uids in holders.items()},
        sorted(pairs.items(), key=lambda item: (-item[1], item[0])),
    )
