"""The History page, and a conversation opened at one of its exchanges."""

from typing import NamedTuple

from starlette.responses import Response

from keepwell.access import OwnerScope, ReadScope, WriteScope
from keepwell.domain.errors import InvalidError
from keepwell.domain.history import Kind, Record
from keepwell.domain.text import shortened
from keepwell.operations.history import forgetting, privacy, reading
from keepwell.operations.retrieval.excerpts import Excerpt, Marked
from keepwell.web import markdown
from keepwell.web.page_request import Visit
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


def _row(record: Record, excerpt: Excerpt | None = None) -> Row:
    """The title is the prompt, or a commit's subject. Below it stands the passage that matched, or else the rest."""
    said = record.said
    first, rest = (said.prompt, said.answer) if said.prompt else said.answer.partition("\n")[::2]
    title = shortened(first, _TITLE_LENGTH)
    if excerpt is None:
        plain = markdown.render(rest[: 4 * EXCERPT_LENGTH]).striptags()
        return Row(record, Marked(title, []), Marked(shortened(plain, EXCERPT_LENGTH), []))
    text, spans = excerpt.passage
    cut = len(title) if text.startswith(title) else 0
    body = Marked(text[cut:], [(start - cut, end - cut) for start, end in spans if start >= cut])
    return Row(record, Marked(title, [span for span in spans if span[1] <= cut]), body, excerpt.is_related)


@get(HISTORY)
def history_page(visit: Visit, scope: ReadScope) -> Response:
    question, kind = visit.query["q"].strip(), _KINDS.get(visit.query["kind"])
    found, older, problem = None, None, None
    rows: list[Row] = []
    try:
        if question:
            found = reading.find(scope, question, PAGE, excerpt_length=EXCERPT_LENGTH, kind=kind)
            rows = [_row(record, excerpt) for record, excerpt in found.matches]
        else:
            latest = reading.latest(scope, PAGE + 1, kind=kind, before=reading.position_in(visit.query["before"]))
            rows = [_row(record) for record in latest[:PAGE]]
            older = reading.cursor_after(latest[-2]) if latest[PAGE:] else None
    except InvalidError as error:
        problem = visit.language.explain(error)
    shown = {"question": question, "kind": kind, "found": found, "older": older, "problem": problem}
    shared = reading.shared_ids(scope, [row.record for row in rows])
    return visit.render("history/list.html", scope=scope, rows=rows, shared=shared, **shown)


@get(RECORD)
def record_page(visit: Visit, scope: ReadScope, record_id: int) -> Response:
    opened = reading.get(scope, record_id)
    whole = reading.conversation(scope, opened.said.conversation) if opened.said.conversation else [opened]
    place = next((place for place, each in enumerate(whole) if each.said.at >= opened.said.at), 0)
    start, end = max(0, place - AROUND), place + AROUND + 1
    return visit.render(
        "history/conversation.html",
        scope=scope,
        opened=opened,
        records=whole[start:end],
        earlier=whole[start - 1] if start else None,
        later=next(iter(whole[end:]), None),
        count=len(whole),
        shared=reading.shared_ids(scope, whole[start:end]),
        edits=reading.edited_lines(scope, whole[start:end]),
    )


def _address(scope: ReadScope, record_id: int) -> str:
    return f"/scopes/{scope.id}/history/{record_id}#record-{record_id}"


@post(RECORD + "/share")
def share(visit: Visit, scope: WriteScope, record_id: int) -> Response:
    privacy.share(scope, record_id)
    return visit.redirect(
        _address(scope, record_id), visit.gettext("All members of the scope can see that exchange now.")
    )


@post(RECORD + "/unshare")
def unshare(visit: Visit, scope: WriteScope, record_id: int) -> Response:
    privacy.unshare(scope, record_id)
    address = _address(scope, record_id) if reading.by_ids(scope, [record_id]) else f"/scopes/{scope.id}/history"
    return visit.redirect(address, visit.gettext("Only its author can see that exchange now."))


@post(RECORD + "/forget")
def forget(visit: Visit, scope: WriteScope, record_id: int) -> Response:
    forgetting.forget(scope, reading.get(scope, record_id).said.conversation or "")
    return visit.redirect(f"/scopes/{scope.id}/history", visit.gettext("The conversation is forgotten for good."))


@post("/scopes/{scope_id}/retention", back=scopes.settings)
def retention(visit: Visit, scope: OwnerScope) -> Response:
    privacy.keep_for(scope, visit.form.number("days") if visit.form["days"].strip() else None)
    return visit.redirect(f"/scopes/{scope.id}/settings", visit.gettext("Saved."))
