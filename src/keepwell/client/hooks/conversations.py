"""What the hooks have already told each conversation, so that they never repeat it."""

import json
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypedDict

from keepwell.assistants.base import Call
from keepwell.client.local import locks

KEPT_DAYS = 30
MAX_SHOWN = 1_000
ECHO_SECONDS = 3  # an assistant with the hook in two settings files calls it twice within this time


class Told(TypedDict):
    shown: list[int]  # the ids of the entries that are in the conversation
    is_echo: bool
    lacks_brief: bool  # its start found no server, as the first one of a day does


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "keepwell", "conversations")


def _forget_old() -> None:
    for file in _folder().iterdir():
        if file.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
            file.unlink()


@contextmanager
def remembered(call: Call) -> Iterator[Told]:
    """Yield what the conversation was told, and store the changes. Without an id or a folder, nothing is kept."""
    told, descriptor = Told(shown=[], is_echo=False, lacks_brief=False), None
    this_call = [call.event, zlib.crc32(call.prompt.encode(errors="replace"))]
    with ExitStack() as stack:
        if name := re.sub(r"[^\w-]", "", call.conversation, flags=re.ASCII)[:100]:
            with suppress(OSError, ValueError, KeyError, TypeError):
                _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                if (descriptor := locks.acquire(_folder() / f"{name}.json", ECHO_SECONDS)) is not None:
                    stack.callback(os.close, descriptor)
                    last = json.loads(os.read(descriptor, 100_000))
                    told["is_echo"] = last["call"] == this_call and time.time() - last["at"] < ECHO_SECONDS
                    told["lacks_brief"] = last["lacks_brief"]
                    if (
                        call.event == "prompt" or call.keeps_context or told["is_echo"]
                    ):  # any other start is an empty context
                        told["shown"] = list(map(int, last["shown"]))
        yield told
        if descriptor is not None:
            with suppress(OSError):
                os.lseek(descriptor, 0, os.SEEK_SET)
                os.ftruncate(descriptor, 0)
                state = {
                    "call": this_call,
                    "at": time.time(),
                    "lacks_brief": told["lacks_brief"],
                    "shown": told["shown"][-MAX_SHOWN:],
                }
                os.write(descriptor, json.dumps(state).encode())
                if call.event == "session-start":
                    _forget_old()
