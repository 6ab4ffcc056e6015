"""Which scope `keepwell setup` gave a repository.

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


def bindings_file() -> Path:
    return settings_folder() / "repositories.json"


def read_bindings() -> list[Binding]:
    try:
        return [Binding(**each) for each in json.loads(bindings_file().read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError):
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
    """Return the file that lists the repository's scopes, one for each place where it was set up."""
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


def binding_of(root: Path, bindings: Sequence[Binding]) -> Binding | None:
    """Return which of the bindings is this repository's: the one that its marker lists, or that of another clone."""
    scopes = marked(root)
    if known := next((binding for binding in bindings if binding.scope in scopes), None):
        return known
    from keepwell.client.code.git import GitError, Repository
    from keepwell.domain.code.repositories import RepoIdentity

    with suppress(GitError):
        own = Repository(root, nested=True).identity()
        for binding in bindings:
            other = RepoIdentity.parse(binding.name, binding.repo_id)
            is_comparable = (own.root and other.root) or (own.addresses and other.addresses)
            if is_comparable and own.compare(other) == "same":  # a name alone proves nothing
                return binding
    return None


def bound_scope(folder: Path, place: str) -> str | None:
    """Return the UUID of the scope that the folder's repository has in this place."""
    bindings = [binding for binding in read_bindings() if binding.place == place]
    for root in repositories_around(folder) if bindings else ():
        if binding := binding_of(root, bindings):
            if binding.scope not in marked(root):
                with suppress(OSError), marker_file(root).open("a", encoding="ascii") as marker:
                    marker.write(f"{binding.scope}\n")
            return binding.scope
    return None
