"""Getting an entry's text from an argument, from standard input or from the user's editor."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keepwell.cli.output import warn
from keepwell.domain.errors import InvalidError, KeepwellError

MAX_INPUT_BYTES = 1_000_000


def entry_number(typed: str) -> int:
    number = typed.strip().removeprefix("#")
    if not (number.isdecimal() and len(number) < 16):
        raise InvalidError(f"{typed!r} is not an entry's number, such as 12.")
    return int(number)


def _decoded(data: bytes, source: str) -> str:
    if len(data) > MAX_INPUT_BYTES:
        raise InvalidError(f"{source} is longer than the 100,000 characters of an entry. Try `keepwell import`.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidError(f"{source} is not UTF-8 text.") from None


@contextmanager
def typed_text(given: str | None, start: str = "") -> Iterator[str]:
    """Yield the text: the argument, standard input for `-` or a pipe, or else what the user writes in their editor."""
    if given not in (None, "-"):
        yield str(given)
    elif given or not sys.stdin.isatty():
        yield _decoded(sys.stdin.buffer.read(MAX_INPUT_BYTES + 1), "Standard input")
    else:
        with edited_text(start) as text:
            yield text


@contextmanager
def edited_text(start: str) -> Iterator[str]:
    """Yield what the user leaves in their editor. If saving it fails, the file is kept, so no work is lost."""
    import shlex
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    descriptor, name = tempfile.mkstemp(prefix="keepwell-", suffix=".md")
    with os.fdopen(descriptor, "wb") as stream:
        stream.write(first := f"{start.rstrip()}\n".lstrip("\n").encode())
    file, quote = Path(name), subprocess.list2cmdline if os.name == "nt" else shlex.join
    try:
        # The variable is a line for the shell, as it is for git. It may have options, such as `code --wait`.
        if subprocess.run(f"{editor} {quote([name])}", shell=True).returncode:
            raise KeepwellError(f"The editor `{editor}` failed, so nothing was saved. EDITOR names another.")
        text = _decoded(file.read_bytes(), "The edited file").replace("\r\n", "\n").rstrip()
        yield start if text == start.replace("\r\n", "\n").strip("\n").rstrip() else text
    except BaseException:
        if file.exists() and file.read_bytes().strip() not in (b"", first.strip()):
            warn(f"What you wrote is kept in {file}.")
        else:
            file.unlink(missing_ok=True)
        raise
    file.unlink()
