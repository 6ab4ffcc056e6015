"""What a reader is, and the file that it is given. `readers.py` lists the readers."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from keepwell.domain.errors import KeepwellError
from keepwell.domain.transfer.provenance import FileFacts, short_digest
from keepwell.domain.transfer.records import FilePlace, SourceFile
from keepwell.formats.drafts import Draft, Findings, digest, make_origin
from keepwell.formats.limits import MAX_FILE_BYTES, MAX_MARKDOWN_BYTES
from keepwell.formats.paths import extension
from keepwell.formats.values import decode, load_json, one_line


class File:
    """A file of an import. `unread` holds the files found with it that no reader has taken yet, by their paths."""

    def __init__(self, source: SourceFile, unread: dict[str, "File"]) -> None:
        self.source, self.path, self.size, self._unread = source, source.path, source.size, unread
        self.found = source.found or (FilePlace(within="") if "/" in source.path else FilePlace(named=True))
        self.extension = extension(source.path)

    @cached_property
    def data(self) -> bytes:
        return self.source.data

    @cached_property
    def text(self) -> str:
        """Return the file's text, or raise an error if it is not UTF-8."""
        return decode(self.data)

    @cached_property
    def _parsed(self) -> tuple[Any, ValueError | KeepwellError | None]:
        text = self.text
        try:
            return load_json(text), None
        except (ValueError, KeepwellError) as error:
            return None, error

    @property
    def json(self) -> Any:
        """Return the file's JSON with its keys in lower case, or None if it is not JSON."""
        return self._parsed[0]

    @property
    def json_error(self) -> ValueError | KeepwellError | None:
        return self._parsed[1]

    def take_beside(self, name: str) -> "File | None":
        """Take a file by its path from this one's folder, so that no other reader gets it."""
        return self._unread.pop(posixpath.normpath(posixpath.join(posixpath.dirname(self.path), name)), None)

    def take_all(self, reader: "Reader") -> Iterator["File"]:
        """Yield this file, and take each other one that the reader recognises, for a format that spans many files."""
        yield self
        for other in list(self._unread.values()):
            try:
                recognised = reader.takes(other)
            except KeepwellError:  # The file is reported when its own turn comes.
                continue
            if recognised and other.path in self._unread:
                yield self._unread.pop(other.path)

    def draft(self, *elsewhere: object) -> Draft:
        """Begin the record of a file that holds one note. `elsewhere` is what other files say about that note."""
        content = self.text + "".join(map(ascii, elsewhere))
        return self._draft(make_origin("file", self.path), self.path, content, None)

    def draft_of_item(self, name: str, content: object, place: str | None = None) -> Draft:
        """Begin the record of one of the file's notes.

        The note is known again as a file would be: by its `name` within this file, and by its `content`.
        """
        path = f"{self.path}/{one_line(name)[:300].replace('/', '∕')}"
        return self._draft(make_origin("file", path), path, ascii(content), place)

    def _draft(self, origin: str, path: str, content: str, place: str | None) -> Draft:
        found, inner = self.found, path.removeprefix(self.path)
        facts = FileFacts(
            path=path,
            digest=digest(content.strip())[:32],
            repo=found.repo,
            repo_id=found.repo_id,
            commit=found.commit,
            home=found.home,
            location=found.location and (short_digest(found.location + inner) if inner else found.location),
            within=f"{self.path}/" if inner else found.within,
            former_paths=tuple(former + inner for former in found.former_paths),
        )
        return Draft(origin, self.path, place, found=found, facts=facts)


@dataclass(frozen=True, kw_only=True)
class Reader:
    """One format that can be imported."""

    extensions: tuple[str, ...]
    recognises: Callable[[File], bool] = lambda file: True
    """It tells whether a file with one of the extensions is in this format. The first reader that says so reads it."""
    read: Callable[[File, Findings], None]
    """It adds what the file holds to the findings. A `KeepwellError` from it is reported as the file's problem."""
    companions: str | None = None
    """This regular expression matches the paths of other files that `read` takes, whatever their extension."""
    holds_many: bool = False
    """The file is an app's export, which may be far larger than a document, and which git is not asked about."""

    @property
    def max_bytes(self) -> int:
        return MAX_FILE_BYTES if self.holds_many else MAX_MARKDOWN_BYTES

    def takes(self, file: File) -> bool:
        return file.extension in self.extensions and file.size <= self.max_bytes and self.recognises(file)
