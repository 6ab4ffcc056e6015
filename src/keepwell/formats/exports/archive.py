"""Keepwell's own archive: a zip of `keepwell.json` and the attachments. docs/import.md describes it."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from itertools import chain
from typing import IO, Any, Literal
from zipfile import ZipFile

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.domain.identity.accounts import SecretsPolicy
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedLink, Files
from keepwell.domain.transfer.records import Export, SourceFile
from keepwell.formats import memoryvault
from keepwell.formats.drafts import Findings
from keepwell.formats.exports.streams import Member, json_pieces, zip_file, zipped
from keepwell.formats.limits import MAX_FILE_BYTES, MAX_UNPACKED_BYTES, MAX_ZIP_MEMBERS, MB
from keepwell.formats.long_json import JsonPath, read_json
from keepwell.formats.memoryvault.layout import CHANGELOG, LINKS, MEMORIES, SCHEMA, SNAPSHOTS
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.zips import Unpacker, too_many_members
from keepwell.spools import Spool

MANIFEST = "keepwell.json"
VERSION = 1
_HEADER_BYTES = 256  # A zip spends at most so much on each of an export's files, besides its content.
_LISTS: dict[str, type] = {"entries": ArchivedEntry, "links": ArchivedLink}
_LONG_LISTS = {
    *(("scope", name) for name in _LISTS),
    ("scope", "curation", "data", CHANGELOG),
    *(("scope", "curation", "data", SNAPSHOTS, "data", name) for name in (MEMORIES, LINKS)),
}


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
    entries: Sequence[ArchivedEntry]
    links: Sequence[ArchivedLink] = ()
    curation: dict[str, Any] = field(default_factory=dict)  # The rest of the archive is in MemoryVault's spelling.


_AS_THEY_ARE = [each.name for each in fields(Manifest) if each.name != "curation"]


@dataclass(frozen=True, slots=True)
class _Header:
    version: int


@dataclass(frozen=True, slots=True)
class _Document(_Header):
    scope: Manifest


def manifest_of(archive: Archive) -> Manifest:
    curation = memoryvault.write_export(archive, (), (), time.time())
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


def begins_as_archive(file: SourceFile) -> bool:
    """Tell whether a zip's first member is the manifest, as in an export, without reading the zip's directory."""
    name = MANIFEST.encode()
    with file.opened() as stream:
        header = stream.read(30 + len(name))  # a member begins with 30 bytes, its name's length at 26, and the name
    return header[26:28] == len(name).to_bytes(2, "little") and header[30:] == name


class _Attachments(Mapping[str, bytes]):
    """The files beside the manifest. Each is unpacked when it is asked for."""

    def __init__(self, unpacker: Unpacker, archive: ZipFile) -> None:
        self._read = partial(unpacker.read, archive)
        self._members = {member.filename: member for member in archive.infolist() if member.filename != MANIFEST}

    def __getitem__(self, path: str) -> bytes:
        return self._read(self._members[path])

    def __contains__(self, path: object) -> bool:
        return path in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def read_archive(file: SourceFile, unpacked_limit: int = MAX_UNPACKED_BYTES) -> tuple[Manifest, Files]:
    """Read an archive, with its long lists in spools. The attachments can be read as long as the file can."""
    unpacker = Unpacker(unpacked_limit)
    opened = unpacker.open(file)
    unpacker.reserve(opened.infolist())
    document, files = _document(unpacker, opened), _Attachments(unpacker, opened)
    scope = document.get("scope") if isinstance(document, dict) else None
    outline = document | {"scope": _outline(scope)} if isinstance(scope, dict) else document
    if (version := _validated(_Header, outline).version) > VERSION:
        raise InvalidError(
            "The archive has format {version}, from a newer Keepwell. Upgrade this one.", version=version
        )
    manifest: Manifest = _validated(_Document, outline).scope

    def items(name: str) -> Iterator[Any]:
        for position, written in enumerate(document["scope"].get(name, ())):
            yield (item := _validated(_LISTS[name], written, ("scope", name, str(position))))
            for path in (each.path for each in getattr(item, "attachments", ()) if each.path not in files):
                raise InvalidError("The archive lacks the attachment {path}.", path=path)

    curation = document["scope"].get("curation", {})
    return replace(manifest, entries=Spool(items("entries")), links=Spool(items("links")), curation=curation), files


def _document(unpacker: Unpacker, archive: ZipFile) -> Any:
    if MANIFEST not in archive.namelist():
        raise InvalidError("is required", MANIFEST)
    with unpacker.reading(archive, archive.getinfo(MANIFEST)) as stream:
        try:
            return read_json(stream, _LONG_LISTS)
        except ValueError as error:
            raise InvalidError(f"Invalid JSON: {error}", MANIFEST) from None


def _outline(scope: dict[str, Any]) -> dict[str, Any]:
    """Return the manifest with its lists and its curation emptied, since those are validated item by item."""
    return {
        name: [] if isinstance(value, Spool) else {} if isinstance(value, dict) else value
        for name, value in scope.items()
    }


def _validated(kind: type, value: object, place: JsonPath = ()) -> Any:
    try:
        return _adapter(kind).validate_json(to_json(value, fallback=list))
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InvalidError(error["msg"], ".".join(map(str, (MANIFEST, *place, *error["loc"])))) from None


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


def in_parts(archive: Manifest, files: Files) -> Iterator[IO[bytes]]:
    """Yield smaller archives that import as the whole does. The first has all but the attachments."""
    bare = (replace(each, attachments=()) for each in archive.entries)
    with zip_file([manifest_file(archive, bare, archive.links)]) as part:
        yield part
    for group in _groups(archive.entries, files):
        paths = dict.fromkeys(file.path for entry in group for file in entry.attachments)
        manifest = manifest_file(replace(archive, curation={}), group, ())
        with zip_file(chain([manifest], ((path, files[path]) for path in paths))) as part:
            yield part


def _groups(entries: Iterable[ArchivedEntry], files: Files) -> Iterator[list[ArchivedEntry]]:
    """Group the entries that have attachments, leaving half of a file's limit for each group's text."""
    group, room = list[ArchivedEntry](), MAX_FILE_BYTES // 2
    for entry in (each for each in entries if each.attachments):
        size = sum(len(files[file.path]) for file in entry.attachments)
        if group and size > room:
            yield group
            group, room = [], MAX_FILE_BYTES // 2
        group.append(entry)
        room -= size
    if group:
        yield group


def _pass_on(format: Literal["keepwell", "memoryvault"], file: File, findings: Findings) -> None:
    findings.exports.append(Export(format, file.source))


READER = Reader(
    extensions=("zip",),
    recognises=lambda file: not file.found.depth and MANIFEST in Unpacker().open(file.source).namelist(),
    read=partial(_pass_on, "keepwell"),
    holds_many=True,
)
MEMORYVAULT_READER = Reader(
    extensions=JSON,
    recognises=lambda file: isinstance(file.json, dict) and file.json.get("schema") == SCHEMA,
    read=partial(_pass_on, "memoryvault"),
    holds_many=True,
)
