"""The part of an entry to show where there is room for little."""

import re

from keepwell.domain.entries import Content
from keepwell.domain.text import shortened

GIST_LENGTH = 280
_READ = 4_000

_DECISION = re.compile(r"^[#*_ ]*decisi[oó]n(?: outcome)?[*_ ]*(?::[*_]*|\r?$)", re.IGNORECASE | re.MULTILINE)
_IMAGE = re.compile(r"!\[[^\[\]]*\]\([^()]*\)")
_HEADING = re.compile(r"^ {0,3}#{1,6} .*", re.MULTILINE)


def gist(content: Content) -> str:
    """What was decided, if the text has a section for that; else its opening. Empty if the label says it all."""
    decision = _DECISION.search(content.text)
    sections = _HEADING.split(_IMAGE.sub("", content.text[decision.end() if decision else 0 :][:_READ]))
    text = shortened(next(filter(str.strip, sections), "") if decision else " ".join(sections), GIST_LENGTH)
    return "" if text == content.label else text
