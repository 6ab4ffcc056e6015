"""Bringing a scope's history in step with this machine: new records, pushed commits, and what was forgotten."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

from keepwell.client import choices
from keepwell.client.capture.capturing import Capture
from keepwell.client.capture.progress import Progress
from keepwell.client.capture.records import Record
from keepwell.client.code.git import Repository
from keepwell.client.connection import Connection, encoded

HISTORY = "/api/keepwell/history"
_BATCH_RECORDS = 100
_BATCH_BYTES = 4_000_000


def send(connection: Connection, scope: str | int | None, capture: Capture, records: Iterable[Record]) -> Counter[str]:
    """Send the records, and return how many were added, updated and so on.

    If the server turns out to have been restored from an earlier backup, everything is read and sent again.
    """
    known = capture.progress.checkpoint
    counts = _store(connection, scope, records)
    if capture.repository and capture.progress.head:
        _settle_commits(connection, scope, capture)
    choices.bury(capture.repository, capture.forgotten)
    exchange_tombstones(connection, scope, capture.repository)
    answer = connection.call("POST", f"{HISTORY}/checkpoint", scope=scope, previous=known)
    if known and not answer["is_intact"]:
        capture.progress = Progress()
        return send(connection, scope, capture, chain(capture.of_assistants(), capture.of_commits()))
    capture.progress.checkpoint = answer["checkpoint"]
    return counts


def exchange_tombstones(connection: Connection, scope: str | int | None, repository: Repository | None) -> None:
    """Have the server remove what was forgotten on this machine, and remember here what was forgotten there."""
    ours = choices.choices_for(repository).tombstones
    choices.bury(
        repository, connection.call("POST", f"{HISTORY}/tombstones", scope=scope, tombstones=ours)["tombstones"]
    )


def _store(connection: Connection, scope: str | int | None, records: Iterable[Record]) -> Counter[str]:
    counts, batch, size = Counter[str](), list[Record](), 0
    for record in records:
        batch.append(record)
        size += len(encoded(record))
        if len(batch) == _BATCH_RECORDS or size > _BATCH_BYTES:
            counts.update(connection.call("POST", HISTORY, scope=scope, records=batch))
            batch, size = [], 0
    if batch:
        counts.update(connection.call("POST", HISTORY, scope=scope, records=batch))
    return counts


def _settle_commits(connection: Connection, scope: str | int | None, capture: Capture) -> None:
    """Share the private commits that have been pushed since, and withdraw those that no branch holds any more."""
    assert capture.repository
    repository = capture.repository
    if private := repository.existing(connection.call("GET", f"{HISTORY}/unpushed", scope=scope)["commits"]):
        unpushed, held = repository.unpushed(*private), repository.unpushed("--all")
        _store(connection, scope, capture.of_commit_ids([each for each in private if each not in unpushed]))
        if dropped := [each for each in private if each in unpushed and each not in held]:
            connection.call("POST", f"{HISTORY}/withdraw", scope=scope, commits=dropped)
