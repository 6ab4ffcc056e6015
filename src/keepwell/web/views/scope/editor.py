"""Writing an entry, and its versions."""

from dataclasses import replace
from typing import Any

from starlette.responses import HTMLResponse, Response

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.entries import MAX_TEXT_LENGTH, Content, Version
from keepwell.domain.errors import EntryNotFoundError, NotFoundError, StaleError
from keepwell.domain.tags import clean_tags
from keepwell.domain.text import checked
from keepwell.operations.entries import editing, links, replacing, saving
from keepwell.operations.entries.editing import Edit
from keepwell.operations.entries.saving import Draft
from keepwell.operations.retrieval import overview, searching
from keepwell.web import markdown
from keepwell.web.diffs import diff
from keepwell.web.page_request import NO_STORE, PageRequest
from keepwell.web.routing import get, post
from keepwell.web.views.scope.entries import ENTRY, after_edit, entry_address

OFFERED_TAGS = 12
VERSIONS_PAGE = 50
_LABELS = {"title": "given_title", "key": "key"}


def _typed(visit: PageRequest) -> dict[str, Any]:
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


def _conflict(visit: PageRequest, scope: ReadScope, entry_id: int, seen_field: str) -> dict[str, Any] | None:
    """Return what changed since the version that a refused form had seen, if that is why it was refused."""
    if not isinstance(visit.error, StaleError):
        return None
    latest, *earlier = editing.versions(scope, entry_id)
    seen = next((version for version in earlier if version.number == visit.form.number(seen_field)), latest)
    return {"latest": latest, "seen": seen, "changes": diff(seen.content.text, latest.content.text)}


def _editor(visit: PageRequest, scope: WriteScope, **context: Any) -> Response:
    common = overview.facets(scope).tags[:OFFERED_TAGS]
    blank = dict.fromkeys(["entry", "replaced", "content", "version", "outrun", "deleted", "conflict"])
    blank_form = blank | {"action": visit.path}
    return visit.render("entry/editor.html", scope=scope, common_tags=common, **blank_form | context)


def _rebase(visit: PageRequest, conflict: dict[str, Any] | None) -> None:
    """Give each field that this person left alone the other's value, so that saving again does not undo it."""
    if conflict:
        seen, latest = _as_typed(conflict["seen"].content), _as_typed(conflict["latest"].content)
        theirs = {name: latest[name] for name in seen if visit.form[name] == seen[name] != latest[name]}
        visit.form = visit.form.changed(theirs | {"version": str(conflict["latest"].number)})


@get("/scopes/{scope_id}/new")
def new_page(visit: PageRequest, scope: WriteScope) -> Response:
    if not (old_id := visit.form.number("replaces") or visit.query.number("replaces")):
        return _editor(visit, scope)
    if visit.error and not searching.get_entries(scope, [old_id]):
        return _editor(visit, scope, deleted=old_id)
    old = searching.get_entry(scope, old_id)
    scope = scope.of_user(old.content.user)
    if not visit.error:
        links.check_replaceable(scope, old)
    # If someone else was quicker, what was typed can still replace their entry.
    replaced = [old, *overview.successors(scope.db, old)][-1] if old.replaced_by else old
    if outrun := replaced is not old:
        visit.form = visit.form.changed({"version": str(replaced.version)})
    _rebase(visit, conflict := None if outrun else _conflict(visit, scope, old_id, "version"))
    start = {"replaced": replaced, "content": replaced.content, "version": replaced.version}
    anchors = replacing.successor_of(scope, replaced, {"text": ""}).refs
    return _editor(visit, scope, outrun=outrun, conflict=conflict, anchors=anchors, **start)


@post("/scopes/{scope_id}/new", back=new_page, long_fields=("text",))
def create(visit: PageRequest, scope: WriteScope) -> Response:
    if old_id := visit.form.number("replaces"):
        seen = visit.form.number("version") or None
        saved = replacing.replace_entry(scope, old_id, _typed(visit), hint=False, seen_version=seen)
    else:
        content = replace(Content(text="", event_date=scope.caller.today, user=scope.user), **_typed(visit))
        saved = saving.save(scope, Draft(content), hint=False)
    if saved.enriched:
        notice = visit.gettext("This entry was there already. It now has what you added.")
    else:
        notice = visit.gettext("This entry was there already.") if saved.duplicate else visit.gettext("Saved.")
    return visit.redirect(entry_address(scope, saved.id), notice, saved.warnings)


@get(ENTRY + "/edit")
def edit_page(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    """Show the editor. With `version`, it starts from that version, which is how Back shows the form as it was left."""
    if isinstance(visit.error, EntryNotFoundError):  # deleted meanwhile: what was typed can still become a new one
        return _editor(visit, scope, deleted=entry_id, action=f"/scopes/{scope.id}/new")
    entry = searching.get_entry(scope, entry_id)
    scope = scope.of_user(entry.content.user)
    _rebase(visit, conflict := _conflict(visit, scope, entry_id, "version"))
    version, content = entry.version, entry.content
    if number := visit.query.number("version"):
        start = _numbered(editing.versions(scope, entry_id), entry_id, number)
        version, content = start.number, start.content
    return _editor(visit, scope, entry=entry, content=content, version=version, conflict=conflict)


@post(ENTRY + "/edit", back=edit_page, long_fields=("text",))
def edit(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    edited = editing.edit_entry(scope, entry_id, Edit(fields=_typed(visit), seen_version=visit.form.number("version")))
    response = after_edit(visit, scope, edited, visit.gettext("Saved."))
    response.headers["Keepwell-Form-Query"] = f"?version={edited.entry.version}"  # drafts.js leaves this for Back.
    return response


@post("/preview", only_reads=True)
def preview(visit: PageRequest) -> Response:
    return HTMLResponse(markdown.render(checked(visit.form["text"], "text", MAX_TEXT_LENGTH)), headers=NO_STORE)


def _numbered(history: list[Version], entry_id: int, number: int) -> Version:
    if found := next((version for version in history if version.number == number), None):
        return found
    raise NotFoundError("Entry {entry_id} has no version {number}.", entry_id=entry_id, number=number)


@get(ENTRY + "/versions")
def versions(visit: PageRequest, scope: ReadScope, entry_id: int) -> Response:
    """Show a `version` beside the one that `against` names, or else beside the one before it."""
    history = editing.versions(scope, entry_id)
    number = visit.query.number("version") or visit.form.number("version") or history[0].number
    at = history.index(shown := _numbered(history, entry_id, number))
    previous = history[min(at + 1, len(history) - 1)]
    other = _numbered(history, entry_id, visit.query.number("against") or previous.number)
    older, newer = sorted([shown, other], key=lambda version: version.number)
    start = max(at - VERSIONS_PAGE // 2, 0)
    return visit.render(
        "entry/versions.html",
        scope=scope,
        entry_id=entry_id,
        history=history,
        conflict=_conflict(visit, scope, entry_id, "seen"),
        listed=history[start : start + VERSIONS_PAGE],
        chosen=shown,
        other=other,
        is_step=other is previous,
        before=older,
        shown=newer,
        changes=diff(older.content.text, newer.content.text),
    )


@post(ENTRY + "/versions", back=versions)
def restore_version(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    edited = editing.restore_version(scope, entry_id, visit.form.number("version"), visit.form.number("seen") or None)
    return after_edit(visit, scope, edited, visit.gettext("Restored, as a new version."))
