"""The last notable change to a file: a recent commit that is mainly about it, and that gives its reason."""

from collections.abc import Collection

from keepwell.access import ReadScope
from keepwell.domain.history import Record
from keepwell.domain.reasons import reason_in
from keepwell.operations.history import stores
from keepwell.storage.history import record_rows

SEARCHED_COMMITS = 2_000  # the latest of the scope
RECENT = 2  # A reason may no longer hold once the file has changed so many times.
MAX_FILES = 4  # The reason for a commit that changes more files seldom explains any one of them.


def last_notable(scope: ReadScope, paths: Collection[str], repo: str | None) -> dict[str, Record]:
    """Return the pushed commit for each of these files that has one."""
    if (shared := stores.existing(scope, private=False)) is None:
        return {}
    changes = record_rows.commits_changing(shared.db, paths, repo, SEARCHED_COMMITS)
    recent: dict[str, list[int]] = {path: [] for path in paths}
    for id, path in ((id, path) for id, files in changes for path in files if path in recent):
        recent[path] = [*recent[path], id][:RECENT]
    commits = record_rows.by_ids(shared.db, {id for ids in recent.values() for id in ids})
    notable = {id for id, each in commits.items() if len(each.said.files) <= MAX_FILES and reason_in(each.said.answer)}
    return {path: commits[id] for path, ids in recent.items() for id in ids[::-1] if id in notable}
