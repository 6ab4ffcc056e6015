"""The MCP tools that assistants are led to. They need no scope id, and a search's reply is small."""

from typing import Annotated, Any

from pydantic import AliasChoices, Field
from pydantic_core import to_json

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.native import reading, shapes, writing
from keepwell.dialects.native.dialect import native
from keepwell.dialects.native.history import AnyKind, records
from keepwell.dialects.native.inputs import EntryInput, EntryText, Refs
from keepwell.domain.errors import InvalidError
from keepwell.domain.selection import Selection
from keepwell.domain.tags import tag_key
from keepwell.domain.text import shortened
from keepwell.operations.assist import hook_context
from keepwell.operations.assist.hints import replacement_question
from keepwell.operations.curation import review
from keepwell.operations.history import proposals
from keepwell.operations.history import reading as history
from keepwell.operations.retrieval import searching
from keepwell.operations.retrieval.excerpts import Excerpt, excerpts
from keepwell.operations.retrieval.searching import Search
from keepwell.transport.actions.arguments import Day, Listed, NumberAsText, Positive, Tags, Text, at_most

DEFAULT_HITS = 5
MAX_HITS = 20
BYTES_PER_HIT = 1_100  # A default reply then stays under 6,000 bytes, with the protocol's envelope.
EXCERPT_LENGTHS = (600, 400, 250, 150, 80)  # The longest that fits is used: a character takes up to four bytes.
PREFERENCE_LENGTH = 200

Ids = Annotated[Listed[Positive], Field(max_length=MAX_HITS)]

_ADVICE = {
    "answered": None,
    "related": "Nothing clearly answers this. These are related: rely on one only if it does hold the answer.",
    "nothing": "Nothing relevant is stored in this scope.",
}


def _hit(found: Excerpt, length: int) -> dict[str, Any]:
    entry, hit, title = found.entry, found.hit, found.title and found.title.text
    if record := found.record:
        said, commits = record.said, (each.said.commit for each in (record, *found.same_work))
        own: dict[str, Any] = {"kind": said.kind, "commit": " ".join(each[:12] for each in commits if each)}
        own["taken_back"] = said.taken_back
        own["made_by"] = next((each.id for each in found.same_work if each.said.kind == "exchange"), None)
        own["prompt" if said.prompt else "title"] = shortened(title or "", length // 3)
        labels = {"author": record.author, "files": ", ".join(said.files)}
    else:
        own = {"kind": "entry", "obsolete": entry.obsolete, "replaced_by": entry.replaced_by}
        labels = {"title": title, "heading": found.heading, "author": entry.author, "stale": entry.warning}
    shape = {
        "id": entry.id,
        "date": entry.content.event_date,
        **own,
        **{name: shortened(label, length // 4) for name, label in labels.items() if label},
        "excerpt": found.passage.text,
        "related": found.is_related,
        "maybe_replaced_by": hit and hit.maybe_replaced_by,
        "later": shapes.later(found),
    }
    return {name: value for name, value in shape.items() if value}


def _size(reply: dict[str, Any]) -> int:
    """Return the bytes that a reply takes as the text of a tool's result, where its JSON is quoted once more."""
    return len(to_json(to_json(reply).decode()))


@native.tool("Search Keepwell", hourly=20, always_load=True)
def keepwell_search(
    scope: ReadScope,
    question: Annotated[
        Text,
        NumberAsText,
        Field(
            description="Plain words. Omit it to list the latest entries.",
            validation_alias=AliasChoices("question", "query", "q"),
        ),
    ] = "",
    tags: Annotated[Tags | None, Field(description="An entry must have all of them.")] = None,
    date_from: Day | None = None,
    date_to: Day | None = None,
    include_obsolete: bool = False,
    limit: Annotated[Positive, at_most(MAX_HITS), Field(description="Up to 20.")] = DEFAULT_HITS,
) -> dict[str, Any]:
    """Search past decisions, notes, conversations and commits. Use it first, before you answer about the past or
    reopen a decision. The verdict is `answered`, `related` or `nothing`. Each hit has its `kind` and the passage that
    matched, and keepwell_read gives it whole. Nobody has reviewed an exchange or a commit. If a hit has
    `maybe_replaced_by`, prefer that later hit. If it has `later`, read that and judge whether it outdates the hit.
    """
    selection = Selection(
        tags=list(map(tag_key, tags or ())), date_from=date_from, date_to=date_to, include_obsolete=include_obsolete
    )
    search = Search(question=question, selection=selection, tiers="all", limit=limit, matches_first=True)
    found = searching.find(scope, search)
    notes = {
        "advice": _ADVICE[found.verdict],
        "searched_for": found.corrected and shortened(found.corrected, 100),
        "more_matches": max(found.total_matches - found.total_related - limit, 0),
        "omitted_obsolete": found.omitted_obsolete,
        "notice": found.notice and shortened(found.notice, 300),
    }
    reply: dict[str, Any] = {"verdict": found.verdict, "scope_id": scope.id, "scope": shortened(scope.info.name, 50)}
    reply |= {name: value for name, value in notes.items() if value}
    personal = hook_context.personal_beside(scope) if scope.caller.project_scope else None
    own = hook_context.preferences(personal, question, PREFERENCE_LENGTH) if personal else []
    if personal and own:
        reply["preferences"] = [_hit(each, PREFERENCE_LENGTH) | {"scope": personal.id} for each in own]
        reply["advice"] = "The `preferences` are matches from the user's personal scope."
    for length in EXCERPT_LENGTHS:
        shown = excerpts(scope, found, question, length, only=found.worth_quoting, marked=False)
        reply["hits"] = [_hit(each, length) for each in shown]
        if _size(reply) <= BYTES_PER_HIT * max(limit, DEFAULT_HITS):
            break
    return reply


@native.tool("Read a Keepwell entry", always_load=True)
def keepwell_read(
    scope: ReadScope, entry_id: Annotated[Positive, Field(validation_alias=AliasChoices("entry_id", "id"))]
) -> dict[str, Any]:
    """Read one hit whole: an entry with its references and links, an exchange or a commit. A long document goes on
    in the entry that it is `continued_by`. Give the same `scope` as to the search that found it.
    """
    if record := history.by_ids(scope, [entry_id]).get(entry_id):
        return {"record": records(scope, [record])[0]}
    return dict(reading.read_entry(scope, entry_id))


@native.tool("Save to Keepwell", hourly=30, always_load=True)
def keepwell_save(
    scope: WriteScope,
    text: EntryText,
    tags: Tags | None = None,
    replaces: Annotated[Positive | None, Field(description="The id of an entry that this one overturns.")] = None,
    refs: Annotated[Refs | None, Field(description="The commits, issues or files that it is about.")] = None,
    date: Annotated[Day | None, Field(description="When it happened; today by default.")] = None,
    proposal: Annotated[
        Positive | None, Field(description="The id of a proposal that the user accepts in these words.")
    ] = None,
    personal: Annotated[bool, Field(description="It is about the user, and follows them into every project.")] = False,
) -> dict[str, Any]:
    """Save one decision, fact or note of work, with a `# Title` and the reasons. If the reply has `may_replace`,
    answer its question.
    """
    if proposal:
        accepted = proposals.accept(scope, proposal, text, tags or ())
        return {"entry_id": accepted.id, "scope_id": scope.id, "scope": scope.info.name, "warnings": accepted.warnings}
    scope = scope.caller.personal_scope().for_writing() if personal else scope
    given = EntryInput.model_construct(text=text, tags=tags, replaces=replaces, refs=refs, date=date)
    try:
        answer = writing.save_entries(scope, [given], deduplicate=True, similar=True)
    except InvalidError as error:
        raise InvalidError(error.problem, (error.field or "").partition(".")[2] or None) from None
    (saved,) = answer["entries"]
    old_ids = [old["id"] for old in saved["may_replace"]]
    settling = {"scope": scope.id, "entry_id": saved["id"], "replaces": old_ids}
    notes = {
        "duplicate": saved["duplicate"],
        "similar": saved["similar"],
        "may_replace": saved["may_replace"],
        "question": old_ids and replacement_question(old_ids, "keepwell_settle", settling),
        "warnings": saved["warnings"],
        "notice": answer.get("notice"),
    }
    reply = {"entry_id": saved["id"], "scope_id": scope.id, "scope": scope.info.name}
    return reply | {name: value for name, value in notes.items() if value}


@native.tool("Say whether an entry replaces others")
def keepwell_settle(
    scope: WriteScope,
    entry_id: Annotated[Positive, Field(description="The later entry.")],
    replaces: Annotated[Ids | None, Field(description="The earlier entries that it outdates.")] = None,
    keeps: Annotated[Ids | None, Field(description="The earlier entries that are still true beside it.")] = None,
) -> dict[str, Any]:
    """Answer the question of a save, or settle a hit's `later`. What is replaced becomes obsolete, and stays readable.
    What is kept is never again taken to be outdated by this entry.
    """
    review.settle(scope, entry_id, replaces or (), keeps or ())
    return {"entry_id": entry_id, "replaced": replaces or [], "kept": keeps or []}


@native.tool("Search past conversations and commits", hourly=20)
def keepwell_history(
    scope: ReadScope,
    question: Annotated[
        Text, NumberAsText, Field(description="Plain words.", validation_alias=AliasChoices("question", "query", "q"))
    ] = "",
    kind: AnyKind | None = None,
    record_id: Annotated[Positive | None, Field(description="Read this record whole, and do not search.")] = None,
    limit: Annotated[Positive, at_most(MAX_HITS), Field(description="Up to 20.")] = DEFAULT_HITS,
) -> dict[str, Any]:
    """Search only the user's past conversations with assistants, and commit messages. keepwell_search covers them
    too. Nobody has reviewed history, so a later decision may outdate a hit.
    """
    if record_id:
        return dict(records(scope, [history.get(scope, record_id)])[0])
    found = history.find(scope, Search(question=question, limit=limit), excerpt_length=EXCERPT_LENGTHS[0], kind=kind)
    reply: dict[str, Any] = {"verdict": found.verdict, "scope_id": scope.id}
    for length in EXCERPT_LENGTHS:
        reply["hits"] = [
            _hit(each, length) | {"record_id": each.entry.id, "excerpt": shortened(each.passage.text, length)}
            for each in found.matches
        ]
        if _size(reply) <= BYTES_PER_HIT * max(limit, DEFAULT_HITS):
            break
    return reply
