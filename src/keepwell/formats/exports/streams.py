"""Writing JSON and zips piece by piece, so that an export never holds a whole scope in memory."""

from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedWriter
from tempfile import SpooledTemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic_core import to_json

from keepwell.formats.limits import MB
from keepwell.spools import Spool

Member = tuple[str, bytes | Iterator[bytes]]


def json_pieces(value: object) -> Iterator[bytes]:
    """Yield a value as JSON. An iterator or a spool becomes a list, and bytes are taken to be JSON already."""
    if isinstance(value, Iterator | Spool | list):
        yield b"["
        for position, item in enumerate(value):
            yield b"," * bool(position)
            yield from [to_json(item)] if isinstance(value, Spool) else json_pieces(item)
        yield b"]"
    elif isinstance(value, dict) and value:
        for position, (name, item) in enumerate(value.items()):
            yield (b"," if position else b"{") + to_json(name) + b":"
            yield from json_pieces(item)
        yield b"}"
    else:
        yield value if isinstance(value, bytes) else to_json(value)


def json_file(value: object) -> Iterator[bytes]:
    """Write the whole JSON now, and return its bytes in pieces."""
    file = _temporary_file()
    for piece in json_pieces(value):  # `writelines` would keep them all in memory.
        file.write(piece)
    return _read(file)


def zipped(members: Iterable[Member]) -> Iterator[bytes]:
    """Write the whole zip now, and return its bytes in pieces."""
    return _read(zip_file(members))


def zip_file(members: Iterable[Member]) -> IO[bytes]:
    """Return a temporary file with the zip, which the caller closes."""
    file = _temporary_file()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for path, content in members:
            if isinstance(content, bytes):
                archive.writestr(path, content)
            else:
                with BufferedWriter(archive.open(path, "w", force_zip64=True)) as member:
                    member.writelines(content)
    return file


def _temporary_file() -> IO[bytes]:
    """A large one waits on disk, with no name."""
    return SpooledTemporaryFile(MB)


def _read(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, MB), b"")
