"""Where a repository is captured to, and starting that from a hook. Hooks import this, so it stays light.

The switch is a file in the git folder. A clone never brings one along, so no repository can turn capture on by itself.
Each place has its own switch, so conversations never follow the user to a server that they did not choose.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from keepwell.client.local.background import detached
from keepwell.client.projects import marker_file, repositories_around


class Switch(NamedTuple):
    scope: str  # its UUID
    is_on: bool = True


def switch_file(root: Path) -> Path:
    return marker_file(root).with_name("keepwell-capture")


def _read(root: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(switch_file(root).read_bytes()))
    return {}


def switches(root: Path) -> dict[str, Switch]:
    """Return the switch of each place that the repository has been captured to."""
    return {place: Switch(each["scope"], each.get("is_on", True)) for place, each in _read(root).items() if each}


def refusals_in(root: Path) -> dict[str, Any]:
    """Return the choices that version 0.2 kept in this file."""
    noted = _read(root).values()
    return {"capture": None not in noted, "commits": all(each.get("commits", True) for each in noted if each)}


def with_only(root: Path, place: str | None, scope: str = "", *, is_on: bool = True) -> str:
    """Return the file's text with one place's switch set, and all the others off."""
    changed = {name: each._replace(is_on=False) for name, each in switches(root).items()}
    changed |= {place: Switch(scope, is_on)} if place else {}
    return json.dumps({name: each._asdict() for name, each in changed.items()}) + "\n"


def catch_up(folder: Path, transcript: str) -> None:
    """Capture what is new in a process of its own, so that a hook returns at once however long the transcript is."""
    for root in repositories_around(folder):
        if any(each.is_on for each in switches(root).values()):
            detached(
                [sys.executable, "-P", "-m", "keepwell.cli.history.catching_up", str(root), str(folder), transcript]
            )
            return
