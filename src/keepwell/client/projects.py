"""Which place, a server and a scope, `keepwell setup` bound a repository to.

The user's settings list the repositories by their identity, so that a new clone finds its scope. A file in the git
folder, which all working trees share, remembers the answer: hooks then need not run git, and a move changes nothing.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keepwell.client.files import settings_folder
from keepwell.domain.errors import InvalidError


class Binding(NamedTuple):
    place: str  # a server's URL, or a data folder
    scope: str  # its UUID, which a rename keeps and which no other installation has
    name: str | None  # the repository's
    repo_id: str | None
    mark: str  # All of a repository's bindings have the same one, which its clones note in their git folders.

    @property
    def url(self) -> str | None:
        return self.place if self.place.startswith(("http://", "https://")) else None


def bindings_file() -> Path:
    return settings_folder() / "repositories.json"


def read_bindings() -> list[Binding]:
    """Return the bindings of all repositories, the latest first."""
    try:
        return [Binding(**{"mark": each["scope"]} | each) for each in json.loads(bindings_file().read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError, KeyError):
        remedy = "cannot be read. Delete it, and run `keepwell setup` again in each repository."
        raise InvalidError(remedy, str(bindings_file())) from None


def written(bindings: Sequence[Binding]) -> str:
    return json.dumps([binding._asdict() for binding in bindings], indent=2) + "\n"


def repositories_around(folder: Path) -> Iterator[Path]:
    """Yield the root of the repository that holds the folder, and then those that it is a submodule of."""
    roots = [parent for parent in (folder, *folder.parents) if (parent / ".git").exists()]
    for root, outer in zip(roots, [*roots[1:], None], strict=False):
        yield root
        if outer is None or not (outer / ".gitmodules").is_file():
            break
        listed = re.findall(rb'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', (outer / ".gitmodules").read_bytes())
        if os.fsencode(root.relative_to(outer).as_posix()) not in listed:
            break


def marker_file(root: Path) -> Path:
    """Return the file that holds the mark of the repository's bindings."""
    folder = root / ".git"
    with suppress(OSError):  # in a linked working tree or a submodule, `.git` is a file that names the folder
        folder = root / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
    return Path(os.path.normpath(folder / "keepwell-scopes"))


def marked(root: Path) -> list[str]:
    try:
        return marker_file(root).read_text("latin-1").split()
    except OSError:
        return []


def bindings_of(root: Path, bindings: Sequence[Binding]) -> list[Binding]:
    """Return those of the bindings that are this repository's: by its marker, or else as a clone of a bound one."""
    marks = marked(root)
    if (known := [binding for binding in bindings if binding.mark in marks]) or not bindings:
        return known
    from keepwell.client.code.git import GitError, Repository

    with suppress(GitError):
        own = Repository(root, nested=True).identity()
        return [binding for binding in bindings if own.is_clone_of(binding.name, binding.repo_id)]
    return []


def bindings_at(folder: Path) -> list[Binding]:
    """Return the binding of the folder's repository, and after it those that it has had in other places."""
    bindings = read_bindings()
    for root in repositories_around(folder) if bindings else ():
        if own := bindings_of(root, bindings):
            if own[0].mark not in marked(root):
                with suppress(OSError):
                    marker_file(root).write_text("".join(f"{each.mark}\n" for each in own), "ascii")
            return own
    return []
