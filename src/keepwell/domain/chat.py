"""Chat messages, in the shapes that the APIs of language models use."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from keepwell.domain.entries import MAX_TEXT_LENGTH
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked

MAX_MESSAGES = 500  # in one call
ROLE = "role"  # An entry's metadata says under this key who wrote its message.
ASSISTANTS = ("assistant", "ai", "model")

_MAX_ROLE_LENGTH = 100
_UNSPOKEN = ("system", "developer", "tool", "function")  # These hold instructions, recalled memories and tool output.
_STEPS = ("tool", "function", "reasoning", "thinking", "redacted")  # the first word of such a part's type


class ChatMessage(NamedTuple):
    role: str
    text: str

    @property
    def is_by_assistant(self) -> bool:
        return self.role in ASSISTANTS


def spoken(messages: Sequence[Any]) -> list[ChatMessage]:
    """Return what the people and the assistant said. Images, documents and calls of tools are left out."""
    if not 1 <= len(messages) <= MAX_MESSAGES:
        raise InvalidError("must hold 1 to {limit} messages", "messages", limit=MAX_MESSAGES)
    said, has_files = [], False
    for position, message in enumerate(messages):
        field = f"messages[{position}]"
        is_whole = isinstance(message, dict) and ("content" in message or "tool_calls" in message)
        if not (is_whole and isinstance(message.get(ROLE), str)):
            raise InvalidError("must be an object with a role and a content", field)
        role = checked(message[ROLE].strip().lower(), f"{field}.role", _MAX_ROLE_LENGTH, required=True)
        parts = [] if role in _UNSPOKEN else _parts(message.get("content"))
        has_files |= None in parts
        if (text := "\n".join(filter(None, parts))).strip():
            said.append(ChatMessage(role, checked(text, f"{field}.content", MAX_TEXT_LENGTH)))
    if has_files and not said:
        raise InvalidError("must hold text. Keepwell does not read images, documents or their addresses", "messages")
    return said


def _parts(content: Any) -> list[str | None]:
    """Return the text of each part of a content, or None for a part that is a file."""
    parts = content if isinstance(content, list) else [] if content is None else [content]
    parts = [part for part in parts if not (isinstance(part, dict) and str(part.get("type")).startswith(_STEPS))]
    values = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [value if isinstance(value, str) else None for value in values]
