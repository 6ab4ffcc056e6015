"""The History page, and a conversation opened at one of its exchanges."""

from functools import partial
from typing import NamedTuple

from starlette.responses import Response

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.answers import conclusion_start
from keepwell.domain.errors import InvalidError
from keepwell.domain.history import Kind, Record
from keepwell.domain.text import shortened
from keepwell.operations.history import addresses, forgetting, privacy, reading
from keepwell.operations.retrieval.excerpts import Excerpt, Marked
from keepwell.operations.retrieval.searching import MAX_QUESTION_LENGTH, Search
from keepwell.web import markdown, matches
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post
from keepwell.web.views.scope import scopes
from keepwell.web.views.scope.timeline import EXCERPT_LENGTH, PAGE

HISTORY = "/scopes/{scope_id}/history"
RECORD = HISTORY + "/{record_id}"
AROUND = 10  # exchanges on each side of the one that was opened
_KINDS: dict[str, Kind] = {"exchange": "exchange", "commit": "commit"}
_TITLE_LENGTH = 140


class Row(NamedTuple):
    record: Record
    title: Marked
    body: Marked
    is_related: bool = False
    position: int | None = None  # This is where the match stands in the record's text.
    found: Excerpt | None = None


def _row(record: Record) -> Row:
    """The title is the prompt, or a commit's subject. Below it stands the start of the conclusion."""
    said = record.said
    title = shortened(said.prompt or said.answer.partition("\n")[0], _TITLE_LENGTH)
    plain = markdown.render(said.text[conclusion_start(said) :][: 4 * EXCERPT_LENGTH]).striptags()
    return Row(record, Marked(title, []), Marked(shortened(plain, EXCERPT_LENGTH), []))


def _found_row(record: Record, found: Excerpt) -> Row:
    position = matches.position_in(found)
    return Row(record, found.title or Marked("", []), found.passage, found.is_related, position, found)


@get(HISTORY)
def history_page(visit: PageRequest, scope: ReadScope) -> Response:
    question, kind = visit.query["q"].strip(), _KINDS.get(visit.query["kind"])
    found, older, problem = None, None, None
    rows: list[Row] = []
    try:
        if question:
            search = Search(question=question, limit=PAGE, offset=(visit.page_number - 1) * PAGE)
            found = reading.find(scope, search, excerpt_length=EXCERPT_LENGTH, kind=kind, marked=True)
            rows = [_found_row(each.record, each) for each in found.matches if each.record]
        else:
            latest = reading.latest(scope, PAGE + 1, kind=kind, before=reading.position_in(visit.query["before"]))
            rows = [_row(record) for record in latest[:PAGE]]
            older = reading.cursor_after(latest[-2]) if latest[PAGE:] else None
    except InvalidError as error:
        problem = visit.language.explain(error)
    shown = {"question": question, "kind": kind, "found": found, "older": older, "problem": problem}
    audience = _audience(scope, [row.record for row in rows])
    return visit.render("history/list.html", scope=scope, rows=rows, **audience, **shown)


def _audience(scope: ReadScope, records: list[Record]) -> dict[str, set[int]]:
    return reading.sharing(scope, records)._asdict()


@get(RECORD)
def record_page(visit: PageRequest, scope: ReadScope, record_id: int) -> Response:
    """Show a conversation at one record. `q` and `at` say what a search has matched in that record, and where."""
    opened, question = addresses.record_at(scope, record_id), visit.query["q"][:MAX_QUESTION_LENGTH].strip()
    if opened.id != record_id:
        address = visit.address.replace(visit.path, RECORD.format(scope_id=scope.id, record_id=opened.id), 1)
        return visit.redirect(address + ("#match" if question else f"#record-{opened.id}"))
    marked = matches.shown(opened.said, question, visit.query.number("at") if question else None, scope.info.language)
    whole = reading.conversation(scope, opened.said.conversation) if opened.said.conversation else [opened]
    place = next((place for place, each in enumerate(whole) if each.said.at >= opened.said.at), 0)
    start, end = max(0, place - AROUND), place + AROUND + 1
    return visit.render(
        "history/conversation.html",
        scope=scope,
        opened=opened,
        records=[(each, marked if each.id == opened.id else matches.shown(each.said)) for each in whole[start:end]],
        may_erase=partial(forgetting.may_erase, scope),
        earlier=whole[start - 1] if start else None,
        later=next(iter(whole[end:]), None),
        count=len(whole),
        edits=reading.edited_lines(scope, whole[start:end]),
        **_audience(scope, whole[start:end]),
    )


def _address(scope: ReadScope, record_id: int) -> str:
    return f"/scopes/{scope.id}/history/{record_id}#record-{record_id}"


@post(RECORD + "/share")
def share(visit: PageRequest, scope: WriteScope, record_id: int) -> Response:
    privacy.share(scope, record_id)
    return visit.redirect(
        _address(scope, record_id), visit.gettext("All members of the scope can see that exchange now.")
    )


@post(RECORD + "/unshare")
def unshare(visit: PageRequest, scope: ReadScope, record_id: int) -> Response:
    privacy.unshare(scope, record_id)
    address = _address(scope, record_id) if reading.by_ids(scope, [record_id]) else f"/scopes/{scope.id}/history"
    return visit.redirect(address, visit.gettext("Only its author can see that exchange now."))


@post(RECORD + "/forget")
def forget(visit: PageRequest, scope: ReadScope, record_id: int) -> Response:
    forgetting.forget(scope, reading.get(scope, record_id).said.conversation or "")
    return visit.redirect(f"/scopes/{scope.id}/history", visit.gettext("The conversation is forgotten for good."))


@post(RECORD + "/erase")
def erase(visit: PageRequest, scope: ReadScope, record_id: int) -> Response:
    forgetting.erase(scope, record_id)
    return visit.redirect(f"/scopes/{scope.id}/history", visit.gettext("The record is erased for good."))


@post("/scopes/{scope_id}/retention", back=scopes.settings)
def retention(visit: PageRequest, scope: OwnerScope) -> Response:
    privacy.keep_for(scope, visit.form.number("days") if visit.form["days"].strip() else None)
    return visit.redirect(f"/scopes/{scope.id}/settings", visit.gettext("Saved."))
