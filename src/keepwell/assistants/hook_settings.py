"""Editing Keepwell's hooks in an assistant's settings."""

from collections.abc import Mapping
from typing import Any

from keepwell.assistants.base import Assistant, Event
from keepwell.assistants.settings import edited, parsed

_OURS = " -m keepwell hook "


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and _OURS in str(hook.get("command"))


def _commands(items: list[Any]) -> list[Any]:
    """Return the hooks of an event. Most assistants keep them in groups."""
    return [hook for item in items if isinstance(item, dict) for hook in item.get("hooks") or [item]]


def _without_ours(items: list[Any]) -> list[Any]:
    def rest(item: Any) -> Any:
        if isinstance(item, dict) and any(map(_is_ours, item.get("hooks") or ())):
            others = [hook for hook in item["hooks"] if not _is_ours(hook)]
            return item | {"hooks": others} if others else None
        return None if _is_ours(item) else item

    return [kept for kept in map(rest, items) if kept is not None]


def with_hooks(text: str, assistant: Assistant, commands: Mapping[Event, str]) -> str:
    """Return the settings with one hook of Keepwell's for each event."""

    def edit(settings: Any) -> None:
        if isinstance(settings, dict):
            settings.update({**assistant.hooks_preamble, **settings})
        if not isinstance(settings, dict) or not isinstance(events := settings.setdefault("hooks", {}), dict):
            raise ValueError("'hooks' is not a table of events")
        for event, command in commands.items():
            if not isinstance(items := events.setdefault(name := assistant.events[event], []), list):
                raise ValueError(f"'{name}' is not a list of hooks")
            if [hook["command"] for hook in _commands(items) if _is_ours(hook)] != [command]:
                events[name] = [*_without_ours(items), assistant.hook_item(event, command)]

    return edited(text, edit)


def with_hooks_as_in(earlier: str, text: str) -> str:
    """Return the settings without Keepwell's hooks, and without the lists that an earlier text did not have."""
    had = parsed(earlier).get("hooks")

    def edit(settings: Any) -> None:
        for event, items in list(settings.get("hooks", {}).items()):
            if isinstance(items, list) and (rest := _without_ours(items)) != items:
                settings["hooks"][event] = rest
                if not rest and event not in (had or ()):
                    del settings["hooks"][event]
        if had is None and not settings.get("hooks"):
            settings.pop("hooks", None)

    return edited(text, edit)
