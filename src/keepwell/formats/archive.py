"""Keepwell's own archive: a zip of `keepwell.json` and the attachments. docs/import.md describes it."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import TypeAdapter, ValidationError

from keepwell.domain.archives import Archive, Files
from keepwell.domain.errors import InvalidError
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


def read_archive(data: bytes) -> tuple[Archive, Files]:
    unpacker = Unpacker()
    opened = unpacker.open(data)
    unpacker.reserve(opened.infolist())
    files = {member.filename: unpacker.read(opened, member) for member in opened.infolist()}
    manifest = files.pop(MANIFEST, b"")
    try:
        if (version := TypeAdapter(_Header).validate_json(manifest).version) > VERSION:
            raise InvalidError(f"The archive has format {version}, from a newer Keepwell. Upgrade this one.")
        archive = TypeAdapter(_Manifest).validate_json(manifest).scope
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InvalidError(error["msg"], ".".join(map(str, (MANIFEST, *error["loc"])))) from None
    for file in (file for entry in archive.entries for file in entry.attachments):
        if file.path not in files:
            raise InvalidError(f"The archive lacks the attachment {file.path}.")
    return archive, files
