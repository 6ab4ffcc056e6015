"""What an import knows about where a record came from, and what it leaves on the entry for the next import."""

import hashlib
import unicodedata
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from keepwell.domain.code.repositories import Likeness, RepoIdentity

MAX_PROVENANCE_LENGTH = 100_000
MAX_LOOSE_LINKS = 200  # that an entry remembers for later imports
MAX_NAMES = 20
MAX_COVERED = 50
MAX_SOURCE_LENGTH = 200
BEHIND = "The scope has seen a later commit than this checkout has, so its records stay as they are. Pull to catch up."

Status = Literal["current", "proposed", "partly_replaced", "ended"]


def short_digest(text: str) -> str:
    """Return a digest by which a path can be compared without being disclosed."""
    return hashlib.sha256(unicodedata.normalize("NFC", text).encode(errors="replace")).hexdigest()[:16]


def entry_tombstone(uid: str) -> str:
    """Return what is kept of an erased entry, so that a repeated move does not bring it back."""
    return short_digest(f"entry:{uid}")


def file_tombstone(repo: str | None, path: str) -> str:
    """Return what is kept of a file whose entry was erased, so that only an explicit import brings it back."""
    return short_digest(f"imported:{(repo or '').casefold()}:{path}")


@dataclass(frozen=True, slots=True, kw_only=True)
class FileFacts:
    """What a file is known by when it is imported again, and when a link names it."""

    path: str
    """A note inside a larger export has the export's path, and then its own name."""
    digest: str
    """The digest is that of the file's text, so it does not depend on how Keepwell reads the file."""
    repo: str | None = None
    repo_id: str | None = None
    commit: str | None = None
    """This is the latest commit of the default branch that the file's checkout had."""
    home: str | None = None
    """This is a digest that stands for the checkout, the folder or the zip on disk. An upload has none."""
    location: str | None = None
    """This is a digest of the file's whole path on disk."""
    former_paths: tuple[str, ...] = ()
    """These are the paths that git knows the file to have had, the latest first."""
    within: str | None = None
    """The import knows of all the source's files whose paths start with this, so any others there have gone."""
    names: tuple[str, ...] = ()
    """Links can name the file by these, which are its title and its aliases."""
    number: int | None = None
    """Links can name a decision record by its number."""
    status: Status = "current"
    covers: tuple[str, ...] = ()
    """A decision record or a rule belongs to the code at these paths and globs."""

    def compare_repository(self, other: "FileFacts") -> Likeness:
        if not (self.repo_id and other.repo_id):
            return "unsure"
        return RepoIdentity.parse(self.repo, self.repo_id).compare(RepoIdentity.parse(other.repo, other.repo_id))

    def is_beside(self, other: "FileFacts") -> bool:
        """Tell whether two files come from one repository, or from one folder on one machine."""
        likeness = self.compare_repository(other)
        return likeness == "same" or (likeness == "unsure" and self.home is not None and self.home == other.home)


@dataclass(frozen=True, slots=True, kw_only=True)
class LooseLink:
    """A link as a file states it. The server finds the file that it means, among the stored and the incoming ones."""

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
class Following:
    """An import that nobody asked for by name, which only keeps a scope in step with a repository.

    It brings back nothing that was deleted, and it does nothing if the scope has seen a later state of the branch.
    """

    commits: tuple[str, ...] = ()
    """These are the latest commits of the branch."""
    committed_at: float = 0
    tombstones: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Provenance:
    """What the last import said of an entry. Each part of a split text has one, and the first has all the fields."""

    source: str = ""
    batch: str = ""
    """Version 0.2 stored this digest in place of the source's name."""
    digest: str = ""
    parts: int = 1
    metadata_keys: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    """These are digests of what the import wrote, with and without its secrets. They show a later edit."""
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
