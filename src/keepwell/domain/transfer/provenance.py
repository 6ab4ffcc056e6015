"""What an import knows about where a record came from, and what it leaves on the entry for the next import."""

import datetime
import hashlib
import unicodedata
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

MAX_PROVENANCE_LENGTH = 100_000
MAX_LOOSE_LINKS = 200
MAX_NAMES = 20


def short_digest(text: str) -> str:
    """Return a digest by which a path can be compared without being disclosed."""
    return hashlib.sha256(unicodedata.normalize("NFC", text).encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True, slots=True, kw_only=True)
class FileFacts:
    """The evidence by which a file is recognised when it is imported again."""

    path: str
    """A note inside a larger export has the export's path, and then its own name."""
    digest: str
    """The digest is that of the file's text, so it does not depend on how Keepwell reads the file."""
    date: datetime.date | None = None
    """This is the date that the file itself states."""
    repo: str | None = None
    repo_id: str | None = None
    commit: str | None = None
    """This is the commit that was checked out."""
    home: str | None = None
    """This is a digest that stands for the checkout, the folder on disk or the zip that held the file."""
    location: str | None = None
    """This is a digest of the file's whole path on disk. An upload has none."""
    former_paths: tuple[str, ...] = ()
    """These are the paths that git knows the file to have had, the latest first."""
    names: tuple[str, ...] = ()
    """Links can name the file by these, which are its title and its aliases."""
    number: int | None = None
    """Links can name a decision record by its number."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Listing:
    """The files that a folder holds now. It tells a file that was renamed from one that was copied."""

    home: str | None = None
    folder: str = ""
    deep: bool = True
    """A listing that is not deep says nothing about the folders inside the folder."""
    paths: tuple[str, ...] = ()
    """Each is the `short_digest` of a file's path."""
    commits: tuple[str, ...] = ()
    """A repository also lists its latest commits."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LooseLink:
    """A link to a file that was not read with the one that states it. Another import may bring that file."""

    type: str = "relates_to"
    inverse: bool = False
    """An inverse link leads from the other file to this one."""
    label: str | None = None
    href: str = ""
    name: str = ""
    number: int | None = None
    problem_at: str | None = None
    """If the link has this place in its file, it is a replacement, and a failure to follow it is reported."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Provenance:
    """What the last import said of an entry. Each part of a split text has one, and the first has all the fields."""

    batch: str = ""
    """Files that came from one repository or folder share a batch."""
    digest: str = ""
    parts: int = 1
    metadata_keys: tuple[str, ...] = ()
    as_released: bool = False
    """The entry still says what Keepwell 0.1 read from the file."""
    file: FileFacts | None = None
    loose_links: tuple[LooseLink, ...] = ()

    def dumps(self) -> str:
        return _JSON.dump_json(self, exclude_defaults=True).decode()

    @staticmethod
    def loads(text: str | None) -> "Provenance | None":
        """Read what `dumps` wrote. An archive may have been edited, so anything else counts as unknown."""
        try:
            return _JSON.validate_json(text) if text else None
        except ValidationError:
            return None


_JSON = TypeAdapter(Provenance)
