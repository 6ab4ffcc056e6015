"""Plain text. A folder is full of such files, so one is imported only as a decision record, or if it is named."""

import posixpath
import re

from keepwell.formats.converters import restructured_text
from keepwell.formats.drafts import Findings, Page
from keepwell.formats.markup import vocabulary as words
from keepwell.formats.markup.markdown import note_document
from keepwell.formats.markup.vocabulary import compile_words
from keepwell.formats.paths import NUMBERED
from keepwell.formats.sources import File, Reader

_SECTION = compile_words(rf"(?:{words.STATUS}|{words.CONTEXT}|{words.DECISION}|{words.LINKS}|consequences)[:：]?")
_FOLDER = compile_words(words.DECISIONS_FOLDER)
_LONGEST_TITLE = 100


def _recognises(file: File) -> bool:
    return file.found.named or bool(NUMBERED.match(posixpath.basename(file.path)) or _FOLDER.search(file.path))


def _markdown(lines: list[str]) -> str:
    """Make headings of a short first line that stands alone or above fields, and of the usual sections' names."""
    first, second = [*lines, ""][:2]
    is_title = len(first) <= _LONGEST_TITLE and (not second or ": " in second) and not re.search(r"[.:;,。]$", first)
    marked = [f"\n## {line.rstrip(':：')}\n" if _SECTION.fullmatch(line) else line for line in lines]
    has_title = is_title and len(lines) > 1 and marked[0] == first and not first.startswith("#")
    return re.sub(r"\n{3,}", "\n\n", "\n".join([f"# {first}\n", *marked[1:]] if has_title else marked))


def _read(file: File, findings: Findings) -> None:
    lines = [line.rstrip() for line in file.text.strip().split("\n")]
    if any(map(restructured_text.ADORNMENT.fullmatch, lines[:3])):
        document = restructured_text.document_of(file.path, file.text)
    else:
        document = note_document(file.path, _markdown(lines), hashtags=True)
    findings.pages.append(Page(document, file.draft(), only_as_decision=not file.found.named))


READER = Reader(extensions=("txt",), recognises=_recognises, read=_read)
