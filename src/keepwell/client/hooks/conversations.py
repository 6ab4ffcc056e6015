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
_WAIT_SECONDS = 9  # for another hook of the same conversation, which may be waiting for the server


class Conversation(TypedDict):
    shown: list[int]  # the ids of the entries and records that are in the conversation
    files: list[int]  # checksums of the paths that the file hook has asked about
    file_bytes: int  # how much the file hook has said
    repository: list[str | None]  # the root, the name and the identity of the one that it last worked in
    lacks_brief: bool  # Its start found no server, or the assistant takes the brief only with a prompt.
    call: list[object]  # the last start or prompt
    at: float


def checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "keepwell", "conversations")


def _forget_old() -> None:
    for file in _folder().iterdir():
        if file.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
            file.unlink()


@contextmanager
def remembered(call: Call) -> Iterator[Conversation | None]:
    """Yield what the conversation was told, and store the changes. Without an id or a folder, nothing is kept.

    None is yielded if the call only repeats the last one.
    """
    told = Conversation(shown=[], files=[], file_bytes=0, repository=[], lacks_brief=False, call=[], at=0)
    this_call: list[object] = [call.event, checksum(call.prompt)]
    descriptor, is_echo = None, False
    with ExitStack() as stack:
        if name := re.sub(r"[^\w-]", "", call.conversation, flags=re.ASCII)[:100]:
            with suppress(OSError, ValueError, KeyError, TypeError):
                _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                if (descriptor := locks.acquire(_folder() / f"{name}.json", _WAIT_SECONDS)) is not None:
                    stack.callback(os.close, descriptor)
                    last = json.loads(os.read(descriptor, 100_000))
                    is_echo = last["call"] == this_call and time.time() - last["at"] < ECHO_SECONDS
                    if call.event != "session-start" or call.keeps_context:  # Any other start is an empty context.
                        told.update(last)
        yield None if is_echo else told
        if descriptor is not None and not is_echo:
            if call.event != "file":
                told.update({"call": this_call, "at": time.time()})
            told.update({"shown": told["shown"][-MAX_SHOWN:], "files": told["files"][-MAX_SHOWN:]})
            with suppress(OSError):
                os.lseek(descriptor, 0, os.SEEK_SET)
                os.ftruncate(descriptor, 0)
                os.write(descriptor, json.dumps(told).encode())
                if call.event == "session-start":
                    _forget_old()
