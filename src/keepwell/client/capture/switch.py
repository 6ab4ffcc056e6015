"""Whether capture is on for a repository, and starting it from a hook. Hooks import this, so it stays light.

The switch is a file in the git folder. A clone never brings one along, so no repository can turn capture on by itself.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keepwell.client.local.background import detached
from keepwell.client.projects import marker_file, repositories_around


class Switch(NamedTuple):
    scope: str  # its UUID
    commits: bool


def switch_file(root: Path) -> Path:
    return marker_file(root).with_name("keepwell-capture")


def _switches(root: Path) -> dict[str, Switch | None]:
    """Each server has its own switch, so conversations never follow the user to a server that they did not choose."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {place: each and Switch(**each) for place, each in json.loads(switch_file(root).read_bytes()).items()}
    return {}


def switch_of(root: Path, place: str) -> Switch | None:
    return _switches(root).get(place)


def is_turned_off(root: Path, place: str) -> bool:
    """Tell whether the user has said no, which is more than never having said yes."""
    return (place, None) in _switches(root).items()


def written(root: Path, place: str, switch: Switch | None) -> str:
    """Return the file's text with one place's switch set, or turned off."""
    return (
        json.dumps({name: each and each._asdict() for name, each in (_switches(root) | {place: switch}).items()}) + "\n"
    )


def catch_up(folder: Path, transcript: str) -> None:
    """Capture what is new in a process of its own, so that a hook returns at once however long the transcript is."""
    for root in repositories_around(folder):
        if any(_switches(root).values()):
            detached(
                [sys.executable, "-P", "-m", "keepwell.cli.history.catching_up", str(root), str(folder), transcript]
            )
            return
