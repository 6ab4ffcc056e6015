"""Keepwell's own archive: a zip of `keepwell.json` and the attachments. docs/import.md describes it."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from typing import Any, BinaryIO, Literal
from zipfile import ZipFile

from pydantic import TypeAdapter, ValidationError

from keepwell.domain.curation.state import Logged, Snapshot
from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.identity.accounts import SecretsPolicy
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedLink, Files
from keepwell.domain.transfer.records import Export
from keepwell.formats import memoryvault
from keepwell.formats.drafts import Findings
from keepwell.formats.exports.streams import Member, json_pieces, zipped
from keepwell.formats.limits import MAX_FILE_BYTES, MAX_UNPACKED_BYTES, MAX_ZIP_MEMBERS, MB
from keepwell.formats.memoryvault import Data
from keepwell.formats.memoryvault.layout import SCHEMA
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.zips import Unpacker, too_many_members

MANIFEST = "keepwell.json"
VERSION = 1
_HEADER_BYTES = 256  # A zip spends at most so much on each of an export's files, besides its content.


@dataclass(frozen=True, slots=True, kw_only=True)
class Manifest:
    """An archive as `keepwell.json` spells it. A field may be added with a default, and none may be renamed."""

    name: str
    context: str = ""
    instructions: str = ""
    language: str = "en"
    context_ranking: bool = True
    secrets: SecretsPolicy | None = None
    history_days: int | None = None
    entries: tuple[ArchivedEntry, ...]
    links: tuple[ArchivedLink, ...] = ()
    curation: dict[str, Any] = field(default_factory=dict)  # The rest of the archive is in MemoryVault's spelling.


_AS_THEY_ARE = [each.name for each in fields(Manifest) if each.name != "curation"]


@dataclass(frozen=True, slots=True)
class _Header:
    version: int


@dataclass(frozen=True, slots=True)
class _Document(_Header):
    scope: Manifest


def manifest_of(archive: Archive, changelog: Iterable[Logged], snapshots: Iterable[tuple[Snapshot, Data]]) -> Manifest:
    """The changelog and the snapshots are read only when the manifest is written, which can be done once."""
    curation = memoryvault.write_export(replace(archive, entries=(), links=()), time.time())
    curation["data"] |= memoryvault.write_lazily(changelog, snapshots)
    del curation["stats"]
    return Manifest(curation=curation, **{name: getattr(archive, name) for name in _AS_THEY_ARE})


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def archive_of(manifest: Manifest, files: Files) -> Archive:
    rest = memoryvault.read_export(manifest.curation, time.time()) if manifest.curation else Archive()
    return replace(rest, files=files, **{name: getattr(manifest, name) for name in _AS_THEY_ARE})


def manifest_file(manifest: Manifest, entries: Iterable[ArchivedEntry], links: Iterable[ArchivedLink]) -> Member:
    """Return `keepwell.json` with these entries and links, which are read one at a time as it is written."""
    bare = replace(manifest, entries=(), links=(), curation={})
    scope = _adapter(Manifest).dump_python(bare, mode="json", exclude_defaults=True) | {
        "entries": (_adapter(ArchivedEntry).dump_json(each, exclude_defaults=True) for each in entries),
        "links": (_adapter(ArchivedLink).dump_json(each, exclude_defaults=True) for each in links),
        "curation": manifest.curation,
    }
    return MANIFEST, json_pieces({"version": VERSION, "scope": scope})


def write_archive(archive: Manifest, files: Files) -> bytes:
    return b"".join(zipped([manifest_file(archive, archive.entries, archive.links), *files.items()]))


def begins_as_archive(file: BinaryIO) -> bool:
    """Tell whether a zip's first member is the manifest, as in an export, without reading the zip's directory."""
    name = MANIFEST.encode()
    header = file.read(30 + len(name))  # a member begins with 30 bytes, its name's length at 26, and then the name
    return header[26:28] == len(name).to_bytes(2, "little") and header[30:] == name


def read_archive(data: bytes, unpacked_limit: int = MAX_UNPACKED_BYTES) -> tuple[Manifest, Files]:
    unpacker = Unpacker(unpacked_limit)
    opened = unpacker.open(data)
    unpacker.reserve(opened.infolist())
    files = {member.filename: unpacker.read(opened, member) for member in opened.infolist()}
    manifest = files.pop(MANIFEST, b"")
    try:
        if (version := _adapter(_Header).validate_json(manifest).version) > VERSION:
            raise InvalidError(
                "The archive has format {version}, from a newer Keepwell. Upgrade this one.", version=version
            )
        archive: Manifest = _adapter(_Document).validate_json(manifest).scope
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InvalidError(error["msg"], ".".join(map(str, (MANIFEST, *error["loc"])))) from None
    for file in (file for entry in archive.entries for file in entry.attachments):
        if file.path not in files:
            raise InvalidError("The archive lacks the attachment {path}.", path=file.path)
    return archive, files


def needs_parts(archive: ZipFile) -> bool:
    """Tell whether the archive is too large for one request. Raise TooLargeError if parts would not help."""
    unpacker = Unpacker(MAX_UNPACKED_BYTES)
    if len(members := archive.infolist()) > MAX_ZIP_MEMBERS:
        raise too_many_members()
    manifests = [member for member in members if member.filename == MANIFEST]
    unpacker.reserve(manifests)
    if any(member.compress_size > MAX_FILE_BYTES for member in manifests):
        raise TooLargeError(
            "Without its attachments, it is larger than the limit of {limit:,} MB.", limit=MAX_FILE_BYTES // MB
        )
    return sum(max(member.file_size, member.compress_size) + _HEADER_BYTES for member in members) > MAX_FILE_BYTES


def in_parts(archive: Manifest, files: Files) -> Iterator[bytes]:
    """Yield smaller archives that import as the whole does. The first has all but the attachments."""
    yield write_archive(replace(archive, entries=tuple(replace(each, attachments=()) for each in archive.entries)), {})
    for group in _groups(archive.entries, files):
        attached = {file.path: files[file.path] for entry in group for file in entry.attachments}
        yield write_archive(replace(archive, entries=tuple(group), links=(), curation={}), attached)


def _groups(entries: Iterable[ArchivedEntry], files: Files) -> list[list[ArchivedEntry]]:
    """Group the entries that have attachments, leaving half of a file's limit for each group's text."""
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


def _pass_on(format: Literal["keepwell", "memoryvault"], file: File, findings: Findings) -> None:
    findings.exports.append(Export(format, file.source))


READER = Reader(
    extensions=("zip",),
    recognises=lambda file: not file.found.depth and MANIFEST in Unpacker().open(file.data).namelist(),
    read=partial(_pass_on, "keepwell"),
    holds_many=True,
)
MEMORYVAULT_READER = Reader(
    extensions=JSON,
    recognises=lambda file: isinstance(file.json, dict) and file.json.get("schema") == SCHEMA,
    read=partial(_pass_on, "memoryvault"),
    holds_many=True,
)
