"""Whether capture is on for a repository, and starting it from a hook. Hooks import this, so it stays light.

The switch is a file in the git folder. A clone never brings one along, so no repository can turn capture on by itself.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keepwell.client.local.background import detached
from keepwell.client.projects import marker_file


class Switch(NamedTuple):
    scope: str  # its UUID
    commits: bool


def switch_file(root: Path) -> Path:
    return marker_file(root).with_name("keepwell-capture")


def _switches(root: Path) -> dict[str, Switch]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {place: Switch(**each) for place, each in json.loads(switch_file(root).read_bytes()).items()}
    return {}


def switch_of(root: Path, place: str) -> Switch | None:
    """Each server has its own switch, so conversations never follow the user to a server that they did not choose."""
    return _switches(root).get(place)


def written(root: Path, place: str, switch: Switch | None) -> str:
    """Return the file's text with one place's switch set, or turned off."""
    return (
        json.dumps({name: each._asdict() for name, each in (_switches(root) | {place: switch}).items() if each}) + "\n"
    )


def start_catching_up(root: Path, transcript: str | None) -> None:
    """Capture what is new in a process of its own, so that the hook returns at once however long the transcript is."""
    detached([sys.executable, "-P", "-m", "keepwell.cli.history.catching_up", str(root), transcript or ""])
