"""Writing an entry, and its versions."""

from dataclasses import replace
from typing import Any

from starlette.responses import HTMLResponse, Response

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.entries import MAX_TEXT_LENGTH, Content
from keepwell.domain.errors import EntryNotFoundError, NotFoundError, StaleError
from keepwell.domain.links import REPLACES
from keepwell.domain.tags import clean_tags
from keepwell.domain.text import checked
from keepwell.operations.entries import editing, saving
from keepwell.operations.entries.editing import Edit
from keepwell.operations.entries.saving import Draft, Relation
from keepwell.operations.retrieval import overview, searching
from keepwell.web import markdown
from keepwell.web.diffs import diff
from keepwell.web.page_request import NO_STORE, Visit
from keepwell.web.routing import get, post
from keepwell.web.views.scope.entries import ENTRY, entry_address

OFFERED_TAGS = 12
VERSIONS_PAGE = 50


def _typed(visit: Visit) -> dict[str, Any]:
    form = visit.form
    fields: dict[str, Any] = {"text": form["text"], "tags": clean_tags([form["tags"]])}
    if day := form.day("event_date"):
        fields["event_date"] = day
    if "kind" in form:
        fields["kind"] = form["kind"]
    if "title" in form:
        fields["given_title"] = form["title"].strip() or None
    return fields


def _editor(visit: Visit, scope: WriteScope, **context: Any) -> Response:
    common = overview.facets(scope).tags[:OFFERED_TAGS]
    blank = {"entry": None, "replaced": None, "conflict": None, "action": visit.path}
    return visit.render("entry/editor.html", scope=scope, common_tags=common, **blank | context)


@get("/scopes/{scope_id}/new")
def new_page(visit: Visit, scope: WriteScope) -> Response:
    old = visit.form.number("replaces") or visit.query.number("replaces")
    return _editor(visit, scope, replaced=searching.get_entries(scope, [old]).get(old))


@post("/scopes/{scope_id}/new", back=new_page)
def create(visit: Visit, scope: WriteScope) -> Response:
    content = replace(Content(text="", event_date=scope.caller.today), **_typed(visit))
    old = visit.form.number("replaces")
    saved = saving.save(scope, Draft(content, {0: Relation(REPLACES, old)} if old else {}), hint=False)
    notice = visit.gettext("This entry was there already.") if saved.duplicate else visit.gettext("Saved.")
    for error in saved.relation_errors.values():
        notice = visit.gettext("Saved, but not as a replacement. %(reason)s", reason=visit.language.explain(error))
    return visit.redirect(entry_address(scope, saved.id), notice)


@get(ENTRY + "/edit")
def edit_page(visit: Visit, scope: WriteScope, entry_id: int) -> Response:
    if isinstance(visit.error, EntryNotFoundError):  # deleted meanwhile: what was typed can still become a new one
        return _editor(visit, scope, deleted=True, action=f"/scopes/{scope.id}/new")
    entry, conflict = searching.get_entry(scope, entry_id), None
    if isinstance(visit.error, StaleError):
        latest, *earlier = editing.versions(scope, entry_id)
        seen = next((version for version in earlier if version.number == visit.form.number("version")), latest)
        conflict = {"latest": latest, "seen": seen, "changes": diff(seen.content.text, latest.content.text)}
    return _editor(visit, scope, entry=entry, conflict=conflict)


@post(ENTRY + "/edit", back=edit_page)
def edit(visit: Visit, scope: WriteScope, entry_id: int) -> Response:
    editing.edit_entry(scope, entry_id, Edit(fields=_typed(visit), seen_version=visit.form.number("version")))
    return visit.redirect(entry_address(scope, entry_id), visit.gettext("Saved."))


@post("/preview")
def preview(visit: Visit) -> Response:
    return HTMLResponse(markdown.render(checked(visit.form["text"], "text", MAX_TEXT_LENGTH)), headers=NO_STORE)


@get(ENTRY + "/versions")
def versions(visit: Visit, scope: ReadScope, entry_id: int) -> Response:
    history = editing.versions(scope, entry_id)
    number = visit.query.number("version") or history[0].number
    at = next((at for at, version in enumerate(history) if version.number == number), None)
    if at is None:
        raise NotFoundError("Entry {entry_id} has no version {number}.", entry_id=entry_id, number=number)
    shown, before = history[at], history[min(at + 1, len(history) - 1)]
    start = max(at - VERSIONS_PAGE // 2, 0)
    return visit.render(
        "entry/versions.html",
        scope=scope,
        entry_id=entry_id,
        current=history[0],
        listed=history[start : start + VERSIONS_PAGE],
        shown=shown,
        before=before,
        changes=diff(before.content.text, shown.content.text),
    )


@post(ENTRY + "/versions", back=versions)
def restore_version(visit: Visit, scope: WriteScope, entry_id: int) -> Response:
    editing.restore_version(scope, entry_id, visit.form.number("version"))
    return visit.redirect(entry_address(scope, entry_id), visit.gettext("Restored, as a new version."))
