"""reStructuredText, with the roles and directives that Sphinx adds."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise, takewhile

from keepwell.formats.converters.writing import comment, fenced, joined, link, table
from keepwell.formats.drafts import Findings, Page
from keepwell.formats.limits import MAX_NESTING, too_deep
from keepwell.formats.markup.markdown import Document, note_document
from keepwell.formats.sources import File, Reader

ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1+")
_DIRECTIVE = re.compile(r"\.\. +([\w:+-]+?) ?::(?: +(.*))?")
_TARGET = re.compile(r"^\.\. +_`?([^`:\n]{1,200})`?:[ \t]*(?:\n[ \t]+)?(\S*)[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r":([^:`\s][^:`]{0,60}):(?: +(.*))?")
_ITEM = re.compile(r"([-*+•]|\d{1,9}[.)]|#\.) +(.*)")
_COLUMNS = re.compile(r"={2,}(?: +={2,})+")
_INLINE = re.compile(
    r"``(?P<code>.{1,500}?)``"
    r"|(?::(?P<role>[\w:+-]{1,40}):)?`(?P<label>[^`<]{0,500}?)\s?(?:<(?P<target>[^`<>]{1,500})>)?`(?P<links>__?)?"
    r"|(?<![\w`])(?P<word>[^\W_][\w.-]{0,60}?)_(?![\w`])",
    re.DOTALL,
)
_CODE = {"code", "code-block", "sourcecode", "literalinclude", "math", "raw", "mermaid", "graphviz", "uml"}
_LAYOUT = {"contents", "sectnum", "highlight", "default-role", "role", "index", "tabularcolumns"}


class _Converter:
    def __init__(self, text: str) -> None:
        targets = _TARGET.findall(text)
        self.addresses = {name.casefold(): address for name, address in targets if address}
        self.labels = [name for name, address in targets if not address]
        self.fields: dict[str, str] = {}
        self._styles: list[tuple[str, bool]] = []

    def blocks(self, lines: list[str], depth: int = 0) -> Iterator[str]:
        if depth > MAX_NESTING:
            raise too_deep()
        at = 0
        while at < len(lines):
            if not lines[at]:
                yield ""
                at += 1
            else:
                at, converted = self._block(lines, at, depth + 1)
                yield from converted

    def _block(self, lines: list[str], at: int, depth: int) -> tuple[int, list[str]]:
        """Return where the block that starts at a line ends, and its Markdown."""
        line, (second, third) = lines[at], [*lines[at + 1 : at + 3], "", ""][:2]
        if ADORNMENT.fullmatch(line) and second and ADORNMENT.fullmatch(third) and third[0] == line[0]:
            return at + 3, self._heading(second, (line[0], True))
        if line[0] != " " and ADORNMENT.fullmatch(second) and second != "::" and len(second) >= min(3, len(line)):
            return at + 2, self._heading(line, (second[0], False))
        if line.startswith("+-") or _COLUMNS.fullmatch(line):
            return self._table(lines, at)
        end = _end_of_indented(lines, at + 1)
        under = _dedented(lines[at + 1 : end])
        if line[0] == " ":
            return end, [f"> {each}" for each in joined([*self.blocks(_dedented(lines[at:end]), depth)]).split("\n")]
        if directive := _DIRECTIVE.fullmatch(line):
            return end, self._directive(directive[1].lower(), directive[2] or "", under, depth)
        if line == ".." or line.startswith(".. "):
            return end, self._explicit(line[3:], under)
        if found := _FIELD.fullmatch(line):
            return end, self._item("-", [f"{found[1]}: {found[2] or ''}".rstrip(), *under], depth)
        if found := _ITEM.fullmatch(line):
            marker = "1." if found[1] == "#." else found[1] if found[1][0].isdigit() else "-"
            return end, self._item(marker, [found[2], *under], depth)
        if second.startswith(" "):  # This is a term, and its definition.
            return end, ["", f"**{self.inline(line)}**", "", *self.blocks(under, depth), ""]
        return self._paragraph(lines, at)

    def _heading(self, title: str, style: tuple[str, bool]) -> list[str]:
        self._styles += [style] if style not in self._styles else []
        return ["", f"{'#' * min(6, self._styles.index(style) + 1)} {self.inline(title.strip())}", ""]

    def _item(self, marker: str, lines: list[str], depth: int) -> list[str]:
        first, *rest = joined([*self.blocks(lines, depth)]).split("\n")
        return [f"{marker} {first}", *(each and " " * (len(marker) + 1) + each for each in rest)]

    def _paragraph(self, lines: list[str], at: int) -> tuple[int, list[str]]:
        end = next((n for n in range(at + 1, len(lines)) if lines[n][:1] in ("", " ")), len(lines))
        text = re.sub(r"^(?=#|```|~~~)", r"\\", self.inline("\n".join(lines[at:end])), flags=re.MULTILINE)
        if not text.endswith("::"):
            return end, text.split("\n")
        lead, after = re.sub(r"\s::$|^::$|(?<=:):$", "", text), _end_of_indented(lines, end)
        return after, [*lead.split("\n"), *fenced(lines[end:after])]

    def _explicit(self, first: str, under: list[str]) -> list[str]:
        if first.startswith("_"):
            found = _TARGET.match("\n ".join([f".. {first}", *under[:1]]))
            return [f"[{found[1]}]: {found[2]}"] if found and found[2] else [] if found else comment([first, *under])
        if first.startswith(("[", "|")):  # These are a footnote and a substitution.
            return ["", self.inline(" ".join([first, *under])), ""]
        return comment([first, *under])

    def _directive(self, name: str, argument: str, under: list[str], depth: int) -> list[str]:
        option_lines = list(takewhile(_FIELD.fullmatch, under))
        options, body = dict(_FIELD.findall("\n".join(option_lines))), under[len(option_lines) :]
        if name in _CODE:
            return fenced(body or [argument], argument if body else "")
        if name in ("meta", "tags"):
            self.fields |= options or {name: argument}
            return []
        if name in _LAYOUT:
            return []
        if name == "list-table":
            rows = re.split(r"^\* +", "\n".join(body), flags=re.MULTILINE)[1:]
            cells = [re.split(r"^ {0,4}-(?: +|$)", row, flags=re.MULTILINE)[1:] for row in rows]
            return [self.inline(argument), *table([list(map(self.inline, row)) for row in cells])]
        if name == "toctree":
            return ["", *(f"- {self.inline(f':doc:`{each}`')}" for each in body if each), ""]
        lead = argument if name in ("admonition", "topic", "rubric") else f"{name.capitalize()}: {argument}"
        return ["", *self.blocks([lead.rstrip(), *option_lines, *body], depth), ""]

    def _table(self, lines: list[str], at: int) -> tuple[int, list[str]]:
        end = next((n for n in range(at, len(lines)) if not lines[n]), len(lines))
        rows: list[list[str]] = []
        if lines[at].startswith("+"):
            for above, line in pairwise(lines[at:end]):
                cells = line.strip("|").split("|")
                if line.startswith("+"):
                    continue
                if above.startswith("+") or len(cells) != len(rows[-1]):
                    rows.append(cells)
                else:
                    rows[-1] = list(map(" ".join, zip(rows[-1], cells, strict=True)))
        else:
            starts = [found.start() for found in re.finditer("=+", lines[at])]
            content = (line for line in lines[at:end] if line.strip("=- "))
            rows = [[line[start:stop] for start, stop in pairwise([*starts, None])] for line in content]
        return end, table([list(map(self.inline, row)) for row in rows]) or lines[at:end]

    def inline(self, text: str) -> str:
        def convert(found: re.Match[str]) -> str:
            if found["code"]:
                return f"`{found['code']}`" if "`" not in found["code"] else found[0]
            if word := found["word"]:
                return link(word, self.addresses[word.casefold()]) if word.casefold() in self.addresses else found[0]
            label, role = " ".join(found["label"].split()), (found["role"] or "").rpartition(":")[2]
            target = "".join((found["target"] or "").split("\n")) or label
            if role in ("doc", "download", "any"):
                return link(label, target)
            if role in ("ref", "numref"):
                return f"[[{target}|{label}]]" if found["target"] and label else f"[[{target}]]"
            if role in ("adr", "rfc", "pep"):
                return f"{role.upper()} {target}"
            if found["links"]:
                address = (found["target"] and target) or self.addresses.get(label.casefold())
                return link(label, address) if address else label
            return f"`{label}`" if role and not found["target"] else found[0]

        return _INLINE.sub(convert, text)


def _end_of_indented(lines: list[str], at: int) -> int:
    """Return the line after the last indented one of the run that starts here, which may hold blank lines."""
    end = at
    for number in range(at, len(lines)):
        if lines[number][:1] not in ("", " "):
            break
        end = number + 1 if lines[number] else end
    return end


def _dedented(lines: list[str]) -> list[str]:
    return textwrap.dedent("\n".join(lines)).split("\n") if lines else []


def document_of(path: str, text: str) -> Document:
    lines = [line.expandtabs().rstrip() for line in text.replace("\xa0", " ").split("\n")]
    converter = _Converter("\n".join(lines))
    body = joined(list(converter.blocks(lines)))
    tags = [converter.fields.pop(name, None) for name in ("tags", "keywords")]
    described = converter.fields.get("description")
    return note_document(path, body, converter.fields, id=converter.labels, tags=tags, description=described)


def _read(file: File, findings: Findings) -> None:
    findings.pages.append(Page(document_of(file.path, file.text), file.draft()))


READER = Reader(extensions=("rst",), read=_read)
