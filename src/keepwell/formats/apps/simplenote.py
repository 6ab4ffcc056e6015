"""Simplenote's export, whose `notes.json` holds every note. A note's first line is its title."""

import re

from keepwell.formats.drafts import Findings, Page, digest
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import object_of, objects_of, text_of

_LINK = re.compile(r"\]\(simplenote://note/([\w-]+)\)")


def _name(id: str) -> str:
    """Return a file name that holds the note's id in the form that marks it as one."""
    return f"{digest(id)[:32]}.md"


def _read(file: File, findings: Findings) -> None:
    for number, note in enumerate(objects_of(file.json["activenotes"]), 1):
        if not (content := text_of(note.get("content"))):
            continue
        title, _, body = _LINK.sub(lambda found: f"]({_name(found[1])})", content).partition("\n")
        draft = file.draft_of_item(
            _name(text_of(note.get("id")) or content), (content, note.get("tags")), f"item {number}"
        )
        document = note_document(
            draft.path,
            body,
            {"pinned": True} if note.get("pinned") else {},
            title=re.sub("^#+ ", "", title),
            date=note.get("creationdate"),
            tags=note.get("tags"),
        )
        findings.pages.append(Page(document, draft))


def _recognises(file: File) -> bool:
    return any("content" in note for note in objects_of(object_of(file.json).get("activenotes")))


READER = Reader(extensions=JSON, recognises=_recognises, read=_read, holds_many=True)
