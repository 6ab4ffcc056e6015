"""The paths and globs that a decision record or a rule names. It belongs to the code there."""

import posixpath
import re
from collections.abc import Iterator

from keepwell.domain.transfer.provenance import MAX_COVERED
from keepwell.formats.markup.markdown import LINK, Document

_FIELDS = ("globs", "paths", "applyto", "affects")  # as Cursor, Claude Code, Copilot and some records name them
_BETWEEN_GLOBS = re.compile(r",\s*(?![^{}]*\})")
_CODE_SPAN = re.compile(r"`([^`\n]{3,200})`")
_NAME = r"[\w@*.\[\]{},$+-]+"
# A path in prose has a folder. In backticks, a file's name with its extension will do.
_WITH_FOLDER = re.compile(rf"(?<![\w/:.@-])(?:\./)?(?:{_NAME}/)+{_NAME}\.[a-z]\w{{0,5}}\b")
_IN_CODE = re.compile(rf"(?:\./|/)?((?:{_NAME}/)+(?:{_NAME})?|{_NAME}\.[a-z]{{1,5}})(?::[\w.-]+|#\w+)?")
_DOCUMENT = re.compile(r"\.(?:md|markdown|mdx|rst|adoc|png|jpe?g|svg|gif|pdf)$", re.IGNORECASE)


def covered_paths(document: Document, *, is_rule: bool) -> tuple[str, ...]:
    """A rule belongs to the globs in its front matter. A record also belongs to the paths in its text."""
    declared = [
        glob for name in _FIELDS for value in document.fields.get(name, ()) for glob in _BETWEEN_GLOBS.split(value)
    ]
    named = (path for path in (() if is_rule else _named(document)) if not _DOCUMENT.search(path))
    named = (
        path for path in named if "." in path or "/" in path.strip("./")
    )  # A top folder, such as src, is too wide.
    cleaned = (path.strip("\"' ").removeprefix("./").strip("/") for path in (*declared, *named))
    return tuple(dict.fromkeys(path for path in cleaned if 0 < len(path) <= 200 and ".." not in path))[:MAX_COVERED]


def _named(document: Document) -> Iterator[str]:
    for block in document.blocks:
        text, written = block.text[:5_000], "\n".join(document.lines[block.start : block.end])[:5_000]
        yield from (found[1] for span in _CODE_SPAN.findall(written) if (found := _IN_CODE.fullmatch(span)))
        for href in (link["href"] or "" for link in LINK.finditer(text)):
            if href.startswith(("../", "/")):
                yield posixpath.normpath(posixpath.join(document.folder, href.partition("#")[0]))
        words = LINK.sub(" ", block.prose[:5_000]).split()
        yield from (found[0] for word in words if len(word) <= 200 and (found := _WITH_FOLDER.search(word)))
