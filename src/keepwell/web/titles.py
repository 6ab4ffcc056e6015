"""Titles as plain text, for the many places where a page cannot show Markdown.

Only marks that plainly enclose something are dropped. A Markdown parser would also take those in `__init__.py` or
`src/**/gen/**`, and so change a name.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from keepwell.operations.retrieval.excerpts import Marked

_ENCLOSED = re.compile(
    r"(?<!`)(?P<ticks>`++)(?P<code>[^`]+)(?P=ticks)"
    r"|(?<![^\s(“\"'¿¡])(?P<stars>\*{1,3}|~~)(?P<stressed>[\w`\[“\"'¿¡][^*~]*)(?<![\s/])(?P=stars)(?![\w*/])"
    r"|(?<!\w)\[(?P<linked>[^][]+)\]\([^()\s]+\)"
)


def _kept(title: str, offset: int = 0) -> Iterator[int]:
    """Yield the position of each character that is not markup."""
    position = 0
    for found in _ENCLOSED.finditer(title):
        yield from range(offset + position, offset + found.start())
        if found["code"]:
            yield from range(offset + found.start("code"), offset + found.end("code"))
        else:
            inner = "stressed" if found["stressed"] else "linked"
            yield from _kept(found[inner], offset + found.start(inner))
        position = found.end()
    yield from range(offset + position, offset + len(title))


def plain(title: str) -> str:
    return plain_marked(Marked(title, [])).text if _ENCLOSED.search(title) else title


def plain_marked(title: Marked) -> Marked:
    kept = list(_kept(title.text))
    spans = [(bisect_left(kept, start), bisect_left(kept, end)) for start, end in title.spans]
    return Marked("".join(title.text[position] for position in kept), spans)
