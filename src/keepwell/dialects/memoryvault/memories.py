"""Saving, reading, changing and counting memories."""

from typing import Annotated, Literal

from pydantic import Field

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.memoryvault import shapes
from keepwell.dialects.memoryvault.dialect import memoryvault
from keepwell.dialects.memoryvault.inputs import (
    Body,
    Days,
    Flag,
    Kind,
    Label,
    Moment,
    Name,
    OptionalName,
    Score,
    Tag,
    TagString,
    given,
    sieve,
    whole,
)
from keepwell.dialects.memoryvault.shapes import Shape
from keepwell.domain.curation import scores
from keepwell.domain.curation.memories import tag_fields, tag_string
from keepwell.domain.curation.scores import r3
from keepwell.domain.entries import Content
from keepwell.domain.selection import with_obsolete
from keepwell.operations.curation import memories
from keepwell.transport.actions.arguments import AnyCase, text_of


@memoryvault.tool("Save a memory", always_load=True)
def memory_save(
    scope: WriteScope,
    type: Kind,
    content: Annotated[Body, text_of(required=True)],
    title: Label | None = None,
    key: Annotated[Label | None, Field(description="For a fact: the name that memory_get_fact finds it by.")] = None,
    tags: TagString | None = None,
    source: Label | None = None,
    confidence: Score = 0.7,
    importance: Score = 0.5,
) -> Shape:
    """Remember a note, a fact or a journal entry. Each call adds a new memory, so search first if it may exist."""
    fields = {"given_title": title, "key": key, "source": source, **tag_fields(tags)}
    written = Content(text=content, event_date=scope.caller.today, kind=type, **fields)
    memory, sharers = memories.save_memory(scope, written, {"confidence": confidence, "importance": importance})
    suggested = [shapes.brief(entry) | {"tags": tag_string(entry.content)} for entry in sharers]
    saved = {"id": memory.entry.uid, "message": f"Saved memory with id: {memory.entry.uid}"}
    saved |= shapes.secret_warnings(scope, content=content, title=title, key=key, tags=tags, source=source)
    return saved | shapes.scores(memory) | given(suggested_links=suggested or None)


@memoryvault.tool("Read a memory")
def memory_get(scope: ReadScope, id: Name) -> Shape:
    """Read one memory by its id, archived or not, with its scores."""
    return shapes.full(scope, memories.recall_memory(scope, id))


@memoryvault.tool("Read a fact")
def memory_get_fact(scope: ReadScope, key: Annotated[Label, text_of(required=True)]) -> Shape | str:
    """Read the fact that now holds under exactly this key."""
    fact = memories.recall_fact(scope, key)
    if fact is None:
        return f"No fact found with key: {key}"
    warning = "This fact is obsolete, and no current one has its key." if fact.entry.obsolete else fact.entry.warning
    return shapes.full(scope, fact) | given(warning=warning)


@memoryvault.tool("List recent memories")
def memory_list(
    scope: ReadScope, type: Kind | None = None, tag: Tag | None = None, limit: Annotated[int, whole(1, 100)] = 20
) -> list[Shape] | str:
    """List memories, the newest first, of one type or with one tag if you name it."""
    found = memories.list_memories(scope, sieve(type, tag), limit)
    return [shapes.full(scope, memory) for memory in found] or "No memories found."


@memoryvault.tool("Change a memory")
def memory_update(
    scope: WriteScope,
    id: Name,
    content: Body | None = None,
    title: Label | None = None,
    tags: TagString | None = None,
    source: Label | None = None,
    confidence: Score | None = None,
    importance: Score | None = None,
    archived: Flag | None = None,
) -> Shape:
    """Change a memory, or take it in or out of the archive. What you leave out stays, and the old version is kept."""
    fields = given(text=content or None, given_title=title, source=source) | ({} if tags is None else tag_fields(tags))
    memory = memories.update_memory(scope, id, fields, given(confidence=confidence, importance=importance), archived)
    warnings = shapes.secret_warnings(scope, content=content, title=title, tags=tags, source=source)
    return {"message": f"Memory {id} updated.", "memory": shapes.full(scope, memory), **warnings}


@memoryvault.tool("Delete a memory", destructive=True)
def memory_delete(scope: WriteScope, id: Name) -> str:
    """Delete a memory with its links. The owner can restore it from the trash for 30 days."""
    memories.delete_memory(scope, id)
    return f"Memory {id} deleted."


@memoryvault.tool("Forget memories", destructive=True)
def memory_forget(
    scope: WriteScope,
    id: OptionalName | None = None,
    mode: Annotated[Literal["soft", "hard"], AnyCase] = "soft",
    tag: Tag | None = None,
    older_than_days: Days | None = None,
    max_importance: Score | None = None,
    limit: Annotated[int, whole(1, 200)] = 25,
) -> Shape | str:
    """Archive (soft) or delete (hard) one memory by id, or the least important of those that pass every filter."""
    which = id or sieve(None, tag, older_than_days, max_importance=max_importance)
    if ids := memories.forget(scope, which, hard=mode == "hard", limit=limit):
        return {"mode": mode, "deleted" if mode == "hard" else "archived": len(ids), "ids": ids}
    return "No memories matched forgetting policy."


@memoryvault.tool("Count memories")
def memory_stats(scope: ReadScope) -> Shape:
    """Count memories by type and links by relation, and show the five newest."""
    (kinds, archived), recent = memories.count_by_kind(scope), memories.list_memories(scope, with_obsolete(), 5)
    relations = sorted(memories.count_by_relation(scope).items())
    return {
        "total": sum(kinds.values()),
        "archived": archived,
        "by_type": shapes.by_type(kinds),
        "by_relation": [{"relation_type": relation, "count": count} for relation, count in relations],
        "avg_recent_dynamic_confidence": shapes.mean(memory.confidence for memory in recent),
        "avg_recent_dynamic_importance": shapes.mean(memory.importance for memory in recent),
        "recent_5": list(map(shapes.node, recent)),
    }


@memoryvault.tool("Count tags")
def memory_tag_stats(
    scope: ReadScope,
    limit: Annotated[int, whole(1, 100)] = 20,
    min_count: Annotated[int, whole(1, 1000)] = 2,
    include_pairs: Flag = True,
) -> Shape:
    """Show the most used tags, with sample memories, and the tags that most often come together."""
    use = memories.tag_use(scope, with_pairs=include_pairs)
    tags = [{"tag": tag, "count": n, "sample_memory_ids": use.samples[tag]} for tag, n in use.tags if n >= min_count]
    pairs = [{"tag_a": a, "tag_b": b, "count": n} for (a, b), n in use.pairs[:25] if n >= max(2, min_count - 1)]
    counts = {"memory_count": use.memories, "unique_tag_count": len(use.tags), "min_count": min_count}
    return {**counts, "tags": tags[:limit], "top_pairs": pairs[:limit]}


@memoryvault.tool("Explain a score")
def memory_explain_score(scope: ReadScope, id: Name, at: Moment | None = None) -> Shape:
    """Show what each signal adds to a memory's confidence and importance, now or at another time."""
    memory = memories.explain(scope, id, at)
    entry, recalled = memory.entry, memory.signals.recall_age_days
    explanation = {
        "score_model": scores.MODEL,
        "evaluated_at": int(memory.at),
        "memory_type": entry.content.kind,
        "source": (entry.content.source or "").strip().lower() or None,
        "age_days": r3(scores.days_since(entry.updated_at, memory.at)),
        "activity_age_days": r3(scores.idle_days(entry, memory.at)),
        "link_stats": shapes.link_counts(memory),
        "signals": memory.signals._asdict() | {"recall_age_days": recalled and r3(recalled)},
    }
    for name, parts in (("confidence", memory.confidence_parts), ("importance", memory.importance_parts)):
        base, dynamic = getattr(entry, name), getattr(memory, name)
        explanation |= {
            f"base_{name}": r3(base),
            f"raw_{name}": r3(sum(parts.values())),
            f"dynamic_{name}": dynamic,
            f"{name}_delta": r3(dynamic - base),
            f"{name}_components": [{"name": part, "delta": r3(delta)} for part, delta in parts.items()],
        }
    shaped = shapes.lite(memory) | {"archived_at": entry.archived_at and int(entry.archived_at)}
    return {"memory_id": id, "memory": shaped, "explanation": explanation}
