"""The part of an entry to show where there is room for little."""

import re
from collections.abc import Iterator

from keepwell.domain.entries import Content
from keepwell.domain.text import shortened

GIST_LENGTH = 280
_READ = 4_000

_DECISION = re.compile(r"^[#*_ ]*decisi[oó]n(?: outcome)?[*_ ]*(?::[*_]*|\r?$)", re.IGNORECASE | re.MULTILINE)
_IMAGE = re.compile(r"!\[[^\[\]]*\]\([^()]*\)")
_HEADING = re.compile(r"^ {0,3}#{1,6} .*", re.MULTILINE)
_SECTION_OR_CODE = re.compile(r"^(?:(```|~~~).*?(?:^\1|\Z)| {0,3}#{1,6}[ \t]+([^\r\n]+))", re.MULTILINE | re.DOTALL)
_CLOSING_HASHES = re.compile(r"(?<= )#+$")
HEADING_LENGTH = 120

_LOOKAHEAD = 2_000  # Markup that an excerpt cuts in two is recognised if it ends within so many characters.
# In each alternative, the last named group holds what is quoted, and the rest is markup. Code is quoted as it is.
_MARKUP = re.compile(
    r"""(?mx)
      ^[ \t]*(?P<fence>```++(?!.*`)|~~~++).*\n(?P<block>(?s:.*?))(?:^[ \t]*(?P=fence)[`~]*[ \t\r]*$|\Z)
    | (?<!`)(?P<ticks>`{1,3}+)(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)
    | (?<![\w*/\\])\*\*(?=[\w`\["'(¿¡])(?P<strong>(?:`[^`\n]*+`|[^*\n`]){1,500}+)(?<![\s/])\*\*(?![\w*/])
    | (?<![\w\])])!?\[(?P<link>[^][]{0,500}+)\]\((?:[^()\s]|\([^()\s]*+\)){0,2000}+(?:\ "[^"\n]{0,200}")?\)
    | ^\ {0,3}\#{1,6}\ ++(?P<heading>.*?):?\r?$
    | ^\ {0,3}(?:>(?:\ (?!\d)|$)|[-*+]\ |[-|:\ ]{3,}+$)
    """
)


def without_markup(text: str, start: int, end: int) -> str:
    """Return a stretch of Markdown as one line of plain text. Signs that may be part of a value are kept."""
    return " ".join("".join(_plain_pieces(text, 0, end + _LOOKAHEAD, range(start, end))).split())


def _plain_pieces(text: str, start: int, stop: int, shown: range) -> Iterator[str]:
    def piece(first: int, last: int) -> str:
        return text[max(first, shown.start) : min(last, shown.stop)]

    for found in _MARKUP.finditer(text, start, stop):
        yield piece(start, found.start())
        start = found.end()
        if (name := found.lastgroup) in ("block", "code"):
            yield piece(*found.span(name))
        elif name and start > shown.start:
            yield from _plain_pieces(text, *found.span(name), shown)
            yield ":" * (name == "heading" and start <= shown.stop)
    yield piece(start, stop)


def heading_at(content: Content, position: int) -> str | None:
    """Return the heading of the section that a position of the text lies in. The entry's title is not one."""
    found = None
    for match in _SECTION_OR_CODE.finditer(content.text):
        if match.start() > position:
            break
        found = match[2] or found
    found = found and _CLOSING_HASHES.sub("", found.strip()).rstrip(":").strip()
    return shortened(found, HEADING_LENGTH) if found and found != content.title else None


def gist(content: Content) -> str:
    """Return the text's section on what was decided, or else its opening. It is empty if the label says it all."""
    decision = _DECISION.search(content.text)
    sections = _HEADING.split(_IMAGE.sub("", content.text[decision.end() if decision else 0 :][:_READ]))
    text = shortened(next(filter(str.strip, sections), "") if decision else " ".join(sections), GIST_LENGTH)
    return "" if text == content.label else text
