"""The repository's docs/ folder as pages. A wheel carries its own copy."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from keepwell.domain.text import heading
from keepwell.web.languages import CODES

_PARSER = MarkdownIt("js-default")


@cache
def files() -> dict[str, Path]:
    """By their path in the folder. Nothing else is ever served."""
    packaged = Path(__file__).with_name("docs")
    folder = packaged if packaged.is_dir() else Path(__file__).parents[3] / "docs"
    return {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*.*"))}


def _page_name(source: str) -> str:
    return re.sub(r"(^|/)index$", r"\1", source.removesuffix(".md"))


@dataclass(frozen=True)
class ManualPage:
    source: str
    text: str

    @property
    def address(self) -> str:
        return f"/docs/{_page_name(self.source)}"

    @property
    def language(self) -> str:
        return folder if (folder := self.source.partition("/")[0]) in CODES else "en"

    @cached_property
    def title(self) -> str:
        return heading(self.text) or self.source

    @cached_property
    def html(self) -> Markup:
        tokens = _PARSER.parse(self.text)
        for at, token in enumerate(tokens):
            if token.type == "heading_open":  # the ids that GitHub gives, so that one link works in both places
                token.attrSet("id", re.sub(r"[^\w -]", "", tokens[at + 1].content.lower()).replace(" ", "-"))
            token.attrs.pop("style", None)  # a table's alignment, which the CSP would refuse
            for child in token.children or ():
                self._resolve(child)
        _label_cells(tokens)
        html = _PARSER.renderer.render(tokens, _PARSER.options, {})
        return Markup(re.sub(r"<(pre|table)>", r'<\1 tabindex="0">', html))

    def _resolve(self, token: Token) -> None:
        """A link to another page leads to that page, and one to the rest of the repository is no link."""
        link = urlsplit(str(token.attrs.get("href", "")))
        if link.scheme or not link.path or link.path.startswith("/"):
            return
        target = posixpath.normpath(posixpath.join(posixpath.dirname(self.source), link.path))
        if target in files():
            token.attrSet("href", f"/docs/{_page_name(target)}" + (f"#{link.fragment}" if link.fragment else ""))
        else:
            del token.attrs["href"]


def _label_cells(tokens: Sequence[Token]) -> None:
    """Give each cell the name of its column, which a phone shows above it, since it has no room for columns."""
    names: list[str] = []
    column = 0
    for token, following in pairwise(tokens):
        if token.type == "table_open":
            names = []
        elif token.type == "th_open":
            names.append(following.content)
        elif token.type == "tr_open":
            column = 0
        elif token.type == "td_open":
            token.attrSet("data-column", names[column])
            column += 1


@cache
def pages() -> dict[str, ManualPage]:
    """By the end of their address, each folder's front page first."""
    found = {
        _page_name(name): ManualPage(name, file.read_text("utf-8"))
        for name, file in files().items()
        if file.suffix == ".md"
    }
    return dict(sorted(found.items()))
