"""Users' Markdown as HTML. Markup in it stays text, and a sanitizer stands behind the parser."""

import re
from collections.abc import Sequence

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

_CLEANER = nh3.Cleaner(
    tags={"a", "p", "br", "hr", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"}
    | {"h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},  # they scroll
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)
_CITATION = re.compile(r"\[(\d{1,2}(?:, ?\d{1,2})*)\](?!\()")


def _new_parser() -> MarkdownIt:
    # An image would tell its host who is reading, so it is shown as its link.
    return MarkdownIt("js-default", {"breaks": True, "maxNesting": 20}).disable("image")


def _citation(state: StateInline, silent: bool) -> bool:
    """Parse `[1]` or `[1, 2]` into links. As a rule of the parser it never sees code, and it leaves links alone."""
    cited = _CITATION.match(state.src, state.pos, state.posMax)
    if silent or state.linkLevel or not cited:
        return False
    addresses = state.env["addresses"]
    for number in map(int, cited[1].split(",")):
        if 1 <= number <= len(addresses):
            state.push("link_open", "a", 1).attrSet("href", addresses[number - 1])
            state.push("text", "", 0).content = f"[{number}]"
            state.push("link_close", "a", -1)
            state.env["cites"] = True
        else:
            state.pending += f"[{number}]"
    state.pos = cited.end()
    return True


_PARSER = _new_parser()
_CITING_PARSER = _new_parser().disable("reference")  # a model's `[1]: …` is a list of sources, and defines no link
_CITING_PARSER.inline.ruler.before("link", "citation", _citation)


def _page_part(html: str) -> Markup:
    """Clean the HTML, and lower its first-level headings, since the page has the only one."""
    return Markup(_CLEANER.clean(html.replace("<h1>", "<h2>").replace("</h1>", "</h2>")))


def render(text: str) -> Markup:
    return _page_part(_PARSER.render(text))


def render_line(text: str) -> Markup:
    return Markup(_CLEANER.clean(_PARSER.renderInline(text)))


def with_citations(text: str, addresses: Sequence[str]) -> Markup:
    """Render the text with `[1]` as a link to the first address. A number that has no address stays text."""
    return _page_part(_CITING_PARSER.render(text, {"addresses": addresses}))


def cites(text: str, sources: int) -> bool:
    """Return whether any citation names one of that many sources."""
    found = {"addresses": [""] * sources, "cites": False}
    _CITING_PARSER.parse(text, found)
    return bool(found["cites"])
