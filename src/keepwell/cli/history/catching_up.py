"""The process that a hook leaves behind. It captures what is new in one repository, and ends.

It has nobody to tell of a failure. What it could not send stays unread, so the next one sends it.
"""

import os
import sys
import time
from itertools import chain
from pathlib import Path

from keepwell.cli.session import connected
from keepwell.client.api import Api
from keepwell.client.capture.capturing import Capture
from keepwell.client.capture.progress import Progress, progress_file
from keepwell.client.capture.sending import send
from keepwell.client.capture.sources import Source
from keepwell.client.capture.switch import switch_file, switches
from keepwell.client.choices import choices_for
from keepwell.client.code.git import Repository
from keepwell.client.local import locks
from keepwell.client.target import find_target

LAG_SECONDS = 1  # Claude Code may write a turn's last lines after its hook has run.
QUEUE_SECONDS = 120  # A process waits so long for an earlier one, and then leaves its work to the next turn's.


def _capture_new(repository: Repository, folder: Path, named: Source | None) -> None:
    target, chosen = find_target(folder), choices_for(repository)
    switch = switches(repository.root).get(target.place)
    if not (switch and switch.is_on and chosen.capture and target.takes_hooks):
        return
    file = progress_file(repository.root, switch.scope)
    capture = Capture(repository, chosen, Progress.load(file))
    have_moved, found = capture.branches_have_moved(), chain(capture.of_assistants(named), capture.of_commits())
    if (first := next(found, None)) or have_moved or capture.forgotten:  # With nothing new, no server is woken.
        with connected(target) as connection:
            send(Api(connection, switch.scope), capture, chain(filter(None, [first]), found))
    capture.progress.save(file)


def catch_up(root: Path, folder: Path, transcript: str) -> None:
    started = time.monotonic()
    if (lock := locks.acquire(switch_file(root).with_name("keepwell-capture.lock"), QUEUE_SECONDS)) is None:
        return
    repository, named = Repository(root), Source(Path(transcript), str(folder)) if transcript else None
    with os.fdopen(lock):
        _capture_new(repository, folder, named)
        time.sleep(max(0, started + LAG_SECONDS - time.monotonic()))
        _capture_new(repository, folder, named)


if __name__ == "__main__":
    catch_up(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
