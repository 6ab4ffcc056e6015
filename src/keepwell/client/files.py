"""Finding and writing settings files."""

import os
from pathlib import Path


def settings_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "keepwell")


def journal_file() -> Path:
    """Return the file in which `setup` keeps what it has changed."""
    return settings_folder() / "setup.json"


def replace_file(file: Path, text: str, *, secret: bool) -> None:
    """A program that is running never sees half a file. One that is new, or secret, is private to the user."""
    import shutil
    import tempfile

    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            # Half a surrogate pair, which JSON allows, goes back as the escape that it was.
            stream.write(text.encode(errors="backslashreplace"))
            stream.flush()
            os.fsync(descriptor)
        if file.exists() and not secret:
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
