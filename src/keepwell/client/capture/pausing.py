"""Pausing capture. What is said during a pause stays out afterwards too.

A transcript may have no times, and another clone's transcripts are not read here. So a pause is known in two ways: by
its span, and by the exchanges that appeared while it lasted.
"""

import time

from keepwell.client import choices
from keepwell.client.capture import switch
from keepwell.client.capture.capturing import Capture
from keepwell.client.code.git import Repository
from keepwell.client.files import replace_file


def turn_off(repository: Repository, *, as_pause: bool = True) -> None:
    with choices.changing(repository) as chosen:
        chosen.capture = False
        if as_pause and not chosen.is_paused:
            chosen.pauses.append([time.time()])
            chosen.before_pause = sorted(Capture(repository, chosen).keys())
    if switch.switch_file(repository.root).exists():
        replace_file(switch.switch_file(repository.root), switch.with_only(repository.root, None), secret=False)


def turn_on(repository: Repository, *, commits: bool | None = None) -> None:
    """End a pause, if there is one, and note a choice about commits."""
    now = choices.choices_for(repository)
    if now.capture and now.commits and commits is not False:
        return
    with choices.changing(repository) as chosen:
        chosen.capture, chosen.commits = True, chosen.commits if commits is None else commits
        if chosen.is_paused:
            chosen.skipped += sorted(Capture(repository, chosen).keys().difference(chosen.before_pause, chosen.skipped))
            chosen.pauses[-1].append(time.time())
            chosen.before_pause = []
