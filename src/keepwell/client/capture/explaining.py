"""Finding, in a scope's history, the exchanges that wrote some code."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from keepwell.client.api import Api
from keepwell.client.capture import authorship
from keepwell.client.capture.authorship import Written
from keepwell.client.capture.records import code_of
from keepwell.client.code.git import Repository
from keepwell.domain.code.anchors import Anchor
from keepwell.domain.history import MAX_FILES

if TYPE_CHECKING:
    from keepwell.dialects.native.history import RecordShape

MAX_LINES = 400  # of a range, that are each traced
MAX_EXCHANGES = 5


def exchanges_behind(
    api: Api, repository: Repository, anchor: Anchor, former_paths: Sequence[str]
) -> list[RecordShape]:
    """Return the exchanges that wrote these lines or, for a whole file, that edited it. The latest comes first."""
    if not (repository.root / anchor.path).is_file():
        return []
    code = code_of(repository, anchor.path)
    edits = _edits_of(api, repository, code, {anchor.path, *former_paths})
    if edits and anchor.start and anchor.end:
        lines = range(anchor.start - 1, min(anchor.end, len(code.lines)))[:MAX_LINES]
        edits = [edit for index in lines if (edit := authorship.writer_of(code, index, edits))]
    ids = list(dict.fromkeys(edit.record_id for edit in sorted(edits, key=lambda edit: -edit.at)))[:MAX_EXCHANGES]
    return api.read_history(ids)["history"] if ids else []


def _edits_of(api: Api, repository: Repository, code: authorship.Code, names: set[str]) -> list[Written]:
    """Return a file's edits under every name that it has had. Git knows no name that was never committed."""
    repo = repository.name()[:200]
    edited = api.list_edited_paths(repo)["paths"]
    gone = [path for path in edited if path not in names and not (repository.root / path).exists()]
    paths = [*names.intersection(edited), *gone][:MAX_FILES]
    by_path = defaultdict(list)
    for each in api.list_edits(paths, repo)["edits"] if paths else ():
        hashes = authorship.unpacked(base64.b64decode(each["hashes"]))
        by_path[each["path"]].append(
            Written(each["record_id"], each["conversation"], each["at"], hashes, each["is_blind"])
        )
    return [
        edit
        for path, edits in by_path.items()
        if path in names or authorship.is_same_file(code, edits)
        for edit in edits
    ]
