"""An entry's page, and all that can be done there without editing its text."""

import re

from starlette.responses import Response

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.code.refs import Ref
from keepwell.domain.entries import MAX_LABEL_LENGTH, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import Edge
from keepwell.domain.selection import Selection
from keepwell.domain.text import fold
from keepwell.operations.core import obsolete
from keepwell.operations.curation import scoring
from keepwell.operations.entries import attachments, code_anchors, editing, links, trash
from keepwell.operations.entries.editing import Edit, Edited
from keepwell.operations.retrieval import overview, searching
from keepwell.operations.retrieval.excerpts import without_title
from keepwell.operations.retrieval.searching import Search
from keepwell.transport.downloads import as_download
from keepwell.web import repository_urls, titles
from keepwell.web.page_request import PageRequest
from keepwell.web.routing import get, post

ENTRY = "/scopes/{scope_id}/entries/{entry_id}"
SHOWN_RELATIONS = 100


def entry_address(scope: ReadScope, entry_id: int) -> str:
    return ENTRY.format(scope_id=scope.id, entry_id=entry_id)


@get(ENTRY)
def entry_page(visit: PageRequest, scope: ReadScope, entry_id: int) -> Response:
    entry = searching.get_entry(scope, entry_id)
    scope = scope.of_user(entry.content.user)
    every_link = links.links_of(scope, [entry_id])[entry_id]
    linked = every_link[-SHOWN_RELATIONS:]
    others = searching.get_entries(scope, [link.other(entry_id) for link in linked])
    return visit.render(
        "entry/entry.html",
        scope=scope,
        entry=entry,
        scores=scoring.scored(scope, [entry])[0],
        body=without_title(entry),
        chain=overview.replacement_chain(scope, entry),
        successor=obsolete.live_successor(scope.db, entry),
        relations=[(link, others[link.other(entry_id)]) for link in linked if link.other(entry_id) in others],
        earlier_relations=len(every_link) - len(linked),
        refs=[(ref, repository_urls.address_of(ref)) for ref in entry.content.refs],
        files=attachments.attachments_of(scope, entry_id),
        file_limits=attachments,
        similar=[other for other, _ in searching.similar_entries(scope, entry_id)],
    )


def after_edit(visit: PageRequest, scope: ReadScope, edited: Edited, notice: str) -> Response:
    """Go to the entry, and give the notice only if the edit has changed something."""
    notice = notice if edited.changed else visit.gettext("The entry was like that already, so nothing has changed.")
    return visit.redirect(entry_address(scope, edited.entry.id), notice, edited.warnings)


def _apply(visit: PageRequest, scope: WriteScope, entry_id: int, edit: Edit, notice: str) -> Response:
    edited = editing.edit_entry(scope, entry_id, edit)
    for error in edited.errors.values():
        raise error
    return after_edit(visit, scope, edited, notice)


@post(ENTRY + "/delete", back=entry_page)
def delete(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    scope = scope.of_user(searching.get_entry(scope, entry_id).content.user)
    trash.delete_entry(scope, entry_id, reactivate="reactivate" in visit.form)
    notice = visit.gettext("Moved to the trash. The scope's owner can restore it for 30 days.")
    return visit.redirect(visit.within(scope), notice)


@post(ENTRY + "/obsolete", back=entry_page)
def mark(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    return _apply(visit, scope, entry_id, Edit(obsolete=visit.form["obsolete"] == "yes"), visit.gettext("Saved."))


@post(ENTRY + "/confirm", back=entry_page)
def confirm(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    code_anchors.confirm(scope, entry_id)
    return visit.redirect(entry_address(scope, entry_id), visit.gettext("Confirmed as still true."))


@post(ENTRY + "/unarchive", back=entry_page)
def unarchive(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    entry = editing.edit_entry(scope, entry_id, Edit(columns={"archived_at": None})).entry
    return visit.redirect(entry_address(scope, entry_id), back_notice(visit, entry))


def back_notice(visit: PageRequest, entry: Entry) -> str:
    """Say that an entry has left the archive or the trash, and whether searches find it again."""
    if entry.archived_at:
        return visit.gettext("The entry is out of the trash, and is archived as it was before.")
    if entry.obsolete:
        return visit.gettext("The entry is back. It is still obsolete, so searches leave it out.")
    return visit.gettext("The entry is back.")


def _named_entry(scope: ReadScope, typed: str) -> int:
    """Return the id that a field means: a number alone, `#12` before a title, an entry's address, or a whole title."""
    if named := re.fullmatch(r"(?:\S*/entries/|#)([0-9]{1,15})\b.*|([0-9]{1,15})", typed := typed.strip()):
        return int(named[1] or named[2])
    search = Search(question=typed[:MAX_LABEL_LENGTH], selection=Selection(include_obsolete=True), mode="lexical")
    found, title = searching.find(scope, search).results, fold(titles.plain(typed))
    titled = [entry for entry, _ in found if fold(titles.plain(entry.content.label)) == title]
    if len(titled) != 1:
        raise InvalidError("choose an entry from the list, or give its number", "target")
    return titled[0].id


@post(ENTRY + "/relations", back=entry_page)
def relate(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    scope = scope.of_user(searching.get_entry(scope, entry_id).content.user)
    edge = Edge.named(entry_id, visit.form["relation"], _named_entry(scope, visit.form["target"]))
    return _apply(visit, scope, entry_id, Edit(add_relations={0: edge}), visit.gettext("Relation added."))


@post(ENTRY + "/relations/remove", back=entry_page)
def unrelate(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    edit = Edit(remove_relations={0: lambda link: link.uid == visit.form["link"]})
    return _apply(visit, scope, entry_id, edit, visit.gettext("Relation removed."))


def _ref(visit: PageRequest) -> Ref:
    return Ref.parse(*(visit.form[name] for name in ("type", "value", "repo", "title")))


@post(ENTRY + "/refs", back=entry_page)
def add_ref(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    return _apply(visit, scope, entry_id, Edit(add_refs={0: _ref(visit)}), visit.gettext("Reference added."))


@post(ENTRY + "/refs/remove", back=entry_page)
def remove_ref(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    return _apply(visit, scope, entry_id, Edit(remove_refs={0: _ref(visit)}), visit.gettext("Reference removed."))


# Room to read a file that is somewhat too large, so that the page can say so.
@post(ENTRY + "/attachments", back=entry_page, max_body_bytes=2 * attachments.MAX_BYTES)
def attach(visit: PageRequest, scope: WriteScope, entry_id: int) -> Response:
    attachments.attach(scope, entry_id, *visit.form.file("file"))
    return visit.redirect(entry_address(scope, entry_id), visit.gettext("File attached."))


@post(ENTRY + "/attachments/{attachment_id}/delete", back=entry_page)
def detach(visit: PageRequest, scope: WriteScope, entry_id: int, attachment_id: int) -> Response:
    attachments.detach(scope, attachment_id)
    return visit.redirect(entry_address(scope, entry_id), visit.gettext("File deleted."))


@get("/scopes/{scope_id}/attachments/{attachment_id}", gives="file")
def download(visit: PageRequest, scope: ReadScope, attachment_id: int) -> Response:
    attachment, content = attachments.download(scope, attachment_id)
    return as_download(attachment.name, content)
