"""The process that a hook leaves behind. It captures what is new in one repository, and ends.

It has nobody to tell of a failure. What it could not send stays unread, so the next one sends it.
"""

import sys
import time
from itertools import chain
from pathlib import Path

from keepwell.cli.session import connected
from keepwell.client.capture.capturing import Capture, Progress, progress_file, send
from keepwell.client.capture.sources import Source
from keepwell.client.capture.switch import Switch, switch_file, switch_of
from keepwell.client.code.git import Repository
from keepwell.client.local import locks
from keepwell.client.target import Target, find_target

LAG_SECONDS = 1  # Claude Code may write a turn's last lines after its hook has run.
QUEUE_SECONDS = 120  # A process waits so long for an earlier one, and then leaves its work to the next turn's.


def _capture_new(repository: Repository, target: Target, on: Switch, named: Source | None) -> None:
    file = progress_file(repository, on.scope)
    run = Capture(repository, Progress(file))
    found = chain(run.of_assistants(named), run.of_commits() if on.commits else ())
    if first := next(found, None):  # with nothing new, no server is woken
        with connected(target) as connection:
            send(
                chain([first], found),
                lambda batch: connection.call("POST", "/api/keepwell/history", scope=on.scope, records=batch),
            )
    run.progress.save(file)


def catch_up(root: Path, folder: Path, transcript: str) -> None:
    target, started = find_target(folder), time.monotonic()
    if (on := switch_of(root, target.place)) is None:
        return
    if locks.acquire(switch_file(root).with_name("keepwell-capture.lock"), QUEUE_SECONDS) is None:
        return
    repository, named = Repository(root), Source(Path(transcript), str(folder)) if transcript else None
    _capture_new(repository, target, on, named)
    time.sleep(max(0, started + LAG_SECONDS - time.monotonic()))
    _capture_new(repository, target, on._replace(commits=False), named)


if __name__ == "__main__":
    catch_up(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
