"""A Logseq graph: outlines in `pages/` and `journals/`, each of which may open with `name:: value` lines."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup.markdown import parse_document, without_links
from keepwell.formats.sources import File, Reader

_PROPERTY = re.compile(r"(?:[-*] |  )?([^\s:]{1,60}):: ?(.*)\n?")
_FOLDER = re.compile(r"(?:^|/)(?:pages|journals)/[^/]*$")
# These properties of a block only steer the app.
_STEERING = re.compile(r"^[ \t]*(?:collapsed|id|heading|logseq\.[\w.-]+):: \S+ *(?:\n|\Z)", re.MULTILINE)


def _recognises(file: File) -> bool:
    opening = file.text[:200].lstrip()
    is_outline = opening.startswith("-") and not opening.startswith("--")
    return bool(_PROPERTY.match(opening) or (is_outline and (_FOLDER.search(file.path) or "___" in file.path)))


def _read(file: File, findings: Findings) -> None:
    text, start, said = file.text.lstrip(), 0, dict[str, str]()
    while found := _PROPERTY.match(text, start):
        said[found[1]], start = found[2].strip(), found.end()
    fields = {name.lower(): [value] for name, value in said.items() if value}
    if "alias" in fields:
        fields["alias"] = [name.strip() for name in without_links(fields["alias"][0]).split(",")]
    # A page's name is its file's, in which three underscores stand for the slash of a namespace.
    name = PurePosixPath(file.path).stem
    if (title := unquote(name.replace("___", "/"))) != name:
        fields.setdefault("title", [title])
    # Blank lines take the place of the properties, so that line numbers hold.
    document = parse_document(file.path, "\n" * text.count("\n", 0, start) + _STEERING.sub("", text[start:]))
    metadata = {name: without_links(value) for name, value in said.items() if value}
    document = replace(document, fields=fields, metadata=metadata)
    findings.pages.append(Page(document, file.draft()))


READER = Reader(extensions=("md",), recognises=_recognises, read=_read)
