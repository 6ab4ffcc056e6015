"""Org, as Emacs, org-roam and Logseq write it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from keepwell.formats.converters.writing import comment, fenced, joined, link
from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.sources import File, Reader

_KEYWORD = re.compile(r"#\+(\w+):(.*)")
_BLOCK = re.compile(r"#\+begin_(\w+) *(.*)", re.IGNORECASE)
_PROPERTY = re.compile(r":([\w-]+): *(.*)")
_HEADING = re.compile(r"(\*+) (.*)")
_HEADING_TAGS = re.compile(r"(?<=\s):([\w@#%:]+):$")
_INLINE = re.compile(
    r"\[\[(?P<target>[^\[\]\n]{1,500})\](?:\[(?P<label>[^\[\]\n]{0,500})\])?\]"
    r"|(?<![^\s(])(?P<mark>[=~+*])(?P<marked>[^\s=~+*](?:[^\n]{0,200}?\S)??)(?P=mark)(?![^\s.,;:)])"
    r"|[<\[](?P<day>\d{4}-\d\d-\d\d)(?P<time>[^<>\[\]\n]{0,30})[>\]](?!\()"
)
_MARKS = {"=": "`", "~": "`", "+": "~~", "*": "**"}
_STEERING = re.compile(r"options|startup|setupfile|todo|seq_todo|(?:latex|html|attr)\w*|name|results|tblfm|property")


def _inline(text: str) -> str:
    def convert(found: re.Match[str]) -> str:
        if found["day"]:
            return found["day"] + "".join(re.findall(r" \d\d?:.*", found["time"]))
        if found["mark"]:
            return f"{_MARKS[found['mark']]}{found['marked']}{_MARKS[found['mark']]}"
        target, label = found["target"], found["label"] or ""
        if target.startswith("id:") or not re.match(r"\w+:|\.{0,2}/", target):
            return f"[[{target.removeprefix('id:')}{label and '|'}{label}]]"
        return link(label, target.removeprefix("file:").partition("::")[0])

    return _INLINE.sub(convert, text)


def _lines(lines: Iterator[str], fields: dict[str, str], below_title: int) -> Iterator[str]:
    """Yield the Markdown, and put what the file says of itself, up to its first section, in `fields`."""
    headings = 0
    for line in lines:
        bare = line.strip()
        if block := _BLOCK.fullmatch(bare):
            end = f"#+end_{block[1]}".lower()
            inner = list(takewhile(lambda each, end=end: each.strip().lower() != end, lines))  # type: ignore[misc]
            if block[1].lower() in ("src", "example", "export"):
                yield from fenced(inner, block[2])
            else:
                yield from (
                    comment(inner)
                    if block[1].lower() == "comment"
                    else (f"> {_inline(each.strip())}" for each in inner)
                )
        elif heading := _HEADING.fullmatch(line):
            headings += 1
            if tags := _HEADING_TAGS.search(heading[2]):
                fields["tags"] = f"{fields.get('tags', '')},{tags[1].replace(':', ',')}"
            title = _inline(_HEADING_TAGS.sub("", heading[2]).strip())
            yield from ("", f"{'#' * min(6, len(heading[1]) + below_title)} {title}", "")
        elif bare.upper() in (":PROPERTIES:", ":END:"):
            yield ""
        elif found := _KEYWORD.fullmatch(bare) or _PROPERTY.fullmatch(bare):
            name, value = found[1].lower(), _inline(found[2].strip())
            if name in ("filetags", "roam_tags", "tags"):
                tags_written = value if "," in value else re.sub(r"[:\s]+", ",", value)
                fields["tags"] = f"{fields.get('tags', '')},{tags_written}"
            elif headings + below_title <= 1 and name not in fields:
                fields[name] = value
            elif not _STEERING.fullmatch(name):
                yield f"- {name}: {value}"
        elif bare == "#" or bare.startswith("# "):
            yield from comment([bare[1:]])
        elif re.fullmatch(r"\|[-+]+\|?", bare):
            yield bare.replace("+", "|")
        else:
            yield re.sub(r"(?<=\S) :: ", ": ", _inline(line), count=1)


def _read(file: File, findings: Findings) -> None:
    said: dict[str, str] = {}
    has_title = bool(re.search(r"^#\+title:", file.text, re.IGNORECASE | re.MULTILINE))
    body = joined(list(_lines(iter(file.text.replace("\xa0", " ").split("\n")), said, has_title)))
    said = {name: value for name, value in said.items() if value and not _STEERING.fullmatch(name)}
    fields = {name: [value] for name, value in said.items()}
    if aliases := said.get("roam_aliases"):
        fields["aliases"] = [each.strip('"') for each in re.findall(r'"[^"]+"|\S+', aliases)]
    findings.pages.append(Page(replace(note_document(file.path, body, said), fields=fields), file.draft()))


READER = Reader(extensions=("org",), read=_read)
