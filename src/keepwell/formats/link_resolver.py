"""Finding the file that a link means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from urllib.parse import unquote

from keepwell.domain.transfer.provenance import LooseLink

_EXTENSION = re.compile(r"\.(?:md|markdown|mdx|html|rst|adoc|asciidoc|org|txt)$")
_COVER_PAGES = {"readme", "index", "_index"}


class LinkIndex:
    """The ids of files, by every name that a link can use for them."""

    def __init__(self) -> None:
        self._path_of: dict[str, str] = {}
        self._paths: dict[str, list[str]] = defaultdict(list)
        self._names: dict[str, list[str]] = defaultdict(list)
        self._other_names: dict[str, list[str]] = defaultdict(list)
        self._numbers: dict[tuple[str | None, int], list[str]] = defaultdict(list)

    def add(self, path: str, target: str, number: int | None = None, names: Iterable[str] = ()) -> None:
        self._path_of[target] = path
        self._paths[_key(path)].append(target)
        steps = _key(path).split("/")
        for index in range(len(steps)):
            self._names["/".join(steps[index:])].append(target)
        for name in dict.fromkeys(map(_slug, names)):
            self._other_names[name].append(target)
        if number is not None:
            self._numbers[set_folder(path), number].append(target)
            self._numbers[None, number].append(target)

    def find(self, link: LooseLink, source: str, *, persistent: bool = False) -> str | None:
        """Return what a link in the file at `source` means. Of several files with its name, that is the nearest."""
        found = self.candidates(link, source, persistent=persistent)
        return max(found, key=lambda target: _nearness(self._path_of[target], source), default=None)

    def candidates(self, link: LooseLink, source: str, *, persistent: bool = False) -> list[str]:
        """Return the files that a link could mean.

        With `persistent`, a link that is broken or leads through a web site is followed by its file name.
        """
        href = unquote(re.split("[#?]", link.href)[0]).rstrip("/")
        name = re.split(r"\\?[|#]", link.name)[0].strip()
        beside = _key(posixpath.normpath(posixpath.join(posixpath.dirname(source), href or name)))
        if (href or name) and (found := self._paths.get(beside)):
            return found
        wanted = name or href.lstrip("/")
        found = self._names.get(_key(wanted)) or (self._other_names.get(_slug(name)) if name else None)
        if not found and href:  # The two files may have been imported from different folders.
            found = self._names.get(re.sub(r"^(?:\.\./)+", "", beside))
        if not found and persistent:
            found = self._names.get(_key(posixpath.basename(wanted)))
        if found or link.number is None:
            return found or []
        numbered = self._numbers.get((set_folder(source) if "/" in source else None, link.number), [])
        return numbered if len(numbered) == 1 else []


def is_cover_page(path: str) -> bool:
    return posixpath.basename(path).lower().partition(".")[0] in _COVER_PAGES


def set_folder(path: str) -> str:
    """Return the folder that holds a record's set. Some sets give each record a folder, with its text in a README."""
    folder = posixpath.dirname(path)
    return posixpath.dirname(folder) if is_cover_page(path) else folder


def _nearness(path: str, source: str) -> tuple[int, int]:
    shared = takewhile(bool, map(str.__eq__, path.split("/"), source.split("/")))
    return sum(shared), -path.count("/")


@lru_cache(maxsize=16_384)
def _key(path: str) -> str:
    return _EXTENSION.sub("", unicodedata.normalize("NFC", path).casefold())


def _slug(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", _key(name.removeprefix("memory://")))
