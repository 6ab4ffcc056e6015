"""Where the files of an import come from, compared with where the files of earlier imports came from."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from keepwell.domain.code.repositories import RepoIdentity, same_name
from keepwell.domain.transfer.likeness import Phrases, phrases
from keepwell.domain.transfer.provenance import FileFacts, Listing, short_digest

Place = Literal["same", "unsure", "apart", "forked", "different"]
"""`apart` means that two places look different, though a folder may have moved.

`forked` means that two repositories share only their early commits.
"""

_SAMPLE = 200


@dataclass(eq=False)
class File:
    facts: FileFacts
    read: Callable[[], str]
    batch: str = ""
    trashed: bool = False
    misread_path: str | None = None
    """Keepwell 0.1 stored the file under this path."""

    @cached_property
    def phrases(self) -> Phrases:
        return phrases(self.read())

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.facts.path, self.misread_path or self.facts.path)))

    @property
    def paths(self) -> tuple[str, ...]:
        return *self.spellings, *self.facts.former_paths

    @property
    def title(self) -> str | None:
        return next(iter(self.facts.names), None)


def place_of(new: FileFacts, old: FileFacts, commits: Container[str | None] = ()) -> Place:
    """Compare where two files come from. `commits` are the latest in the new file's repository."""
    one_home = bool(new.location and old.location and (new.home == old.home or new.location == old.location))
    if new.repo_id and old.repo_id:
        ours, theirs = (RepoIdentity.parse(facts.repo, facts.repo_id) for facts in (new, old))
        verdict = ours.compare(theirs)
        if verdict == "same" or one_home:
            return "apart" if verdict == "different" else "same"
        if verdict == "different":
            return "different"
        # A repository that has moved still has the commit that was imported. A fork or a template's copy has not.
        return "apart" if ours.root != theirs.root else "unsure" if old.commit in commits else "forked"
    if one_home:
        return "same"
    if not same_name(new.repo, old.repo):
        return "different"
    return "apart" if new.home and old.home and new.home != old.home else "unsure"


class Folder:
    """The files that one import found in one repository, folder or zip, or that were uploaded one by one."""

    def __init__(self, files: list[File], listings: Sequence[Listing]) -> None:
        self.files, self._listings = files, listings
        self._paths = {path for listing in listings for path in listing.paths}
        self._commits = {commit for listing in listings for commit in listing.commits}
        self.batches = Counter[str]()
        """This counts the files that are settled as those of each batch."""
        self.is_loose = not listings
        self.is_named = any(listing.folder for listing in listings)

    def place(self, new: File, old: File) -> Place:
        return place_of(new.facts, old.facts, self._commits)

    def holds(self, path: str) -> bool | None:
        """Tell whether a file is there now. The answer is None if the path lies outside what was listed."""
        for listing in self._listings:
            _, found, inside = f"/{path}".partition(f"/{listing.folder}/" if listing.folder else "/")
            if found and (listing.deep or "/" not in inside):
                return short_digest(posixpath.join(listing.folder, inside)) in self._paths
        return None

    @cached_property
    def boilerplate(self) -> Phrases:
        counts = Counter(phrase for file in self.files[:_SAMPLE] for phrase in file.phrases)
        return {phrase for phrase, count in counts.items() if count > 1}


def folders_of(incoming: Sequence[File], listings: Sequence[Listing]) -> Iterator[Folder]:
    """Group the files by their repository, folder or zip. Those that were uploaded one by one form one group."""

    def key(home: str | None, path: str) -> tuple[str | None, str]:
        top, slash, _ = path.partition("/")
        return home, top if slash and not home else ""

    files, listed = defaultdict(list), defaultdict(list)
    for new in incoming:
        files[key(new.facts.home, new.facts.path)].append(new)
    for listing in listings:
        listed[key(listing.home, f"{listing.folder}/")].append(listing)
    return (Folder(found, listed[where]) for where, found in files.items())
