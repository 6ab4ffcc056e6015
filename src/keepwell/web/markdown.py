"""Users' Markdown as HTML. Markup in it stays text, and a sanitizer stands behind the parser."""

import re
from collections.abc import Sequence

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup

# An image would tell its host who is reading, so it is shown as its link.
_PARSER = MarkdownIt("js-default", {"breaks": True, "maxNesting": 20}).disable("image")
_CLEANER = nh3.Cleaner(
    tags={"a", "p", "br", "hr", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"}
    | {"h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},  # they scroll
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)
_CITATION = re.compile(r"\[(\d{1,2}(?:, ?\d{1,2})*)\](?!\()")


def render(text: str) -> Markup:
    """The page has the only first-level heading."""
    html = _PARSER.render(text).replace("<h1>", "<h2>").replace("</h1>", "</h2>")
    return Markup(_CLEANER.clean(html))


def render_line(text: str) -> Markup:
    return Markup(_CLEANER.clean(_PARSER.renderInline(text)))


def with_citations(text: str, addresses: Sequence[str]) -> Markup:
    """`[1]` becomes a link to the first address. A number that has none stays text."""

    def linked(number: int) -> str:
        return rf"[\[{number}\]]({addresses[number - 1]})" if 1 <= number <= len(addresses) else rf"\[{number}\]"

    return render(_CITATION.sub(lambda cited: "".join(linked(int(each)) for each in cited[1].split(",")), text))


def cites(text: str, sources: int) -> bool:
    """Whether any citation names one of that many sources."""
    return any(1 <= int(each) <= sources for cited in _CITATION.findall(text) for each in cited.split(","))
