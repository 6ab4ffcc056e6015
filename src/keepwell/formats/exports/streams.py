"""Writing JSON and zips piece by piece, so that an export never holds a whole scope in memory."""

from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedWriter
from tempfile import SpooledTemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic_core import to_json

from keepwell.formats.limits import MB

Member = tuple[str, bytes | Iterator[bytes]]


def json_pieces(value: object) -> Iterator[bytes]:
    """Yield a value as JSON. An iterator in a dict becomes a list, and bytes are taken to be JSON already."""
    if isinstance(value, Iterator):
        yield b"["
        for position, item in enumerate(value):
            yield b"," * bool(position)
            yield from json_pieces(item)
        yield b"]"
    elif isinstance(value, dict) and any(isinstance(item, dict | Iterator) for item in value.values()):
        for position, (name, item) in enumerate(value.items()):
            yield (b"," if position else b"{") + to_json(name) + b":"
            yield from json_pieces(item)
        yield b"}"
    else:
        yield value if isinstance(value, bytes) else to_json(value)


def zipped(members: Iterable[Member]) -> Iterator[bytes]:
    """Write the whole zip now, and return its bytes in pieces. A large one waits in a temporary file with no name."""
    file = SpooledTemporaryFile(8 * MB)  # noqa: SIM115 (`_read` closes it)
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for path, content in members:
            if isinstance(content, bytes):
                archive.writestr(path, content)
            else:
                with BufferedWriter(archive.open(path, "w", force_zip64=True)) as member:
                    member.writelines(content)
    return _read(file)


def _read(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, MB), b"")
