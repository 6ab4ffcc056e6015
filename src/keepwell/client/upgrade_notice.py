"""Telling a person whose machine used one server in every folder that it no longer does."""

from contextlib import suppress
from typing import Literal

from keepwell.client.files import settings_folder
from keepwell.client.target import Target, read_saved


def notice_for(target: Target) -> str | None:
    """Return what has changed for a folder that is bound to no place, or None if nothing has."""
    if target.is_bound or not (former := read_saved().former):
        return None
    if target.url:
        return (
            f"Keepwell's hooks now use {target.url} only in a repository that is bound to it, and this folder is not. "
            "Your memory is still there, and commands and tools reach it. To bind a repository, run: keepwell setup"
        )
    return (
        f"Keepwell now uses {former} only in the repositories that you set up with it, so this folder uses the memory "
        f"on this machine. What you saved before is still on that server. To use it in this repository, run: "
        f"keepwell setup --url {former}\nTo use it in every folder, run: keepwell connect CLIENT --url {former}"
    )


def notice_once(target: Target, reader: Literal["terminal", "assistant"]) -> str | None:
    """Return the notice the first time that it applies. Some people only ever see Keepwell through their assistant."""
    if notice := notice_for(target):
        with suppress(OSError):
            (settings_folder() / f"told-{reader}").touch(exist_ok=False)
            return notice
    return None
