"""Unpacking zips, within limits."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.transfer.provenance import short_digest
from keepwell.domain.transfer.records import FilePlace, SourceFile
from keepwell.formats.drafts import Container, Findings, Member
from keepwell.formats.limits import MAX_ZIP_MEMBERS, MB, Allowance
from keepwell.formats.paths import relative_path
from keepwell.formats.sources import File, Reader

# zipfile has no one error for a damaged archive.
_DAMAGED = (BadZipFile, zlib.error, EOFError, ValueError, OSError, RuntimeError, OverflowError)
_UTF8_NAME = 0x800
_DIRECTORY_ENTRY = b"PK\x01\x02"
# Notion packs a large export as a zip of numbered parts, and Bear packs single notes as TextPacks.
_PART = re.compile(r"-Part-\d+\.zip$|\.textpack$", re.IGNORECASE)


class Unpacker:
    """Unpacks zips. All the zips of one unpacker share one limit on their unpacked size."""

    def __init__(self, limit: int = 0) -> None:
        self._allowance = Allowance(limit)

    def open(self, file: SourceFile) -> ZipFile:
        # Counting the marks of directory entries spares parsing a directory of millions.
        with file.opened() as stream:
            if sum(chunk.count(_DIRECTORY_ENTRY) for chunk in iter(partial(stream.read, MB), b"")) > MAX_ZIP_MEMBERS:
                raise too_many_members()
        try:
            return ZipFile(io.BytesIO(file.content) if isinstance(file.content, bytes) else file.content)
        except _DAMAGED as error:
            raise InvalidError("The file is not a zip, or is damaged.") from error

    def reserve(self, members: list[ZipInfo]) -> None:
        self._allowance.take(sum(member.file_size for member in members))

    def read(self, archive: ZipFile, member: ZipInfo) -> bytes:
        with self.reading(archive, member) as stream:
            return stream.read(member.file_size + 1)

    @contextmanager
    def reading(self, archive: ZipFile, member: ZipInfo) -> Iterator[IO[bytes]]:
        # With other methods, zipfile unpacks a whole block at once, however large it turns out.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InvalidError("It is compressed by an unusual method. Make the zip with Deflate.")
        try:
            with archive.open(member) as stream:
                yield stream
        except _DAMAGED as error:
            raise InvalidError("It cannot be unpacked: the zip is damaged or has a password.") from error


def too_many_members() -> TooLargeError:
    return TooLargeError("The zip holds more than the limit of {limit:,} files.", limit=MAX_ZIP_MEMBERS)


def inside(file: File, findings: Findings) -> FilePlace | None:
    """Return the place of what a container holds, or None if it is nested too deep to be unpacked."""
    found = file.found
    if found.depth > bool(_PART.search(file.path)):
        findings.skip(file.path, "A zip inside a zip. Import it by itself.")
        return None
    home = short_digest(f"zip:{on_disk}") if (on_disk := found.location or found.home) else None
    return FilePlace(home=home, repo=found.repo, depth=found.depth + 1, within="" if not found.depth else None)


def _name(member: ZipInfo) -> str:
    """Return a member's name. The `zip` command and macOS write names in UTF-8 without the flag that says so."""
    with suppress(UnicodeError):
        return member.filename if member.flag_bits & _UTF8_NAME else member.filename.encode("cp437").decode()
    return member.filename


def _read(file: File, findings: Findings) -> None:
    if (found := inside(file, findings)) is None:
        return
    unpacker = Unpacker()
    opened = unpacker.open(file.source)
    members = [
        Member(relative_path(_name(info)), info.file_size, partial(unpacker.read, opened, info), found)
        for info in opened.infolist()
        if info.filename[-1:] != "/"
    ]
    if not members:
        findings.skip(file.path, "The zip is empty.")
    findings.containers.append(Container(file.source, members))


READER = Reader(extensions=("zip", "bear2bk", "textpack"), read=_read, holds_many=True)
