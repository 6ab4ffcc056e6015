"""AsciiDoc, as Asciidoctor and Antora read it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from keepwell.formats.converters.writing import comment, fenced, joined, link, table
from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.sources import File, Reader

_ATTRIBUTE = re.compile(r":(!?[\w-]+!?):(?: +(.*))?")
_HEADING = re.compile(r"([=#]{1,6}) +(\S.*)")
_REVISION = re.compile(r"v?\d[\w.-]*, *([^:]*\d{4}[^:]*)(?::.*)?")
_VERBATIM = re.compile(r"-{4,}|\.{4,}|\+{4,}|/{4,}|\|={3,}|```.*")
_WRAPPER = re.compile(r"={4,}|\*{4,}|_{4,}|--|\+|<<<|toc::\[.*\]")
_OPTIONS = re.compile(r"\[.*\]")
_ITEM = re.compile(r" *(\*{1,5}|-|\.{1,5}) +(.*)")
_TERM = re.compile(r"(\S.{0,80}?)(?<!:):{2,4}(?: +(.*))?")
_INLINE = re.compile(
    r"`[^`\n]+`"
    r"|(?:(?:link|xref):{1,2}|(?=https?://))(?P<target>[^\s\[\]]{1,500})\[(?P<label>[^\]\n]{0,500})\]"
    r"|<<(?P<anchor>[^<>,\n]{1,300})(?:, ?(?P<text>[^<>\n]{0,300}))?>>"
    r"|\[\.?line-through\]#{1,2}(?P<struck>[^#\n]{1,300})#{1,2}"
    r"|(?<![\w*])\*(?P<bold>[^\s*](?:[^*\n]{0,300}[^\s*])?)\*(?![\w*])"
    r"|\{(?P<attribute>[\w-]+)\}"
)
_LONGEST_ATTRIBUTE = 200  # A longer value is not substituted, so that a small file cannot grow into a vast text.
# These attributes only steer the processor.
_STEERING = re.compile(
    r"!.*|.*!|toc.*|sect.*|icons.*|source-.*|doctype|experimental|imagesdir|numbered|nofooter|stem|id(?:prefix|separator)"
    r"|.*-caption|hardbreaks.*|xrefstyle|leveloffset|stylesheet|linkcss|data-uri|showtitle|navtitle"
)
_FIELD_NAMES = {"revdate": "date", "keywords": "tags", "doctitle": "title"}


class _Converter:
    def __init__(self) -> None:
        self.attributes: dict[str, str] = {}

    def lines(self, lines: Iterator[str]) -> Iterator[str]:
        options, in_header = "", False
        for line in lines:
            if attribute := _ATTRIBUTE.fullmatch(line):
                self.attributes[attribute[1]] = attribute[2] or ""
            elif _VERBATIM.fullmatch(line):
                yield from self._verbatim(
                    line, list(takewhile(("```" if line[0] == "`" else line).__ne__, lines)), options
                )
            elif line.startswith("//"):
                yield from comment([line[2:]])
            elif _OPTIONS.fullmatch(line) and not _INLINE.search(line):
                options = line
                yield from ["", f"{line[1:-1].capitalize()}:"] if line[1:-1].isalpha() and line.isupper() else []
                continue
            elif in_header and (revision := _REVISION.fullmatch(line)):
                self.attributes.setdefault("revdate", revision[1])
                yield line
            else:
                in_header = bool(line) and (in_header or line.startswith("= "))
                yield from self._prose(line)
            options = options if re.match(r"\.[^\s.]", line) else ""

    def _prose(self, line: str) -> list[str]:
        if _WRAPPER.fullmatch(line):
            return [""]
        if heading := _HEADING.fullmatch(line):
            return ["", f"{'#' * len(heading[1])} {self.inline(heading[2])}", ""]
        if item := _ITEM.fullmatch(line):
            marker = "1." if item[1][0] == "." else "-"
            return [f"{'   ' * (len(item[1]) - 1)}{marker} {self.inline(item[2])}"]
        if re.match(r"\.[^\s.]", line):
            return ["", f"**{self.inline(line[1:])}**", ""]
        if term := _TERM.fullmatch(line):
            return [f"- {self.inline(term[1])}: {self.inline(term[2] or '')}"]
        return [self.inline(line.removesuffix(" +"))]

    def _verbatim(self, delimiter: str, lines: list[str], options: str) -> list[str]:
        if delimiter[0] == "/":
            return comment(lines)
        if delimiter[0] != "|":
            language = re.match(r"\[(?:source)?, *([\w+-]+)", options)
            return fenced(lines, language[1] if language else delimiter.strip("`-.+"))
        # A cell may have a specifier, such as `h` or `2+`, before its bar.
        text = re.sub(r"(?:^|(?<=\s))[\d.+*<>^]{0,6}[adehlms]?\|", "|", "\n".join(lines), flags=re.MULTILINE)
        before, *cells = re.split(r"(?<!\\)\|", text)
        width = _width(options, text)
        rows = [list(map(self.inline, cells[start : start + width])) for start in range(0, len(cells), width)]
        return [before, *table(rows)]

    def inline(self, text: str) -> str:
        def convert(found: re.Match[str]) -> str:
            if target := found["target"]:
                # Antora names a page as `component:module:page.adoc`.
                return link(found["label"].removesuffix("^"), target if "//" in target else target.rpartition(":")[2])
            if anchor := found["anchor"]:
                is_document = "#" in anchor or anchor.endswith(".adoc")
                return link(found["text"] or "", anchor.removesuffix("#")) if is_document else found["text"] or anchor
            if found["struck"] or found["bold"]:
                return f"~~{found['struck']}~~" if found["struck"] else f"**{found['bold']}**"
            value = self.attributes.get(found["attribute"] or "")
            return value if value and len(value) <= _LONGEST_ATTRIBUTE else found[0]

        return _INLINE.sub(convert, text)


def _width(options: str, text: str) -> int:
    """Return a table's number of columns, which its options give, or else its first line."""
    if found := re.search(r'cols=(?:"([^"]*)"|([^,\]]*))', options):
        specifiers = re.split("[,;]", found[1] or found[2] or "")
        repeats = (
            re.match(r" *(\d{1,2})(?:\*|$)" if len(specifiers) == 1 else r" *(\d{1,2})\*", each) for each in specifiers
        )
        return max(1, sum(int(each[1]) if each else 1 for each in repeats))
    first_line, first_row = text.strip().partition("\n")[0], text.strip().partition("\n\n")[0]
    return max(1, first_line.count("|") if first_line.count("|") > 1 else first_row.count("|"))


def _read(file: File, findings: Findings) -> None:
    converter = _Converter()
    body = joined(list(converter.lines(line.rstrip() for line in file.text.replace("\xa0", " ").split("\n"))))
    said = {name.removeprefix("page-"): value for name, value in converter.attributes.items() if value}
    said = {_FIELD_NAMES.get(name, name): value for name, value in said.items() if not _STEERING.fullmatch(name)}
    fields = {name.lower(): [converter.inline(value)] for name, value in said.items()}
    findings.pages.append(Page(replace(note_document(file.path, body, said), fields=fields), file.draft()))


READER = Reader(extensions=("adoc", "asciidoc"), read=_read)
