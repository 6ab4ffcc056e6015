"""Writing an entry, and its versions."""

from dataclasses import replace
from typing import Any

from starlette.responses import HTMLResponse, Response

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.entries import MAX_TEXT_LENGTH, Content
from keepwell.domain.errors import EntryNotFoundError, NotFoundError, StaleError
from keepwell.domain.tags import clean_tags
from keepwell.domain.text import checked
from keepwell.operations.entries import editing, links, replacing, saving
from keepwell.operations.entries.editing import Edit
from keepwell.operations.entries.saving import Draft
from keepwell.operations.retrieval import overview, searching
from keepwell.web import markdown
from keepwell.web.diffs import diff
from keepwell.web.page_request import NO_STORE, Visit
from keepwell.web.routing import get, post
from keepwell.web.views.scope.entries import ENTRY, entry_address

OFFERED_TAGS = 12
VERSIONS_PAGE = 50
_LABELS = {"title": "given_title", "key": "key"}


def _typed(visit: Visit) -> dict[str, Any]:
    """Return the form's values as fields of `Content`."""
    form = visit.form
    fields: dict[str, Any] = {"text": form["text"], "tags": clean_tags([form["tags"]])}
    if day := form.day("event_date"):
        fields["event_date"] = day
    if "kind" in form:
        fields["kind"] = form["kind"]
    return fields | {field: form[name].strip() or None for name, field in _LABELS.items() if name in form}


def _as_typed(content: Content) -> dict[str, str]:
    """Return the values that the form shows for some content."""
    labels = {name: getattr(content, field) or "" for name, field in _LABELS.items()}
    shown = {"text": content.text, "tags": ", ".join(content.tags), "event_date": str(content.event_date)}
    return {**labels, **shown, "kind": content.kind}


def _conflict(visit: Visit, scope: ReadScope, entry_id: int, seen_field: str) -> dict[str, Any] | None:
    """Return what changed since the version that a refused form had seen, if that is why it was refused."""
    if not isinstance(visit.error, StaleError):
        return None
    latest, *earlier = editing.versions(scope, entry_id)
    seen = next((version for version in earlier if version.number == visit.form.number(seen_field)), latest)
    return {"latest": latest, "seen": seen, "changes": diff(seen.content.text, latest.content.text)}


def _editor(visit: Visit, scope: WriteScope, **context: Any) -> Response:
    common = overview.facets(scope).tags[:OFFERED_TAGS]
    blank = {"entry": None, "replaced": None, "outrun": False, "conflict": None, "action": visit.path}
    return visit.render("entry/editor.html", scope=scope, common_tags=common, **blank | context)


@get("/scopes/{scope_id}/new")
def new_page(visit: Visit, scope: WriteScope) -> Response:
    old_id = visit.form.number("replaces") or visit.query.number("replaces")
    if (old := searching.get_entries(scope, [old_id]).get(old_id)) is None:
        return _editor(visit, scope)
    if not visit.error:
        links.check_replaceable(scope, old)
    # If someone else was quicker, what was typed can still replace their entry.
    replaced = [old, *overview.successors(scope.db, old)][-1]
    if not links.may_replace(scope, replaced):
        return _editor(visit, scope)
    anchors = replacing.successor_of(scope, replaced, {"text": ""}).refs
    return _editor(visit, scope, replaced=replaced, outrun=replaced is not old, anchors=anchors)


@post("/scopes/{scope_id}/new", back=new_page, keeps_text=True)
def create(visit: Visit, scope: WriteScope) -> Response:
    if old_id := visit.form.number("replaces"):
        saved = replacing.replace_entry(scope, old_id, _typed(visit), hint=False)
    else:
        content = replace(Content(text="", event_date=scope.caller.today), **_typed(visit))
        saved = saving.save(scope, Draft(content), hint=False)
    notice = visit.gettext("This entry was there already.") if saved.duplicate else visit.gettext("Saved.")
    return visit.redirect(entry_address(scope, saved.id), visit.with_warnings(notice, saved.warnings))


@get(ENTRY + "/edit")
def edit_page(visit: Visit, scope: WriteScope, entry_id: int) -> Response:
    if isinstance(visit.error, EntryNotFoundError):  # deleted meanwhile: what was typed can still become a new one
        return _editor(visit, scope, deleted=True, action=f"/scopes/{scope.id}/new")
    entry = searching.get_entry(scope, entry_id)
    if conflict := _conflict(visit, scope, entry_id, "version"):
        # A field that this person left alone takes the other's value, so that saving again does not undo it.
        seen, latest = _as_typed(conflict["seen"].content), _as_typed(conflict["latest"].content)
        visit.form = visit.form.changed(
            {name: latest[name] for name in seen if visit.form[name] == seen[name] != latest[name]}
        )
    return _editor(visit, scope, entry=entry, conflict=conflict)


@post(ENTRY + "/edit", back=edit_page, keeps_text=True)
def edit(visit: Visit, scope: WriteScope, entry_id: int) -> Response:
    edited = editing.edit_entry(scope, entry_id, Edit(fields=_typed(visit), seen_version=visit.form.number("version")))
    return visit.redirect(entry_address(scope, entry_id), visit.with_warnings(visit.gettext("Saved."), edited.warnings))


@post("/preview", only_reads=True)
def preview(visit: Visit) -> Response:
    return HTMLResponse(markdown.render(checked(visit.form["text"], "text", MAX_TEXT_LENGTH)), headers=NO_STORE)


@get(ENTRY + "/versions")
def versions(visit: Visit, scope: ReadScope, entry_id: int) -> Response:
    history = editing.versions(scope, entry_id)
    number = visit.query.number("version") or visit.form.number("version") or history[0].number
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
        conflict=_conflict(visit, scope, entry_id, "seen"),
        listed=history[start : start + VERSIONS_PAGE],
        shown=shown,
        before=before,
        changes=diff(before.content.text, shown.content.text),
    )


@post(ENTRY + "/versions", back=versions)
def restore_version(visit: Visit, scope: WriteScope, entry_id: int) -> Response:
    editing.restore_version(scope, entry_id, visit.form.number("version"), visit.form.number("seen") or None)
    return visit.redirect(entry_address(scope, entry_id), visit.gettext("Restored, as a new version."))
