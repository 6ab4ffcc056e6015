"""Which branch a working tree was on at some moment, for the assistants that do not record it."""

import re
from bisect import bisect_right

from keepwell.client.code.git import Repository

_CHECKOUT = re.compile(r"(?m)^HEAD@\{(\d+)\} checkout: moving from (\S+) to (\S+)$")


class Branches:
    def __init__(self, repository: Repository) -> None:
        log = repository.text("log", "-g", "--date=unix", "--format=%gd %gs", "HEAD", "--") if repository.head() else ""
        moves = _CHECKOUT.findall(log)[::-1]
        self._times = [int(moment) for moment, _, _ in moves]
        # A branch is taken from the move that left it: the one that entered it may name a commit or an old name.
        self._names = [*(left for _, left, _ in moves), repository.branch()]

    def at(self, moment: float) -> str:
        return self._names[bisect_right(self._times, moment)]
