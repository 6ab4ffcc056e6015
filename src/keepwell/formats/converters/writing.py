"""The pieces of Markdown that the converters write."""

import re
import textwrap
from collections.abc import Sequence


def fenced(lines: Sequence[str], language: str = "") -> list[str]:
    code = textwrap.dedent("\n".join(lines)).strip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return ["", fence + "".join(re.findall(r"^[\w+-]+", language)), *code.split("\n"), fence, ""]


def comment(lines: Sequence[str]) -> list[str]:
    """Return a Markdown comment, which keeps the text but is never shown or read as a statement about the record."""
    text = " ".join(" ".join(lines).split()).replace("--", "- -")
    return ["", f"<!-- {text} -->", ""] if text else [""]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    if not (width := max(map(len, rows), default=0)):
        return []
    header = [*rows[0], *[""] * (width - len(rows[0]))]
    return ["", line(header), line(["---"] * width), *map(line, rows[1:]), ""]


def link(label: str, target: str) -> str:
    target = target.strip().replace(" ", "%20").replace("(", "%28").replace(")", "%29")
    return f"[{label.strip().replace('[', '(').replace(']', ')') or target}]({target})"


def joined(lines: Sequence[str]) -> str:
    """Return the lines as one text, with no more than one blank line in a row outside code."""
    kept: list[str] = []
    fence = ""
    for line in lines:
        if line.strip() or fence or (kept and kept[-1]):
            kept.append(line.rstrip())
        if found := re.match("`{3,}", line):
            fence = "" if line == fence else fence or found[0]
    return "\n".join(kept).strip("\n")
