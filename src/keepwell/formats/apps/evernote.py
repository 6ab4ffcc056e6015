"""Evernote's ENEX export, which Apple Notes' exporters and others write too: XML, with each note's text as HTML."""

import html
import re
from xml.etree import ElementTree

from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.messages import Message
from keepwell.domain.transfer.records import Problem
from keepwell.formats.converters.html import markdown_of
from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import one_line

_PROLOGUE = re.compile(r"<\?xml[^>]{0,200}>|<!DOCTYPE[^>]{0,200}>")
_CHECKBOX = re.compile(r"<en-todo\b([^>]{0,200})>")
_ENCRYPTED = re.compile(r"<en-crypt\b[^>]{0,500}>[^<]*")
# A link to another note holds an id that the export does not, so only its text can find that note.
_NOTE_LINK = re.compile(r"\[([^\[\]\n]+)\]\((?:evernote:///view|https://[\w.]*evernote\.com/(?:shard|note))/[^()]*\)")
_ATTRIBUTES = ("author", "source-url", "source", "place-name")


def _read(file: File, findings: Findings) -> None:
    if "<!ENTITY" in file.text:  # Entities can make a small file expand without end, and Evernote declares none.
        raise InvalidError("The file declares XML entities, which an ENEX export does not.")
    try:
        notes = ElementTree.fromstring(file.text.lstrip()).findall("note")
    except (ElementTree.ParseError, ValueError) as error:
        raise InvalidError("The file is not valid XML: {reason}.", reason=str(error)) from None
    if not notes:
        findings.skip(file.path, "The file is empty.")
    for number, note in enumerate(notes, 1):
        try:
            findings.pages.append(_page(file, note, f"note {number}"))
        except KeepwellError as error:
            findings.problems.append(Problem(file.path, f"note {number}", error.message))
    if attached := sum(len(note.findall("resource")) for note in notes):
        problem = Message("The notes' attached files are left out: {count:,} in all.", count=attached)
        findings.problems.append(Problem(file.path, None, problem))


def _page(file: File, note: ElementTree.Element, place: str) -> Page:
    title, created = one_line(note.findtext("title", "")), note.findtext("created") or note.findtext("updated")
    content = _ENCRYPTED.sub("(encrypted)", _PROLOGUE.sub("", note.findtext("content", "")))
    content = _CHECKBOX.sub(lambda box: "[x] " if "true" in box[1] else "[ ] ", content)
    tasks = "".join(f"<li>{html.escape(each.findtext('title', ''))}</li>" for each in note.findall("task"))
    body = _NOTE_LINK.sub(r"[[\1]]", markdown_of(f"{content}<ul>{tasks}</ul>"))
    tags = [tag.text for tag in note.findall("tag")]
    said = {name: value for name in _ATTRIBUTES if (value := note.findtext(f"note-attributes/{name}"))}
    draft = file.draft_of_item(f"{title} ({created}).md", (title, body, tags, said), place)
    return Page(note_document(draft.path, body, said, title=title or "Untitled", date=created, tags=tags), draft)


READER = Reader(extensions=("enex",), read=_read, holds_many=True)
