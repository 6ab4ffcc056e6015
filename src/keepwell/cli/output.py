"""Writing to a terminal. What people saved is shown as text, never as markup or control codes."""

import io
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from keepwell.domain.terminal_text import harmless

if TYPE_CHECKING:
    from rich.progress import Progress

    from keepwell.dialects.native.code import Summary
    from keepwell.dialects.native.shapes import EntryShape

Part = str | tuple[str, str]
"""Text, or text with a style: a colour, `bold` or `dim`."""


def tolerate_any_encoding() -> None:
    """Write a character that the output's encoding lacks as its escape. A pipe on Windows is not UTF-8."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(*parts: Part, indent: int = 0, stderr: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
    coloured = (is_terminal or bool(os.environ.get("FORCE_COLOR"))) and not os.environ.get("NO_COLOR")
    text = "".join(_shown(*((part, "") if isinstance(part, str) else part), coloured=coloured) for part in parts)
    lines = text.removesuffix("\n").split("\n")
    if indent and is_terminal:
        width = max(20, shutil.get_terminal_size().columns - indent)
        lines = [piece for line in lines for piece in textwrap.wrap(line, width, break_on_hyphens=False) or [""]]
    typer.echo("\n".join(" " * indent + line for line in lines), stream, color=coloured)


def _shown(text: str, style: str, *, coloured: bool) -> str:
    if not (style and coloured):
        return harmless(text)
    is_weight = style in ("bold", "dim")
    return typer.style(
        harmless(text), None if is_weight else style, bold=style == "bold" or None, dim=style == "dim" or None
    )


def warn(message: object) -> None:
    say((str(message), "yellow"), stderr=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def say_heading(entry: "EntryShape | Summary", title: str, day: str, tags: Sequence[str] = ()) -> None:
    """Print the lines that open an entry in any list."""
    about = " · ".join(filter(None, [day, entry["author"], ", ".join(tags)]))
    say((f"#{entry['id']} ", "cyan"), (title, "dim" if entry["obsolete"] else "bold"), (f"  {about}", "dim"))
    if entry["obsolete"]:
        say((f"Replaced by #{entry['replaced_by']}" if entry["replaced_by"] else "Obsolete", "yellow"), indent=2)
    if entry["stale"]:
        say((f"May be stale: {entry['stale']}", "yellow"), indent=2)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    from rich.console import Console  # importing it takes longer than most commands do
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        yield progress
