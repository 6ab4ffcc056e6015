"""How much an import takes. Each limit is checked before the work that it guards."""

from keepwell.domain.errors import TooLargeError

MB = 1024 * 1024

MAX_FILE_BYTES = 100 * MB
MAX_ARCHIVE_BYTES = 1280 * MB  # This leaves room for the most attachments that an export holds.
MAX_MARKDOWN_BYTES = 1 * MB
MAX_UNPACKED_BYTES = 250 * MB
MAX_ZIP_MEMBERS = 50_000
MAX_FRONT_MATTER = 20_000
MAX_NESTING = 64
MAX_YAML_ALIASES = 10
MAX_IGNORE_BYTES = 100_000  # The rest of a longer .gitignore is not read.


class Allowance:
    """A count of the bytes that may still be unpacked."""

    def __init__(self, limit: int) -> None:
        self._limit = self._left = limit

    def take(self, size: int) -> None:
        if size > self._left:
            raise TooLargeError(
                "Unpacked, the import is larger than the limit of {limit:,} MB.", limit=self._limit // MB
            )
        self._left -= size


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError("The file is larger than the limit of {limit:,} MB. Split it.", limit=limit // MB)


def too_deep() -> TooLargeError:
    return TooLargeError("The data is nested deeper than the limit of {limit} levels.", limit=MAX_NESTING)
