"""Notion's "Markdown & CSV" export: a file for each page, named by its title and its id."""

import re
from dataclasses import replace

from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup import properties
from keepwell.formats.markup.markdown import parse_document, without_links
from keepwell.formats.sources import File, Reader

_NAME = re.compile(r"([^/]*) [0-9a-f]{32}\.md$")
# A relation is written as the other page's title, and then its path in brackets.
_RELATION = re.compile(r"(?<=[:,] )([^,:\n\[\]]{1,200}) \(([^\s()]+%20[0-9a-f]{32}\.md)\)")


def _read(file: File, findings: Findings) -> None:
    document = parse_document(file.path, _RELATION.sub(r"[\1](\2)", file.text))
    # The file's name is cut short, and has lost the characters that a name cannot hold.
    heading, named = document.opening_heading, _NAME.search(file.path)
    title = without_links(heading.text) if heading else named[1] if named else ""
    # The properties of a database's row are the lines of the first paragraph.
    opening = properties.under_title(document)[:1]
    rows = [each for each in properties.of(document) if each.block in opening]
    is_row = bool(opening) and not opening[0].listed and len(rows) == opening[0].text.count("\n") + 1
    said = {each.name: without_links(each.value) for each in rows if is_row}
    document = replace(document, fields={"title": [title]} | document.fields, metadata=said | document.metadata)
    findings.pages.append(Page(document, file.draft()))


READER = Reader(extensions=("md",), recognises=lambda file: bool(_NAME.search(file.path)), read=_read)
