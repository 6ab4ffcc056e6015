"""What an anchor remembers of its code, so that it can do without its commit. It holds hashes and counts, no text."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

from keepwell.client.code.passages import AnchoredLines

VERSION = 1

Kind = Literal["lines", "file", "folder"]
_KINDS: dict[str, Kind] = {"lines": "lines", "file": "file", "folder": "folder"}
_WRITTEN = re.compile(rf"{VERSION}:(lines|file|folder):((?:[0-9a-f]{{1,16}}\.)*[0-9a-f]{{1,16}})")


@dataclass(frozen=True, slots=True)
class TrunkVersion:
    """What the trunk had in the place of code that was new. While a checkout has this, the code has yet to reach it."""

    digest: int
    length: int = 0  # For lines, this is the number of tokens, with those on either side.
    ends: int = 0  # For lines, this adds 1 if the tokens began the file, and 2 if they ended it.


@dataclass(frozen=True, slots=True)
class Fingerprint:
    kind: Kind
    digest: int
    former: TrunkVersion | None = None
    """This is None if the trunk already had the code."""
    passage: AnchoredLines | None = None
    """This describes the tokens of lines or of a file, unless there are none."""

    def __str__(self) -> str:
        former = self.former or TrunkVersion(0)
        numbers = (
            self.digest,
            self.former is not None,
            former.digest,
            former.length,
            former.ends,
            *(self.passage or ()),
        )
        return f"{VERSION}:{self.kind}:" + ".".join(f"{number:x}" for number in numbers)

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        """Return None for a fingerprint that this version cannot read, so that the reference's commit is used."""
        found = _WRITTEN.fullmatch(text or "")
        numbers = [int(number, 16) for number in found[2].split(".")] if found else []
        if not found or len(numbers) not in (5, 5 + len(AnchoredLines._fields)):
            return None
        passage = AnchoredLines(*numbers[5:]) if numbers[5:] else None
        if (found[1] == "lines" and not passage) or (passage and not (passage.length and passage.word_length < 2**16)):
            return None
        return cls(_KINDS[found[1]], numbers[0], TrunkVersion(*numbers[2:5]) if numbers[1] else None, passage)


NOTHING = 0
"""This is the digest of a file without tokens, and of a file or folder that does not exist."""


def folder_digest(ids: Mapping[str, str]) -> int:
    """Hash the paths and object ids of a folder's files."""
    listing = "\0".join(f"{path} {id}" for path, id in sorted(ids.items())).encode(errors="surrogateescape")
    return int.from_bytes(hashlib.sha256(listing).digest()[:8]) if ids else NOTHING
