"""Editing settings files so that every edit can be undone.

The journal keeps each file as it was. If nothing else has changed the file since, undoing restores those very bytes.
Otherwise it takes only Keepwell's parts out, so that nobody's later work is lost.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

from tomlkit.exceptions import TOMLKitError

from keepwell.assistants import assistant_named
from keepwell.assistants.hook_settings import with_hooks_as_in
from keepwell.assistants.settings import with_server_as_in
from keepwell.client.files import journal_file, replace_file, settings_folder
from keepwell.client.installing.connecting import SettingsError

_MARK = "\ufeff"  # some editors on Windows start a file with it


class Edit(NamedTuple):
    purpose: str
    file: Path
    change: Callable[[str], str]
    part: str | None = None  # `hooks` or `server:ASSISTANT`, in a file that holds other settings too


class _Kept(TypedDict):
    before: str | None  # None if there was no such file
    after: str  # a digest of what was written
    parts: list[str]
    folders: list[str]  # those that were made for it, the deepest first


def _read_journal() -> dict[str, _Kept]:
    with _leaving(journal_file()):
        return dict(json.loads(_read(journal_file()) or "{}"))


def _read(file: Path) -> str | None:
    return file.read_bytes().decode() if file.exists() else None


def _digest(text: str | None) -> str:
    return "" if text is None else hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@contextmanager
def _leaving(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, AttributeError, TOMLKitError) as error:
        reason = error.strerror if isinstance(error, OSError) else str(error)
        raise SettingsError(f"{file} was left as it is: {reason}.") from error


def _changed(text: str | None, change: Callable[[str], str]) -> str:
    text = text or ""
    return _MARK * text.startswith(_MARK) + change(text.removeprefix(_MARK))


def is_needed(edit: Edit) -> bool:
    """Tell whether the edit would change its file. If it could not be made, raise a `SettingsError`."""
    with _leaving(edit.file):
        text = _read(edit.file)
        return _changed(text, edit.change) != (text or "")


def apply(edit: Edit) -> None:
    """The file is read again here, since an assistant may have written to it while the plan was shown."""
    file, journal = Path(os.path.realpath(edit.file)), _read_journal()  # settings are often a link into dotfiles
    with _leaving(edit.file):
        text = _read(file)
        if (changed := _changed(text, edit.change)) == (text or ""):
            return
        missing = [str(folder) for folder in file.parents if not folder.exists()]
        kept = journal.get(str(file)) or _Kept(before=text, after=_digest(text), parts=[], folders=missing)
        parts = list(dict.fromkeys(filter(None, [*kept["parts"], edit.part])))
        journal[str(file)] = _Kept(
            before=_undone(text, kept), after=_digest(changed), parts=parts, folders=kept["folders"]
        )
        replace_file(journal_file(), json.dumps(journal), secret=True)  # settings hold other servers' keys
        try:
            replace_file(file, changed, secret=False)
        except OSError:
            journal[str(file)] = kept
            replace_file(journal_file(), json.dumps(journal), secret=True)
            raise


def _undone(text: str | None, kept: _Kept) -> str | None:
    if _digest(text) == kept["after"]:
        return kept["before"]
    earlier = (kept["before"] or "").removeprefix(_MARK)

    def without_parts(text: str) -> str:
        for kind, _, name in (part.partition(":") for part in kept["parts"]):
            text = (
                with_hooks_as_in(earlier, text)
                if kind == "hooks"
                else with_server_as_in(earlier, text, assistant_named(name))
            )
        return text

    return text and _changed(text, without_parts)


def was_edited(file: Path) -> bool:
    return os.path.realpath(file) in _read_journal()


def is_as_written(file: Path) -> bool:
    """Tell whether a file still has the very text that the last edit gave it."""
    kept = _read_journal().get(os.path.realpath(file))
    return kept is not None and kept["after"] == _digest(_read(file))


def edited_files() -> list[Path]:
    return list(map(Path, _read_journal()))


def undo(file: Path) -> bool:
    """Undo the edits of one file. Return False if it stays: it is all Keepwell's, but was changed since."""
    journal = _read_journal()
    kept = journal.pop(str(file))
    with _leaving(file):
        text = _read(file)
        if (undone := _undone(text, kept)) is None:
            file.unlink(missing_ok=True)
        elif undone != text:
            replace_file(file, undone, secret=False)
        if journal:
            replace_file(journal_file(), json.dumps(journal), secret=True)
        else:
            journal_file().unlink()
    for folder in (*map(Path, kept["folders"]), settings_folder()):
        with suppress(OSError):  # only an empty one goes
            folder.rmdir()
    return bool(kept["parts"]) or text is None or undone != text
