"""TextBundles, in which Bear and Ulysses export a note: a folder with `text.md`, and `info.json` about it."""

import re
from dataclasses import replace

from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup.markdown import parse_document, without_links
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import object_of, texts_of

_TEXT = re.compile(r"([^/]+)\.textbundle/text\.\w+$", re.IGNORECASE)


def _read(file: File, findings: Findings) -> None:
    info = file.take_beside("info.json")
    about = object_of(object_of(info and info.json).get("net.shinyfrog.bear"))
    if about.get("trashed"):
        findings.skip(file.path, "The note is in the app's trash.")
        return
    document, folder = parse_document(file.path, file.text), _TEXT.search(file.path)
    heading = document.opening_heading
    title = without_links(heading.text) if heading else folder[1] if folder else ""
    fields = {"title": [title], "created": texts_of(about.get("creationdate"))} | document.fields
    flags = {name: True for name in ("pinned", "archived") if about.get(name)}
    document = replace(document, fields=fields, metadata=flags | document.metadata)
    findings.pages.append(Page(document, file.draft()))


READER = Reader(extensions=("md", "markdown", "txt"), recognises=lambda file: bool(_TEXT.search(file.path)), read=_read)
