"""What an assistant's hooks print. A hook must never get in the way: on any trouble it says nothing."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepwell.assistants import ASSISTANTS, assistant_named
from keepwell.assistants.base import Assistant, Call, Event, files_in, read_call
from keepwell.client.api import Api, Branch
from keepwell.client.capture.switch import catch_up
from keepwell.client.connection import Connection
from keepwell.client.hooks.conversations import Conversation, checksum, remembered
from keepwell.client.importing.watching import follow_if_moved
from keepwell.client.local import background
from keepwell.client.projects import repositories_around
from keepwell.client.target import Target, find_target
from keepwell.client.upgrade_notice import notice_once
from keepwell.domain.errors import KeepwellError
from keepwell.domain.private_text import ends_of, without_private
from keepwell.domain.terminal_text import harmless

if TYPE_CHECKING:
    from keepwell.operations.assist.quoting import Recalled

SECONDS = 5
STARTING_SECONDS = 9  # A prompt waits so long for the background server, which leaves after an idle time.
MAX_FILES = 20  # of one call of a tool
FILE_TOKENS = 330  # for one call of the file hook
FILE_BYTES = 1_500  # Once it has said so much in a conversation, it tells only decisions.
MAX_CHANGED_FILES = 2_000
MAX_PROMPT_LENGTH = 100_000


def run(arguments: Sequence[str]) -> None:
    """Arguments are `EVENT [--client NAME] [--scope SCOPE] [--tokens N] [--data-dir FOLDER]`.

    No parser reads them: one would exit with 2 on a mistake, which blocks the user's prompt.
    """
    _end_after(SECONDS)
    with suppress(Exception):
        event, options = _read_arguments(arguments)
        sent = json.loads((b"" if sys.stdin.isatty() else sys.stdin.buffer.read()).strip() or "{}")
        assistant = _caller(options.get("client"), sent)
        call, text = (assistant.read_call if assistant else read_call)(_event_named(event), sent), ""
        if folder := options.get("data-dir"):
            os.environ["KEEPWELL_DATA_DIR"] = folder
        with suppress(Exception):
            text = "" if call.event == "turn-end" else harmless(_text(call, assistant, options))
        if answer := assistant.answer(call, text) if assistant else text:
            os.write(sys.stdout.fileno(), f"{answer}\n".encode())
        if call.event in ("session-start", "turn-end"):  # a start catches up on the turns that ended with no hook
            catch_up(call.folder, call.transcript)


def _end_after(seconds: float) -> None:
    """End the process at this time from now, instead of at any time that was set before."""
    for timer in threading.enumerate():
        if isinstance(timer, threading.Timer):
            timer.cancel()
    (timer := threading.Timer(seconds, os._exit, [0])).daemon = True
    timer.start()


def _read_arguments(arguments: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Settings end the command with `; exit 0`, which Windows' `cmd` passes on as arguments."""
    line = "\0".join(arguments).removesuffix(";\0exit\x000")
    event, *words = (word for each in line.split("\0") for word in (each.split("=", 1) if each[:1] == "-" else [each]))
    return event, {name.lstrip("-"): value for name, value in zip(words[::2], words[1::2], strict=True)}


def _caller(named: str | None, sent: Mapping[str, Any]) -> Assistant | None:
    """Some assistants also run the hooks of others, so the input decides before the option. None means plain text."""
    known = next((each for each in ASSISTANTS.values() if each.is_caller(sent)), None)
    return known or (assistant_named(named) if named else None)


def _event_named(name: str) -> Event:
    """An event also goes by the name that any assistant has for it, in any letter case."""

    def bare(name: str) -> str:
        return name.lower().replace("-", "").replace("_", "")

    names = (pair for each in ASSISTANTS.values() for pair in each.events.items())
    return next(event for event, theirs in names if bare(name) in (bare(event), bare(theirs)))


def _text(call: Call, assistant: Assistant | None, options: dict[str, str]) -> str:
    paths = _inner_paths(call, assistant) if call.event == "file" else []
    if call.event == "file" and not paths:
        return ""
    target = find_target(call.folder)
    if call.event == "prompt" and (notice := notice_once(target, "assistant")):
        return f"The user has not yet been told this. {notice}"
    if (connection := _connection(target, waits=call.event == "prompt")) is None:
        return ""
    if call.event in ("session-start", "prompt") and (root := next(repositories_around(call.folder), None)):
        follow_if_moved(root, call.folder, target)
    api, tokens = Api(connection, options.get("scope", target.scope)), int(options.get("tokens", 0)) or None
    texts: list[str] = []
    with remembered(call) as told:
        if told is None:
            return ""

        def tell(answer: Recalled) -> None:
            told["shown"] += answer["entry_ids"] + answer["history_ids"]
            texts.append(answer["text"])

        told["lacks_brief"] |= call.event == "session-start"
        is_heard = call.event == "prompt" or (
            call.event == "session-start" and (not assistant or assistant.hears_at_start)
        )
        with suppress(KeepwellError):
            if told["lacks_brief"] and is_heard:
                tell(api.get_brief(tokens, **_branch(call.folder, told)))
                told["lacks_brief"] = False
            if call.event == "prompt":
                tell(api.recall_for_prompt(_sendable(call.prompt, target), tokens, told["shown"], call.conversation))
            if new := [path for path in paths if checksum(path) not in told["files"]]:
                _, repo, repo_id = _repository(call.folder, told)
                with_reason = told["file_bytes"] < FILE_BYTES
                tell(api.recall_for_files(new, repo, repo_id, tokens or FILE_TOKENS, told["shown"], with_reason))
                told["files"] += map(checksum, new)
                told["file_bytes"] += len(texts[-1].encode())
    return "\n\n".join(filter(None, texts))


def _inner_paths(call: Call, assistant: Assistant | None) -> list[str]:
    """Return the repository's files that a tool was given, by their paths from its root."""
    if (root := next(repositories_around(call.folder), None)) is None:
        return []
    named = (assistant.files_in(call) if assistant else files_in(call))[: 10 * MAX_FILES]
    files, root = [(call.folder / path).resolve() for path in named if path.isprintable()], root.resolve()
    inside = (file.relative_to(root).as_posix() for file in files if file.is_relative_to(root) and os.path.isfile(file))  # noqa: PTH113 (it never raises)
    return list(dict.fromkeys(inside))[:MAX_FILES]


def _connection(target: Target, *, waits: bool) -> Connection | None:
    """Opening the data folder in this process would take seconds, so with no background server there is no answer."""
    if not target.takes_hooks:
        return None
    if target.url:
        from keepwell.client.remote import Remote

        return Remote(target.url, target.key, SECONDS)
    if not background.is_wanted():
        return None
    connection = background.Background(SECONDS, waits=waits)
    if waits and not connection.folder.server():
        _end_after(STARTING_SECONDS)
    return connection


def _repository(folder: Path, told: Conversation) -> list[str | None]:
    """Return the repository's root, name and identity. Git is asked only once in a conversation."""
    root = next(repositories_around(folder))
    if told["repository"][:1] != [str(root)]:
        from keepwell.client.code.git import Repository

        identity = Repository(root).identity()
        told["repository"] = [str(root), identity.name, identity.repo_id]
    return told["repository"]


def _sendable(prompt: str, target: Target) -> str:
    """Return the prompt without its private parts and, if it is to leave this machine, without its secrets."""
    text = ends_of(without_private(prompt), 2 * MAX_PROMPT_LENGTH).replace("\0", " ")
    if target.url:
        from keepwell.domain.secrets import redacted

        text = redacted(text)
    return ends_of(text, MAX_PROMPT_LENGTH)


def _branch(folder: Path, told: Conversation) -> Branch:
    """Describe the repository and what its branch has changed. Its commits take longest, and are listed meanwhile."""
    from keepwell.client.code.git import GitError, Repository

    def list_commits() -> None:
        with suppress(GitError):
            commits.extend(repository.recent_commits(2_000))  # They tell a repository that moved from a copy of it.

    commits: list[str] = []
    if (root := next(repositories_around(folder), None)) is None:
        return {}
    repository, named = Repository(root), Branch()
    (lister := threading.Thread(target=list_commits)).start()
    with suppress(GitError):
        _, repo, repo_id = _repository(folder, told)
        named = Branch(repo=repo, repo_id=repo_id, branch=repository.branch(), commits=commits)
        named["changed_files"] = list(filter(str.isprintable, repository.changed_on_branch()))[:MAX_CHANGED_FILES]
    lister.join()
    return named
