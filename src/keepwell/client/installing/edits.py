"""The edits that give an assistant Keepwell's tools, hooks and skill."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from keepwell.assistants.base import Assistant
from keepwell.assistants.hook_settings import with_hooks
from keepwell.assistants.settings import with_server
from keepwell.client.installing import journal, launch
from keepwell.client.installing.connecting import entry_in
from keepwell.client.installing.journal import Edit

SKILL = Path("record-decision", "SKILL.md")


def is_present(assistant: Assistant) -> bool:
    return assistant.folder.is_dir() or assistant.servers_file.exists() or any(map(shutil.which, assistant.programs))


def has_hooks(assistant: Assistant) -> bool:
    """Tell whether Keepwell's end-of-turn hook is in the assistant's settings."""
    text = assistant.hooks_file.read_bytes() if assistant.hooks_file.is_file() else b""
    return b"keepwell hook turn-end" in text or b'hook("turn-end"' in text


def edits_for(assistant: Assistant) -> Iterator[Edit]:
    title, file, skill_file = assistant.title, assistant.servers_file, assistant.skills_folder / SKILL
    server, old = launch.stdio_server(assistant), entry_in(file, assistant)
    url = isinstance(old, dict) and assistant.url_in(old)
    purpose = f"Connect {title}" + (f", in place of its entry for {url}" if url else "")
    yield Edit(
        purpose, file, lambda text: with_server(text, assistant, server, hide_key=True), f"server:{assistant.name}"
    )
    if plugin := assistant.plugin(launch.hook_words(assistant, "EVENT")):
        yield Edit(f"Install {title}'s plugin", assistant.hooks_file, lambda _: plugin)
    else:
        commands = {event: assistant.hook_line(launch.hook_words(assistant, event)) for event in assistant.events}
        hooks = partial(with_hooks, assistant=assistant, commands=commands)
        yield Edit(f"Install {title}'s hooks", assistant.hooks_file, hooks, "hooks")
    yield Edit(f"Install {title}'s skill", skill_file, partial(_with_skill, skill_file))


def _with_skill(file: Path, text: str) -> str:
    """A skill that the person has edited or deleted stays as they left it."""
    if text and "Keepwell" not in text and not journal.was_edited(file):
        raise ValueError("it holds another skill of the same name")
    is_theirs = (text or journal.was_edited(file)) and not journal.is_as_written(file)
    return text if is_theirs else (Path(__file__).parent / "skills" / SKILL).read_text("utf-8")
