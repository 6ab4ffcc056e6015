"""mem4dev's answers. The types also describe them in the OpenAPI document."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from keepwell.dialects.mem4dev import relations
from keepwell.dialects.mem4dev.inputs import under
from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import Entry
from keepwell.domain.errors import KeepwellError
from keepwell.domain.links import Link
from keepwell.domain.retrieval import Hit
from keepwell.domain.text import first_heading
from keepwell.transport.requests import status_of

_CODES = {
    401: "unauthorized",
    402: "plan_limit",
    403: "forbidden",
    404: "not_found",
    429: "rate_limited",
    503: "unavailable",
}


class Ok(TypedDict):
    ok: Literal[True]


class Problem(TypedDict):
    code: str
    message: str


class Refusal(TypedDict):
    ok: Literal[False]
    error: Problem


class LinkError(Problem):
    field: str


class RefShape(TypedDict):
    type: str
    value: str
    repo: str | None
    title: str | None
    at: NotRequired[str]


class Explanation(TypedDict, total=False):
    semantic_score: float | None
    lexical_score: float | None
    match_type: Literal["qdrant", "lexical", "hybrid"]
    score_parts: dict[str, float]


class Summary(Explanation):
    id: int
    title: str | None
    event_date: date
    tags: list[str]
    author: str | None
    obsolete: bool
    replaced_by: int | None
    score: NotRequired[float]
    maybe_replaced_by: NotRequired[int | None]  # with a question: a later entry that seems to outdate this one
    stale: NotRequired[str]


class CompactEntry(Summary):
    fragments: list[str]


class FullEntry(Summary):
    entry_text: str
    relations: dict[str, list[int]]
    refs: list[RefShape]


class Named(TypedDict):
    id: int
    title: str
    event_date: date


class Similar(Named):
    similarity: float


def problem(error: KeepwellError) -> Problem:
    return {"code": _CODES.get(status_of(error), "invalid_request"), "message": str(error)}


def refusal(error: KeepwellError) -> Refusal:
    return {"ok": False, "error": problem(error)}


def link_errors(errors: Mapping[tuple[str, int], KeepwellError]) -> list[LinkError]:
    paths = {f"{name}[{position}]": errors[name, position] for name, position in sorted(errors)}
    return [{"field": path, **problem(under(path, error))} for path, error in paths.items()]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def refs(stored: Iterable[Ref]) -> list[RefShape]:
    shaped: list[RefShape] = []
    for ref in stored:
        shaped.append({"type": ref.type, "value": ref.value, "repo": ref.repo, "title": ref.title})
        if ref.at:
            shaped[-1]["at"] = ref.at
    return shaped


def summary(entry: Entry, hit: Hit | None = None, *, explain: bool = False) -> Summary:
    content = entry.content
    shaped: Summary = {
        "id": entry.id,
        "title": content.title or first_heading(content.text),  # mem4dev takes it from any line.
        "event_date": content.event_date,
        "tags": list(content.tags),
        "author": entry.author,
        "obsolete": entry.obsolete,
        "replaced_by": entry.replaced_by,
    }
    if entry.warning:
        shaped["stale"] = entry.warning
    if hit:
        shaped["score"] = round(hit.score, 6)
        shaped["maybe_replaced_by"] = hit.maybe_replaced_by
    if hit and explain:
        shaped["semantic_score"] = hit.similarity and round(hit.similarity, 4)
        shaped["lexical_score"] = hit.bm25 and round(hit.bm25, 4)
        shaped["match_type"] = "lexical" if hit.similarity is None else "qdrant" if hit.bm25 is None else "hybrid"
        shaped["score_parts"] = {name: round(part, 6) for name, part in hit.parts.items()}
    return shaped


def full(entry: Entry, links: Iterable[Link], hit: Hit | None = None, *, explain: bool = False) -> FullEntry:
    return {
        **summary(entry, hit, explain=explain),
        "entry_text": entry.content.text,
        "relations": relations.by_name(links, entry.id),
        "refs": refs(entry.content.refs),
    }


def named(entry: Entry) -> Named:
    return {"id": entry.id, "title": entry.content.label, "event_date": entry.content.event_date}


def similar(close: Iterable[tuple[Entry, float]]) -> list[Similar]:
    return [Similar(**named(entry), similarity=round(value, 3)) for entry, value in close]
