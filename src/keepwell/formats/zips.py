"""Unpacking zips in memory, within limits."""

import io
import zlib
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from keepwell.domain.errors import InvalidError, TooLargeError
from keepwell.formats.limits import MAX_ZIP_MEMBERS, MB

# zipfile has no one error for a damaged archive.
_DAMAGED = (BadZipFile, zlib.error, EOFError, ValueError, OSError, RuntimeError, OverflowError)


class Unpacker:
    """All the zips of one import share one allowance."""

    def __init__(self, limit: int) -> None:
        self._limit = self._allowance = limit

    def open(self, data: bytes) -> ZipFile:
        # Counting the marks of directory entries spares parsing a directory of millions.
        if data.count(b"PK\x01\x02") > MAX_ZIP_MEMBERS:
            raise TooLargeError("The zip holds more than the limit of {limit:,} files.", limit=MAX_ZIP_MEMBERS)
        try:
            return ZipFile(io.BytesIO(data))
        except _DAMAGED as error:
            raise InvalidError("The file is not a zip, or is damaged.") from error

    def reserve(self, members: list[ZipInfo]) -> None:
        size = sum(member.file_size for member in members)
        if size > self._allowance:
            raise TooLargeError(
                "Unpacked, the import is larger than the limit of {limit:,} MB.", limit=self._limit // MB
            )
        self._allowance -= size

    def read(self, archive: ZipFile, member: ZipInfo) -> bytes:
        # With other methods, zipfile unpacks a whole block at once, however large it turns out.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InvalidError("It is compressed by an unusual method. Make the zip with Deflate.")
        try:
            with archive.open(member) as stream:
                return stream.read(member.file_size + 1)
        except _DAMAGED as error:
            raise InvalidError("It cannot be unpacked: the zip is damaged or has a password.") from error
