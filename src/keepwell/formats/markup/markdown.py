"""A Markdown file as its front matter and the blocks of prose in it. Code is never prose."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from keepwell.formats.link_resolver import is_cover_page
from keepwell.formats.markup.comments import without_comments
from keepwell.formats.markup.front_matter import Fields, read_front_matter
from keepwell.formats.values import clean, one_line, texts_of

_STRUCTURE = MarkdownIt().enable("table").disable("inline")
# The time that a run of open brackets takes grows with the nesting allowed.
_INLINE = MarkdownIt(options_update={"maxNesting": 5}).enable("strikethrough")
_MARKUP = re.compile(r"[`*_~<&\\\[]")
_BLANK_LINES = re.compile(r"\A(?:[ \t]*\n)+")
# Past this, a paragraph is pasted data, on which the inline parser can take very long.
_LONGEST_PARSED = 20_000

LINK = re.compile(r"\[(?P<label>[^\[\]]*)\]\((?P<href>[^\s()]+)\)|\[\[(?P<wiki>[^\[\]\n]+)\]\]")


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, heading or table row without its emphasis, and with every link as `[label](href)`."""

    text: str
    prose: str
    """This is the text without its inline code."""
    start: int
    end: int
    heading: int = 0
    listed: bool = False


@dataclass(frozen=True, slots=True)
class Document:
    path: str
    fields: Fields
    lines: list[str]
    blocks: list[Block]
    lines_above: int | None = None
    """A document that was converted from another format has no line numbers of its own."""
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)
    has_hashtags: bool = True
    doubtful_comments: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).stem

    @property
    def is_cover_page(self) -> bool:
        return is_cover_page(self.path)

    @property
    def opening_heading(self) -> Block | None:
        return self.blocks[0] if self.blocks and self.blocks[0].heading == 1 else None

    def field(self, *names: str) -> str:
        return next((", ".join(self.fields[name]) for name in names if self.fields.get(name)), "")

    def place(self, block: Block | None) -> str:
        if self.lines_above is None:
            return f"'{one_line(block.text)[:40]}'" if block else "its properties"
        return f"line {self.lines_above + block.start + 1}" if block else "front matter"

    def body(self, without: Block | None = None) -> str:
        lines = self.lines[: without.start] + self.lines[without.end :] if without else self.lines
        return _BLANK_LINES.sub("", "\n".join(lines)).rstrip()


def parse_document(path: str, text: str) -> Document:
    # Text pasted from a web page has no-break spaces, after which `#` opens no heading.
    front = read_front_matter(text.replace("\xa0", " "))
    body, above, doubtful = front.rest, text.count("\n") - front.rest.count("\n"), list[int]()

    def uncommented(prose: str) -> str:
        prose, doubtful[:] = without_comments(prose)
        return prose

    return replace(
        parse_body(path, outside_code(body, uncommented) if "%%" in body else body),
        fields=front.fields,
        lines_above=above,
        metadata=front.metadata,
        doubtful_comments=tuple(f"line {above + line + 1}" for line in doubtful),
    )


def parse_body(path: str, body: str) -> Document:
    """Read Markdown that has no front matter."""
    definitions: dict[str, Any] = {}
    tokens = _STRUCTURE.parse(body, definitions)
    return Document(path, {}, body.split("\n"), list(_blocks(tokens, definitions)))


def note_document(
    path: str, body: str, metadata: dict[str, Any] | None = None, *, hashtags: bool = False, **fields: object
) -> Document:
    """Return the document of a note whose app gives its `title`, `date`, `tags` or `id` apart from its text."""
    said = {name: texts for name, value in fields.items() if (texts := texts_of(value))}
    document = parse_body(path, clean(body).replace("\xa0", " "))
    return replace(document, fields=said, metadata=metadata or {}, has_hashtags=hashtags)


def without_links(text: str) -> str:
    return LINK.sub(lambda link: link["label"] or (link["wiki"] or "").rpartition("|")[2], text)


def block_starts(text: str) -> tuple[list[int], list[int]]:
    """Return the offsets at which headings start, and those of other blocks that are not right under a heading."""
    offsets = [0, *(newline.end() for newline in re.finditer("\n", text))]
    headings: list[int] = []
    others: list[int] = []
    under_heading = False
    for token in _STRUCTURE.parse(text):
        if token.map and (token.level == 0 or token.type == "list_item_open") and not token.type.endswith("list_open"):
            is_heading = token.type == "heading_open"
            if not under_heading:
                (headings if is_heading else others).append(offsets[token.map[0]])
            under_heading = is_heading
    return headings, others


def outside_code(body: str, change: Callable[[str], str]) -> str:
    """Apply a change that is about `%` signs to everything but code blocks."""
    lines = body.split("\n")
    code = [token.map for token in _STRUCTURE.parse(body) if token.map and token.type in ("fence", "code_block")]
    # NUL cannot occur in decoded text, so it can stand in for the signs inside code.
    for start, end in code:
        lines[start:end] = [line.replace("%", "\0") for line in lines[start:end]]
    return change("\n".join(lines)).replace("\0", "%")


def _blocks(tokens: list[Token], definitions: dict[str, Any]) -> Iterator[Block]:
    rows: list[list[Block]] = []
    for index, token in enumerate(tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            yield from _table(rows)
            rows = []
        elif token.type == "inline":
            opener = tokens[index - 1]
            start, end = opener.map or token.map or (0, 0)
            heading = int(opener.tag[1]) if opener.type == "heading_open" else 0
            listed = tokens[index - 2].type == "list_item_open"
            block = Block(*_flatten(token.content, definitions), start, end, heading, listed)
            if rows:
                rows[-1].append(block)
            else:
                yield block


def _table(rows: list[list[Block]]) -> Iterator[Block]:
    """Read a table of facts as `name: value` lines, whether the names run down the side or along the top."""
    across = len(rows) == 2
    for cells in [*map(list, zip(*rows, strict=False)), *rows] if across else rows:
        joint = ": " if len(cells) == 2 else " | "
        if cells:
            text = joint.join(cell.text.rstrip(":") for cell in cells)
            yield Block(text, joint.join(cell.prose for cell in cells), cells[-1].start, cells[-1].end)


def _flatten(source: str, definitions: dict[str, Any]) -> tuple[str, str]:
    if len(source) > _LONGEST_PARSED or not _MARKUP.search(source):
        return source, source
    pieces: list[tuple[str, bool]] = []
    href, struck = "", False
    for token in _INLINE.parseInline(source, definitions)[0].children or []:
        if token.type in ("s_open", "s_close"):
            struck = token.type == "s_open"
        elif struck:
            continue
        elif token.type == "link_open":
            href = str(token.attrs["href"]).replace("(", "%28").replace(")", "%29") or "#"
            pieces.append(("[", False))
        elif token.type == "link_close":
            pieces.append((f"]({href})", False))
            href = ""
        elif token.type in ("softbreak", "hardbreak") or (token.type == "html_inline" and token.content[:3] == "<br"):
            pieces.append(("\n", False))
        elif token.type in ("text", "code_inline"):
            content = token.content.replace("[", "(").replace("]", ")") if href else token.content
            pieces.append((content, token.type == "code_inline"))
    return "".join(text for text, _ in pieces), "".join(" " if code else text for text, code in pieces)
