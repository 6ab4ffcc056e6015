"""Writing to a terminal. What people saved is shown as text, never as markup or control codes."""

import io
import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from keepwell.domain.terminal_text import harmless

Part = str | tuple[str, str]
"""Text, or text with a style."""


def tolerate_any_encoding() -> None:
    """Write a character that the output's encoding lacks as its escape. A pipe on Windows is not UTF-8."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(*parts: Part, indent: int = 0, stderr: bool = False) -> None:
    console = Console(stderr=stderr, highlight=False)
    text = Text.assemble(*(harmless(part) if isinstance(part, str) else (harmless(part[0]), part[1]) for part in parts))
    if indent and console.is_terminal:
        console.print(Padding(text, (0, 0, 0, indent), expand=False))
    else:
        console.print(Text("\n").join(Text(" " * indent) + line for line in text.split()), soft_wrap=True)


def warn(message: object) -> None:
    say((str(message), "yellow"), stderr=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def say_heading(entry: Mapping[str, Any], title: str) -> None:
    """Print the lines that open an entry in any list."""
    about = " · ".join(filter(None, [entry["event_date"], entry["author"], ", ".join(entry.get("tags", ()))]))
    say((f"#{entry['id']} ", "cyan"), (title, "dim" if entry["obsolete"] else "bold"), (f"  {about}", "dim"))
    if entry["obsolete"]:
        say((f"Replaced by #{entry['replaced_by']}" if entry["replaced_by"] else "Obsolete", "yellow"), indent=2)
    if entry.get("stale"):
        say((f"May be stale: {entry['stale']}", "yellow"), indent=2)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        yield progress
