"""How each coding assistant writes hooks in its settings."""

from collections.abc import Mapping
from typing import Any

from keepwell.formats.assistants.settings import edited, parsed

TIMEOUT_SECONDS = 10
_OURS = " -m keepwell hook "


def _item(client: str, command: str) -> dict[str, Any]:
    if client == "cursor":
        return {"command": command, "timeout": TIMEOUT_SECONDS}
    if client == "gemini":  # it counts milliseconds, and shows a hook by its name
        return {
            "hooks": [{"name": "keepwell", "type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1000}]
        }
    return {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and _OURS in str(hook.get("command"))


def _commands(items: list[Any]) -> list[Any]:
    """Return the hooks of an event. All assistants but Cursor keep them in groups."""
    return [hook for item in items if isinstance(item, dict) for hook in item.get("hooks") or [item]]


def _without_ours(items: list[Any]) -> list[Any]:
    def rest(item: Any) -> Any:
        if isinstance(item, dict) and any(map(_is_ours, item.get("hooks") or ())):
            others = [hook for hook in item["hooks"] if not _is_ours(hook)]
            return item | {"hooks": others} if others else None
        return None if _is_ours(item) else item

    return [kept for kept in map(rest, items) if kept is not None]


def with_hooks(text: str, client: str, commands: Mapping[str, str]) -> str:
    """Return the settings with one hook of Keepwell's for each event. `commands` maps an event's name to its line."""

    def edit(settings: Any) -> None:
        if client == "cursor" and isinstance(settings, dict):
            settings.setdefault("version", 1)
        if not isinstance(settings, dict) or not isinstance(events := settings.setdefault("hooks", {}), dict):
            raise ValueError("'hooks' is not a table of events")
        for event, command in commands.items():
            if not isinstance(items := events.setdefault(event, []), list):
                raise ValueError(f"'{event}' is not a list of hooks")
            if [hook["command"] for hook in _commands(items) if _is_ours(hook)] != [command]:
                events[event] = [*_without_ours(items), _item(client, command)]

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
