"""Keepwell's own archive: a zip of `keepwell.json` and the attachments. docs/import.md describes it."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import TypeAdapter, ValidationError

from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, Files
from keepwell.formats.limits import MAX_FILE_BYTES, MAX_UNPACKED_BYTES, MB
from keepwell.formats.zips import Unpacker

MANIFEST = "keepwell.json"
VERSION = 1


@dataclass(frozen=True, slots=True)
class _Header:
    version: int


@dataclass(frozen=True, slots=True)
class _Manifest(_Header):
    scope: Archive


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for path, content in files:
            archive.writestr(path, content)
    return buffer.getvalue()


def write_archive(archive: Archive, files: Files) -> bytes:
    manifest = TypeAdapter(_Manifest).dump_json(_Manifest(VERSION, archive), exclude_defaults=True)
    return zipped([(MANIFEST, manifest), *files.items()])


def begins_as_archive(file: BinaryIO) -> bool:
    """Whether a zip's first member is the manifest, as in an export. Its directory, which may be vast, is not read."""
    name = MANIFEST.encode()
    header = file.read(30 + len(name))  # a member begins with 30 bytes, its name's length at 26, and then the name
    return header[26:28] == len(name).to_bytes(2, "little") and header[30:] == name


def read_archive(data: bytes, unpacked_limit: int = MAX_UNPACKED_BYTES) -> tuple[Archive, Files]:
    unpacker = Unpacker(unpacked_limit)
    opened = unpacker.open(data)
    unpacker.reserve(opened.infolist())
    files = {member.filename: unpacker.read(opened, member) for member in opened.infolist()}
    manifest = files.pop(MANIFEST, b"")
    try:
        if (version := TypeAdapter(_Header).validate_json(manifest).version) > VERSION:
            raise InvalidError(
                "The archive has format {version}, from a newer Keepwell. Upgrade this one.", version=version
            )
        archive = TypeAdapter(_Manifest).validate_json(manifest).scope
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InvalidError(error["msg"], ".".join(map(str, (MANIFEST, *error["loc"])))) from None
    for file in (file for entry in archive.entries for file in entry.attachments):
        if file.path not in files:
            raise InvalidError("The archive lacks the attachment {path}.", path=file.path)
    return archive, files


def needs_parts(data: bytes) -> bool:
    """Whether a server would not take so much at once. Raises TooLargeError if parts would not help."""
    unpacker = Unpacker(MAX_UNPACKED_BYTES)
    members = unpacker.open(data).infolist()
    manifests = [member for member in members if member.filename == MANIFEST]
    unpacker.reserve(manifests)
    if any(member.compress_size > MAX_FILE_BYTES for member in manifests):
        raise TooLargeError(
            "Without its attachments, it is larger than the limit of {limit:,} MB.", limit=MAX_FILE_BYTES // MB
        )
    return max(len(data), sum(member.file_size for member in members)) > MAX_FILE_BYTES


def in_parts(archive: Archive, files: Files) -> Iterator[bytes]:
    """Smaller archives that import as the whole does: first all but the attachments, then those, some at a time."""
    yield write_archive(replace(archive, entries=tuple(replace(each, attachments=()) for each in archive.entries)), {})
    for group in _groups(archive.entries, files):
        attached = {file.path: files[file.path] for entry in group for file in entry.attachments}
        yield write_archive(replace(archive, entries=tuple(group), links=(), curation={}), attached)


def _groups(entries: Iterable[ArchivedEntry], files: Files) -> list[list[ArchivedEntry]]:
    """Those that have attachments, with half of a file's limit left for their text."""
    groups: list[list[ArchivedEntry]] = []
    room = -1
    for entry in (each for each in entries if each.attachments):
        size = sum(len(files[file.path]) for file in entry.attachments)
        if size > room:
            groups.append([])
            room = MAX_FILE_BYTES // 2
        groups[-1].append(entry)
        room -= size
    return groups
