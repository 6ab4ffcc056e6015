import io
import json
import zipfile
from collections.abc import Mapping

from keepwell.domain.transfer.records import Reading, Record, SourceFile
from keepwell.formats.reading import read_files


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
    """Every link, with its ends named by title."""
    titles = {record.origin: record.title for record in reading.records}
    return {(record.title, link.type, titles[link.target]) for record in reading.records for link in record.links}


def zipped(files: Mapping[str, object]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, content in files.items():
            archive.writestr(zipfile.ZipInfo(path), encode(content), zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()
