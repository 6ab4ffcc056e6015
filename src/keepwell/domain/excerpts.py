"""The part of an entry to show where there is room for little."""

import re

from keepwell.domain.entries import Content
from keepwell.domain.text import shortened

GIST_LENGTH = 280
_READ = 4_000

_DECISION = re.compile(r"^[#*_ ]*decisi[oó]n(?: outcome)?[*_ ]*(?::[*_]*|\r?$)", re.IGNORECASE | re.MULTILINE)
_IMAGE = re.compile(r"!\[[^\[\]]*\]\([^()]*\)")
_HEADING = re.compile(r"^ {0,3}#{1,6} .*", re.MULTILINE)
_SECTION_OR_CODE = re.compile(r"^(?:(```|~~~).*?(?:^\1|\Z)| {0,3}#{1,6}[ \t]+([^\r\n]+))", re.MULTILINE | re.DOTALL)
HEADING_LENGTH = 120


def heading_at(content: Content, position: int) -> str | None:
    """Return the heading of the section that a position of the text lies in. The entry's title is not one."""
    found = None
    for match in _SECTION_OR_CODE.finditer(content.text):
        if match.start() > position:
            break
        found = match[2] or found
    found = found and found.strip().rstrip("#:").strip()
    return shortened(found, HEADING_LENGTH) if found and found != content.title else None


def gist(content: Content) -> str:
    """Return the text's section on what was decided, or else its opening. It is empty if the label says it all."""
    decision = _DECISION.search(content.text)
    sections = _HEADING.split(_IMAGE.sub("", content.text[decision.end() if decision else 0 :][:_READ]))
    text = shortened(next(filter(str.strip, sections), "") if decision else " ".join(sections), GIST_LENGTH)
    return "" if text == content.label else text
