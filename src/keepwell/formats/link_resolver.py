"""Finding the file that a link means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from itertools import takewhile
from urllib.parse import unquote

from keepwell.formats.drafts import Draft
from keepwell.formats.markup.markdown import Document
from keepwell.formats.markup.statements import Mention

_EXTENSION = re.compile(r"\.(?:md|markdown|mdx|html)$")


class Catalog:
    def __init__(self) -> None:
        self._paths: dict[str, Draft] = {}
        self._names: dict[str, list[Draft]] = defaultdict(list)
        self._other_names: dict[str, list[Draft]] = defaultdict(list)
        self._numbers: dict[tuple[str, int], list[Draft]] = defaultdict(list)

    def add(self, document: Document, draft: Draft, number: int | None) -> None:
        path = _key(document.path)
        self._paths[path] = draft
        steps = path.split("/")
        for index in range(len(steps)):
            self._names["/".join(steps[index:])].append(draft)
        aliases = [name for field in ("aliases", "alias", "permalink", "id") for name in document.fields.get(field, [])]
        for name in (draft.title, *aliases):
            self._other_names[_slug(name)].append(draft)
        if number is not None:
            self._numbers[set_folder(document), number].append(draft)

    def find(self, mention: Mention, source: Document, *, persistent: bool = False) -> Draft | None:
        """With `persistent`, follow a link that is broken or goes by way of a web site, by its file name or number."""
        href = unquote(re.split("[#?]", mention.href)[0]).rstrip("/")
        name = re.split(r"\\?[|#]", mention.name)[0].strip()
        beside = posixpath.normpath(posixpath.join(source.folder, href or name))
        if (href or name) and (draft := self._paths.get(_key(beside))):
            return draft
        wanted = name or href.lstrip("/")
        candidates = self._names.get(_key(wanted)) or (self._other_names.get(_slug(name)) if name else None)
        if not candidates and persistent:
            candidates = self._names.get(_key(posixpath.basename(wanted)))
        if candidates:
            return max(candidates, key=lambda draft: _nearness(draft.file, source.path))
        numbered = self._numbers.get((set_folder(source), mention.number), []) if mention.number is not None else []
        return numbered[0] if len(numbered) == 1 else None


def set_folder(document: Document) -> str:
    """The folder that holds a record's set."""
    return posixpath.dirname(document.folder) if document.is_cover_page else document.folder


def _nearness(path: str, source: str) -> tuple[int, int]:
    shared = takewhile(bool, map(str.__eq__, path.split("/"), source.split("/")))
    return sum(shared), -path.count("/")


def _key(path: str) -> str:
    return _EXTENSION.sub("", unicodedata.normalize("NFC", path).casefold())


def _slug(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", _key(name.removeprefix("memory://")))
