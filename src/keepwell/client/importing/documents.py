"""A repository's decision records and its instructions for assistants, as `setup` and the hooks keep them imported."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from keepwell.client.choices import choices_for
from keepwell.client.code.git import Repository
from keepwell.client.importing.trees import Tree
from keepwell.formats.paths import extension

if TYPE_CHECKING:
    from keepwell.domain.transfer.provenance import Following
    from keepwell.domain.transfer.records import Reading

_COMMITS_SENT = 2_000


class Documents(NamedTuple):
    places: list[str]
    reading: Reading
    following: Following


def documents(
    repository: Repository, *, on_default_branch: bool, only: Collection[str] | None = None
) -> Documents | None:
    """Read the documents of the working tree or, as a team's scope needs them, of the default branch."""
    tip = repository.default_commit() if on_default_branch else repository.head()
    if on_default_branch and not tip:
        return None
    tree = Tree(repository, tip if on_default_branch else None)
    folders, instructions = tree.records_folders(), tree.instruction_files()
    if not (folders or instructions):
        return None
    # These take longer to load than a small repository takes to set up.
    from keepwell.client.importing.files import ABBREVIATED, checkout_of
    from keepwell.domain.transfer.provenance import Following
    from keepwell.domain.transfer.records import SourceFile
    from keepwell.formats import readers
    from keepwell.formats.gathering import Home
    from keepwell.formats.reading import read_files

    starts = tuple(f"{folder}/" for folder in folders)
    records = (
        path for path in tree.paths if path.startswith(starts) and extension(path) in readers.DOCUMENT_EXTENSIONS
    )
    wanted = {*filter(None, map(tree.real_path, records)), *instructions}
    wanted = wanted if only is None else wanted.intersection(only)
    root = repository.root.resolve()
    home = Home(root, root, checkout_of(repository, tip if on_default_branch else None))
    files = [
        SourceFile(path, data, home.place_of(root / path, False, root))
        for path, data in tree.read(sorted(wanted)).items()
    ]
    log = (
        repository.text("rev-list", "--timestamp", f"--max-count={_COMMITS_SENT}", tip, "--").split() if tip else ["0"]
    )
    commits = tuple(commit[:ABBREVIATED] for commit in log[1::2])
    following = Following(
        commits=commits, committed_at=int(log[0]), tombstones=tuple(choices_for(repository).tombstones)
    )
    return Documents([*folders, *instructions], read_files(files), following)
