"""Google Keep, as Google Takeout exports it: a JSON file for each note."""

from keepwell.domain.text import shortened
from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import object_of, objects_of, text_of


def _recognises(file: File) -> bool:
    return {"istrashed", "usereditedtimestampusec"} <= object_of(file.json).keys()


def _read(file: File, findings: Findings) -> None:
    note = file.json
    items = (
        f"- [{'x' if i.get('ischecked') else ' '}] {text_of(i.get('text'))}"
        for i in objects_of(note.get("listcontent"))
    )
    urls = (text_of(each.get("url")) for each in objects_of(note.get("annotations")))
    text, title = text_of(note.get("textcontent")), text_of(note.get("title"))
    body = "\n".join(filter(None, [text, *items, *(url for url in urls if url not in text)]))
    if note["istrashed"] or not (body or title):
        findings.skip(file.path, "The note is in the app's trash." if note["istrashed"] else "The file is empty.")
        return
    microseconds = text_of(note.get("createdtimestampusec") or note["usereditedtimestampusec"])
    document = note_document(
        file.path,
        body,
        {name: True for name in ("pinned", "archived") if note.get(f"is{name}")},
        title=title or shortened(body.partition("\n")[0].removeprefix("- [ ] ").removeprefix("- [x] "), 80),
        date=microseconds[:-6],
        tags=[label.get("name") for label in objects_of(note.get("labels"))],
    )
    findings.pages.append(Page(document, file.draft()))


READER = Reader(extensions=JSON, recognises=_recognises, read=_read, holds_many=True)
