"""Finding a repository's decision records and its instructions for assistants."""

import re
from pathlib import Path, PurePosixPath

from keepwell.client.code.git import Repository
from keepwell.formats.markup.markdown import parse_document
from keepwell.formats.markup.notes import is_instructions
from keepwell.formats.paths import file_type, is_ignored

_RECORDS_FOLDER = re.compile(
    r"(?i)adrs?|decisions|(architecture[-_ ]?)?decision[-_ ]?(records?|log)|architecture[-_ ]?decisions"
)
# What lies in these is about other projects, or is an example.
_NOT_OURS = re.compile(r"(?i)vendor|third[-_]?party|tests?|test[-_]?data|fixtures|examples?|templates")


def documents(repository: Repository) -> list[Path]:
    """Return the folders of decision records and the instruction files. What git ignores is private, and left out."""
    root, found = repository.root, dict[Path, Path]()
    named = root / ".adr-dir"  # adr-tools notes its folder here
    folder = PurePosixPath(named.read_text("utf-8", "replace").strip()) if named.is_file() else None
    for path in sorted(repository.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")):
        file = PurePosixPath(path)
        if file_type(path) != "markdown" or is_ignored(path) or any(map(_NOT_OURS.fullmatch, file.parts[:-1])):
            continue
        records = [parent for parent in file.parents[:-1] if parent == folder or _RECORDS_FOLDER.fullmatch(parent.name)]
        if (records or is_instructions(parse_document(path, ""))) and (
            place := root / (records[-1] if records else file)
        ).exists():
            real = place.resolve()  # CLAUDE.md is often a link to AGENTS.md
            if real.is_relative_to(root.resolve()) and (real not in found or not place.is_symlink()):
                found[real] = place
    return list(found.values())
