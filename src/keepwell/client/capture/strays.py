"""Conversations that are filed under a folder that no longer exists, as after a repository's folder was renamed.

Only their code shows whose they are. That is good evidence, but no proof, so the person decides to bring them in.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from keepwell.assistants.transcripts.edits import Edit
from keepwell.assistants.transcripts.reading import Transcript
from keepwell.client.capture import sources
from keepwell.client.capture.sources import Source, WorkingTrees
from keepwell.client.code.git import Repository
from keepwell.client.code.lines import working_lines
from keepwell.domain.errors import KeepwellError

_SAMPLE = 5  # of the latest transcripts of each folder
_TELLING_LINE = 20  # characters


def places_with_code_of(repository: Repository, trees: WorkingTrees) -> list[Path]:
    """Return the folders of transcripts, or the single files, whose edits are in this repository's files."""
    lost, neighbours = defaultdict(list), defaultdict(set)
    for source in sources.kept_by_assistants(trees):
        folder, remote = sources.start_of(source)
        neighbours[source.file.parent].add(folder)
        if folder and not os.path.exists(folder) and not trees.is_ours(folder, remote):  # noqa: PTH110 (it never raises)
            lost[folder].append(source)
    lines_of = cache(lambda path: {line.strip() for line in working_lines(repository, path) or ()})

    def is_here(folder: str, edit: Edit) -> bool:
        written = {
            line[1:].strip().encode(errors="replace") for hunk in edit.hunks for line in hunk.lines if line[0] == "+"
        }
        written = {line for line in written if len(line) >= _TELLING_LINE}
        path = edit.path.replace("\\", "/").removeprefix(folder.replace("\\", "/").rstrip("/") + "/")
        return not Path(path).is_absolute() and 2 * len(written & lines_of(path)) > len(written)

    found = [
        each.file.parent if neighbours[each.file.parent] == {folder} else each.file
        for folder, theirs in lost.items()
        if any(is_here(folder, edit) for edit in _edits(theirs[-_SAMPLE:]))
        for each in theirs
    ]
    return [place for place in dict.fromkeys(found) if not any(parent in found for parent in place.parents)]


def _edits(transcripts: Sequence[Source]) -> Iterator[Edit]:
    for file, cwd in transcripts:
        with suppress(KeepwellError, OSError):
            yield from (edit for exchange in Transcript(file, cwd=cwd).exchanges() for edit in exchange.edits)
