"""Bringing a scope's history in step with this machine: new records, pushed commits, and what was forgotten."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from keepwell.client import choices
from keepwell.client.api import Api, NewRecord
from keepwell.client.capture.capturing import Capture
from keepwell.client.capture.progress import Progress
from keepwell.client.code.git import Repository
from keepwell.client.connection import encoded

_FIRST_BATCH_RECORDS = 25
_BATCH_RECORDS = 400
_BATCH_BYTES = 4_000_000


def send(api: Api, capture: Capture, records: Iterable[NewRecord]) -> Counter[str]:
    """Send the records, and return how many were added, updated and so on.

    If the server turns out to have been restored from an earlier backup, everything is read and sent again.
    """
    known = capture.progress.checkpoint
    counts = store(api, records)
    if capture.repository and capture.progress.head:
        _settle_commits(api, capture)
    choices.bury(capture.repository, capture.forgotten)
    exchange_tombstones(api, capture.repository)
    answer = api.set_checkpoint(known)
    if known and not answer["is_intact"]:
        capture.progress = Progress()
        return send(api, capture, chain(capture.of_assistants(), capture.of_commits()))
    capture.progress.checkpoint = answer["checkpoint"]
    return counts


def exchange_tombstones(api: Api, repository: Repository | None) -> None:
    """Have the server remove what was forgotten on this machine, and remember here what was forgotten there."""
    ours = choices.choices_for(repository).tombstones
    choices.bury(repository, api.exchange_tombstones(ours)["tombstones"])


def store(api: Api, records: Iterable[NewRecord]) -> Counter[str]:
    """Send the records in order. The next batch is read while the server stores this one."""
    counts, sent = Counter[str](), None
    with ThreadPoolExecutor(1) as pool:
        for batch in _batches(records):
            counts.update(sent.result() if sent else {})
            sent = pool.submit(api.capture_history, batch)
        counts.update(sent.result() if sent else {})
    return counts


def _batches(records: Iterable[NewRecord]) -> Iterator[list[NewRecord]]:
    """The first batches are small, so that the server has work early. Later ones spread the cost of a transaction."""
    batch, size, limit = list[NewRecord](), 0, _FIRST_BATCH_RECORDS
    for record in records:
        batch.append(record)
        size += len(encoded(record))
        if len(batch) == limit or size > _BATCH_BYTES:
            yield batch
            batch, size, limit = [], 0, min(2 * limit, _BATCH_RECORDS)
    if batch:
        yield batch


def _settle_commits(api: Api, capture: Capture) -> None:
    """Share the private commits that have been pushed since, and withdraw those that no branch holds any more."""
    assert capture.repository
    repository = capture.repository
    if private := repository.existing(api.list_unpushed()["commits"]):
        unpushed, held = repository.unpushed(*private), repository.unpushed("--all")
        store(api, capture.of_commit_ids([each for each in private if each not in unpushed]))
        if dropped := [each for each in private if each in unpushed and each not in held]:
            api.withdraw_commits(dropped)
