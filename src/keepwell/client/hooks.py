"""What an assistant's hooks print. A hook must never get in the way: on any trouble it says nothing."""

import json
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from keepwell.client.connection import Remote
from keepwell.client.target import find_target
from keepwell.domain.terminal_text import harmless

SECONDS = 4
MAX_CHANGED_FILES = 2_000
MAX_PROMPT_LENGTH = 10_000


def run(arguments: Sequence[str]) -> None:
    """Arguments are `EVENT [--scope SCOPE] [--tokens N]`. No parser reads them: one would exit with 2 on a mistake,
    which blocks the user's prompt.
    """
    deadline = threading.Timer(SECONDS, os._exit, [0])
    deadline.daemon = True
    deadline.start()
    with suppress(Exception):
        event, *words = (word for argument in arguments for word in argument.split("=", 1))
        options = {name.lstrip("-"): value for name, value in zip(words[::2], words[1::2], strict=True)}
        sent = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        if text := _text(event, json.loads(sent.strip() or "{}"), options):
            os.write(sys.stdout.fileno(), f"{harmless(text)}\n".encode())


def _text(event: str, sent: dict[str, Any], options: dict[str, str]) -> str:
    folder = Path(sent.get("cwd") or ".").absolute()
    target = find_target(folder)
    if target.url is None:
        return ""
    asked: dict[str, Any] = {"scope": options.get("scope", target.scope), "tokens": options.get("tokens")}
    match event.lower().replace("-", "").replace("_", ""):
        case "sessionstart":
            path, asked = "brief", asked | _branch(folder)
        case "prompt" | "userpromptsubmit":
            path, asked = "recall", asked | {"prompt": sent["prompt"][:MAX_PROMPT_LENGTH].replace("\0", " ")}
        case _:
            return ""
    return str(Remote(target.url, target.key, SECONDS).call("POST", f"/api/keepwell/{path}", **asked)["text"])


def _branch(folder: Path) -> dict[str, Any]:
    from keepwell.client.code.git import GitError, Repository

    try:
        repository = Repository.find(folder)
        changed = [path for path in repository.changed_on_branch() if path.isprintable()]
        identity = repository.identity()
        return {
            "repo": identity.name,
            "repo_id": identity.repo_id,
            "commits": repository.recent_commits(2_000),  # They tell a repository that moved from a copy of it.
            "changed_files": changed[:MAX_CHANGED_FILES],
        }
    except GitError:
        return {}
