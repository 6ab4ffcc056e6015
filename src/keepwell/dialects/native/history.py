"""Capturing, reading, sharing and forgetting history."""

import base64
from collections.abc import Iterator, Sequence
from typing import Annotated, NotRequired, get_args

from pydantic import Base64Bytes, Field
from typing_extensions import TypedDict

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.dialects.native import shapes
from keepwell.dialects.native.code import MAX_PATHS, KnownRef, Lead, RepoId, naming
from keepwell.dialects.native.dialect import API, native
from keepwell.dialects.native.inputs import Limit, Today, Where
from keepwell.dialects.native.shapes import EXCERPT_LENGTH, IsoMoment, LaterShape, moment
from keepwell.domain.code.refs import MAX_REFS
from keepwell.domain.errors import InvalidError
from keepwell.domain.history import LATEST_MOMENT, MAX_FILES, MAX_TEXT_LENGTH, Captured, FileEdit, Kind, Record
from keepwell.domain.metadata import parse_where
from keepwell.domain.retrieval import Verdict
from keepwell.domain.selection import Selection
from keepwell.operations.entries.code_anchors import Trail
from keepwell.operations.history import capturing, changes, forgetting, privacy, reading
from keepwell.operations.retrieval.excerpts import Excerpt
from keepwell.operations.retrieval.searching import DEFAULT_CANDIDATES, Search
from keepwell.settings import MEGABYTE
from keepwell.transport.actions.arguments import (
    AnyCase,
    Arguments,
    Day,
    Listed,
    Natural,
    Number,
    NumberAsText,
    Positive,
    Text,
    text_of,
)

HISTORY = f"{API}/history"
MAX_CAPTURED = 500  # in one request
MAX_TOMBSTONES = 200_000
MAX_BODY_BYTES = 16 * MEGABYTE

Label = Annotated[str, NumberAsText, text_of(200)]
Said = Annotated[str, text_of(MAX_TEXT_LENGTH)]
AnyKind = Annotated[Kind, AnyCase]
Conversation = Annotated[Label, Field(description="The assistant's own id for it, or the start of that.")]


class EditInput(Arguments):
    path: Label
    hashes: Base64Bytes = Field(description="Of the lines that it wrote, as `keepwell capture` makes them.")
    lines: Annotated[list[tuple[Positive, Positive]], Field(max_length=100)] = Field([])
    is_blind: bool = Field(False, description="It wrote the file whole, so some of the lines may have been there.")


class RecordInput(Arguments):
    kind: AnyKind
    key: Annotated[str, text_of(200, required=True)] = Field(description="The same whenever this record is sent.")
    at: Annotated[Number, Field(ge=0, le=LATEST_MOMENT, description="Unix seconds.")]
    prompt: Said = ""
    answer: Said = Field("", description="Or the commit's message.")
    files: Annotated[Listed[Label], Field(max_length=MAX_FILES)] = Field([])
    repo: Label | None = None
    branch: Label | None = None
    client: Label | None = None
    conversation: Label | None = None
    commit: Label | None = None
    author: Label | None = None
    edits: Annotated[Listed[EditInput], Field(max_length=4 * MAX_FILES)] = Field([])
    refs: Annotated[Listed[KnownRef], Field(max_length=MAX_REFS)] = Field([])
    pushed: bool = Field(True, description="A commit that is not pushed is visible to you alone.")
    conclusion_length: Natural | None = Field(None, description="The answer's conclusion is so many last characters.")
    taken_back: bool = Field(False, description="The person went back to before this exchange.")

    def captured(self) -> Captured:
        if self.kind == "exchange" and not self.conversation:
            raise InvalidError("is required for an exchange", "conversation")
        if self.kind == "commit" and (self.prompt or self.conversation or self.edits or not self.commit):
            raise InvalidError("is required for a commit, which has no prompt, conversation or edits", "commit")
        return Captured(
            **self.model_dump(exclude={"files", "edits", "refs"}),
            files=tuple(self.files),
            edits=tuple(FileEdit(each.path, each.hashes, tuple(each.lines), each.is_blind) for each in self.edits),
            refs=tuple(ref.ref() for ref in self.refs),
        )


class EditShape(TypedDict):
    path: str
    lines: Sequence[tuple[int, int]]  # the first and the last of each run, as they were numbered then


class RecordShape(TypedDict):
    id: int
    kind: Kind
    at: IsoMoment
    files: Sequence[str]
    repo: str | None
    author: str | None
    shared: bool  # all members of the scope see it whole
    partly_shared: NotRequired[bool]  # it has grown since it was shared, and members see only its start
    taken_back: NotRequired[bool]  # the person went back to before it, so searches leave it out
    prompt: NotRequired[str]
    answer: NotRequired[str]
    conversation: NotRequired[str | None]
    client: NotRequired[str | None]
    branch: NotRequired[str | None]
    edits: NotRequired[list[EditShape]]
    commit: NotRequired[str | None]
    text: NotRequired[str]


class Records(TypedDict):
    history: list[RecordShape]


class RecordPage(Records):
    next_cursor: str | None


class SameWork(TypedDict):
    id: int
    kind: Kind
    commit: str | None
    conversation: str | None


class RecordHit(RecordShape):
    score: float | None
    excerpt: str  # of the conclusion, unless only the rest has the question's words
    related: bool
    maybe_replaced_by: int | None  # a later record that seems to reverse it, and is listed before it
    later: LaterShape | None
    same_work: list[SameWork]  # the commits that this exchange made, or the exchange that made this commit


class RecordHits(TypedDict):
    verdict: Verdict
    history: list[RecordHit]
    has_more: bool
    notice: str | None


class Forgotten(TypedDict):
    conversation: str
    forgotten: int
    forks: list[str]  # the other conversations that had some of those exchanges too
    tombstones: list[str]


class Tombstones(TypedDict):
    tombstones: list[str]


class Erased(Tombstones):
    record_id: int


class Checkpoint(TypedDict):
    checkpoint: str
    is_intact: bool


class Commits(TypedDict):
    commits: list[str]


class Retention(TypedDict):
    days: int | None


class Paths(TypedDict):
    paths: list[str]


class MadeEdit(TypedDict):
    record_id: int
    conversation: str
    at: float
    path: str
    hashes: str
    is_blind: bool


class Edits(TypedDict):
    edits: list[MadeEdit]


class AboutFiles(TypedDict):
    entries: list[Lead]
    commits: list[RecordShape]


def records(scope: ReadScope, found: Sequence[Record]) -> list[RecordShape]:
    shared, partly_shared = reading.sharing(scope, found)
    edits = reading.edited_lines(scope, found)

    def shape(record: Record) -> RecordShape:
        said = record.said
        common: RecordShape = {
            "id": record.id,
            "kind": said.kind,
            "at": moment(said.at),
            "files": said.files,
            "repo": said.repo,
            "author": record.author,
            "shared": record.id in shared,
        }
        if said.kind == "commit":
            return common | {"commit": said.commit, "text": said.answer}
        return common | {
            "partly_shared": record.id in partly_shared,
            "taken_back": said.taken_back,
            "prompt": said.prompt,
            "answer": said.answer,
            "conversation": said.conversation,
            "client": said.client,
            "branch": said.branch,
            "edits": [{"path": edit.path, "lines": edit.lines} for edit in edits.get(record.id, ())],
        }

    return list(map(shape, found))


def record_hits(scope: ReadScope, shown: Sequence[Excerpt]) -> list[RecordHit]:
    """Return those of the excerpts that are history."""
    found = [each for each in shown if each.record]
    whole = records(scope, [each.record for each in found if each.record]) if found else []
    return [
        RecordHit(
            **shape,
            score=each.hit and round(each.hit.score, 6),
            excerpt=each.passage.text,
            related=each.is_related,
            maybe_replaced_by=each.hit and each.hit.maybe_replaced_by,
            later=shapes.later(each),
            same_work=[
                SameWork(id=id, kind=said.kind, commit=said.commit, conversation=said.conversation)
                for id, said, *_ in each.same_work
            ],
        )
        for each, shape in zip(found, whole, strict=True)
    ]


@native.route("POST", HISTORY, max_body_bytes=MAX_BODY_BYTES)
def capture_history(
    scope: WriteScope, records: Annotated[Listed[RecordInput], Field(max_length=MAX_CAPTURED)]
) -> dict[str, int]:
    """Store up to 500 exchanges and commits, and count those that were `added`, `updated`, `unchanged`, `forgotten`
    or `expired`. Sending one again duplicates nothing.
    """
    return dict.fromkeys(get_args(capturing.Outcome), 0) | capturing.store(scope, [each.captured() for each in records])


@native.route("POST", f"{HISTORY}/embed")
def embed_history(scope: ReadScope) -> Iterator[dict[str, int]]:
    """Wait until history is searchable by meaning too. Each line of the answer has `done` and `total`."""
    yield {"done": 0, "total": 0}
    yield from ({"done": done, "total": total} for done, total in capturing.embed_all(scope))


@native.route("GET", HISTORY)
def page_history(
    scope: ReadScope,
    kind: AnyKind | None = None,
    limit: Limit = 100,
    cursor: Annotated[Text, NumberAsText, Field(description="The `next_cursor` of the page before.")] = "",
) -> RecordPage:
    """List your exchanges, those that others have shared, and commits, the latest first."""
    found = reading.latest(scope, limit + 1, kind=kind, before=reading.position_in(cursor))
    return {
        "history": records(scope, found[:limit]),
        "next_cursor": reading.cursor_after(found[-2]) if found[limit:] else None,
    }


@native.route("POST", f"{HISTORY}/search")
def search_history(
    scope: ReadScope,
    question: Annotated[Text, NumberAsText, Field(description="Plain words. Without any, the latest are listed.")] = "",
    kind: AnyKind | None = None,
    where: Annotated[Where | None, Field(description="On `kind`, `client`, `conversation` and `branch`.")] = None,
    date_from: Day | None = None,
    date_to: Day | None = None,
    limit: Limit = 10,
    today: Today = None,
) -> RecordHits:
    """Search history alone, as entries are searched and with the same verdict."""
    selection = Selection(where=parse_where(where or {}), date_from=date_from, date_to=date_to)
    candidates = max(limit, DEFAULT_CANDIDATES)
    search = Search(question=question, selection=selection, limit=limit, candidates=candidates, today=today)
    found = reading.find(scope, search, excerpt_length=EXCERPT_LENGTH, kind=kind)
    hits = record_hits(scope, found.matches)
    return {"verdict": found.verdict, "history": hits, "has_more": found.has_more, "notice": found.notice}


@native.route("POST", f"{HISTORY}/records")
def read_history(scope: ReadScope, ids: Annotated[Listed[Positive], Field(max_length=MAX_CAPTURED)]) -> Records:
    """Read records by their ids. Those that you may not see are left out."""
    found = reading.by_ids(scope, ids)
    return {"history": records(scope, [found[id] for id in dict.fromkeys(ids) if id in found])}


@native.route("GET", f"{HISTORY}/conversation")
def read_conversation(scope: ReadScope, conversation: Conversation) -> Records:
    """Read the exchanges of one conversation, in order."""
    return {"history": records(scope, reading.conversation(scope, conversation))}


@native.route("POST", f"{HISTORY}/share")
def share_exchange(scope: ReadScope, record_id: Positive, shared: bool = True) -> Records:
    """Let the scope's members see one of your exchanges, which needs a writer. With `shared` off, make it private
    again, which a reader can do with a key that may write.
    """
    if shared:
        privacy.share(scope.for_writing(), record_id)
    else:
        privacy.unshare(scope, record_id)
    return read_history(scope, [record_id])


@native.route("POST", f"{HISTORY}/forget")
def forget_conversation(scope: ReadScope, conversation: Conversation) -> Forgotten:
    """Remove one of your conversations for good, from all your scopes. It is never captured again. This needs a key
    that may write, but no role beyond a reader's.
    """
    name, count, forks, tombstones = forgetting.forget(scope, conversation)
    return {"conversation": name, "forgotten": count, "forks": forks, "tombstones": tombstones}


@native.route("POST", f"{HISTORY}/erase")
def erase_record(scope: ReadScope, record_id: Annotated[Label, Field(description="Or a commit's hash.")]) -> Erased:
    """Remove one exchange or commit for good. The person who captured it can, and so can the scope's owner. This
    needs a key that may write.
    """
    found = reading.id_named(scope, record_id.strip())
    return {"record_id": found, "tombstones": forgetting.erase(scope, found)}


@native.route("POST", f"{HISTORY}/tombstones", max_body_bytes=MAX_BODY_BYTES)
def exchange_tombstones(
    scope: ReadScope, tombstones: Annotated[Listed[Label], Field(max_length=MAX_TOMBSTONES)]
) -> Tombstones:
    """Remove what you have forgotten or erased elsewhere, given the tombstones that those calls returned, and list
    your tombstones here. This needs a key that may write.
    """
    return {"tombstones": forgetting.exchange_tombstones(scope, tombstones)}


@native.route("POST", f"{HISTORY}/checkpoint")
def set_checkpoint(scope: WriteScope, previous: Label | None = None) -> Checkpoint:
    """Note that you have sent all that you have. If the `previous` checkpoint is missing, the server was restored from
    an earlier backup, `is_intact` is false, and you should send everything again.
    """
    token, is_intact = capturing.checkpoint(scope, previous)
    return {"checkpoint": token, "is_intact": is_intact}


@native.route("GET", f"{HISTORY}/unpushed")
def list_unpushed(scope: ReadScope) -> Commits:
    """List the hashes of your commits that were not pushed when they were captured."""
    return {"commits": capturing.unpushed(scope)}


@native.route("POST", f"{HISTORY}/withdraw")
def withdraw_commits(scope: WriteScope, commits: Annotated[Listed[Label], Field(max_length=MAX_CAPTURED)]) -> Commits:
    """Drop unpushed commits of yours that no branch holds any more, and list those that remain."""
    capturing.withdraw(scope, set(commits))
    return list_unpushed(scope)


@native.route("POST", f"{HISTORY}/retention")
def set_history_retention(
    scope: OwnerScope, days: Annotated[Natural, Field(description="0 keeps history for good.")]
) -> Retention:
    """Set for how many days the scope keeps everyone's history. What is older is removed at once."""
    privacy.keep_for(scope, days or None)
    return {"days": days or None}


@native.route("GET", f"{HISTORY}/paths")
def list_edited_paths(scope: ReadScope, repo: Label | None = None) -> Paths:
    """List the files that exchanges have edited."""
    return {"paths": reading.edited_paths(scope, repo)}


@native.route("POST", f"{HISTORY}/edits")
def list_edits(
    scope: ReadScope,
    paths: Annotated[Listed[Text], Field(max_length=MAX_FILES)],
    repo: Label | None = None,
    only_shared: bool = False,
) -> Edits:
    """List the latest edits that exchanges made to some files, with the hashes that `keepwell why` compares."""
    return {
        "edits": [
            {
                "record_id": record_id,
                "conversation": conversation,
                "at": at,
                "path": edit.path,
                "hashes": base64.b64encode(edit.hashes).decode(),
                "is_blind": edit.is_blind,
            }
            for record_id, conversation, at, edit in reading.edits_to(scope, paths, repo, only_shared=only_shared)
        ]
    }


@native.route("POST", f"{API}/why/files", max_body_bytes=MAX_BODY_BYTES)
def about_files(
    scope: ReadScope,
    paths: Annotated[Listed[Text], Field(max_length=MAX_PATHS)],
    repo: Text | None = None,
    repo_id: RepoId | None = None,
) -> AboutFiles:
    """List the imported records and rules that name some files, and each file's last notable commit."""
    notable = {record.id: record for record in changes.last_notable(scope, paths, repo).values()}
    entries = naming(scope, paths, Trail(repo=repo, repo_id=repo_id))
    return {"entries": entries, "commits": records(scope, list(notable.values()))}
