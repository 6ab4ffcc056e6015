import io
import json
import zipfile
from collections.abc import Mapping

from keepwell.domain.transfer.records import Reading, Record, SourceFile
from keepwell.formats.reading import read_files
from keepwell.operations.transfer.imports.record_links import Linkable, Stated, changes, follow


def encode(content: object) -> bytes:
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def read(files: Mapping[str, object]) -> Reading:
    return read_files(SourceFile(path, encode(content)) for path, content in files.items())


def only(path: str, content: object) -> Record:
    reading = read({path: content})
    assert not reading.problems
    (record,) = reading.records
    return record


def links(reading: Reading) -> set[tuple[str | None, str, str | None]]:
    """Every link that an import into an empty scope would make, with its ends named by title."""
    titles = {record.origin: record.title for record in reading.records}
    return {(titles[link.start], link.type, titles[link.end]) for link in followed(reading)}


def followed(reading: Reading) -> list[Stated]:
    files = [Linkable(each.origin, each.file, {""}, each.loose_links) for each in reading.records if each.file]
    origins = {record.origin for record in reading.records}
    stated = [Stated(each.origin, k.type, k.target, k.label) for each in reading.records for k in each.links]
    return changes([*stated, *follow(files, origins)[0]], [], origins).added


def obsolete(reading: Reading) -> list[bool]:
    replaced = {link.end for link in followed(reading) if link.type == "replaces"}
    return [record.obsolete or record.origin in replaced for record in reading.records]


class _Unflagged(zipfile.ZipInfo):
    """A member whose name is in UTF-8 without the flag that says so, as the `zip` command writes it."""

    def _encodeFilenameFlags(self):
        return self.filename.encode(), self.flag_bits


def zipped(files: Mapping[str, object], *, utf8_flag: bool = True) -> bytes:
    buffer, member = io.BytesIO(), zipfile.ZipInfo if utf8_flag else _Unflagged
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, content in files.items():
            archive.writestr(member(path), encode(content), zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()
