"""The answers of a REST or MCP call, as someone has saved them in a file."""

from contextlib import suppress
from typing import Any

from keepwell.domain.errors import KeepwellError
from keepwell.formats.sources import File
from keepwell.formats.values import load_json, object_of, objects_of, text_of


def answers_in(file: File) -> list[dict[str, Any]]:
    """Return each answer, without its JSON-RPC envelope. A file may have one on each line, or an event stream."""
    documents = [file.json]
    if file.json_error:
        lines = (line.removeprefix("data:").strip() for line in file.text.split("\n"))
        documents = [parsed(line) for line in lines if line.startswith("{")]
    listed = (item for document in documents for item in (objects_of(document) or [object_of(document)]))
    return [object_of(answer.get("result")) or answer for answer in listed]


def tool_texts(answer: dict[str, Any]) -> list[str]:
    """Return the texts of an MCP tool's result."""
    return [text_of(block.get("text")) for block in objects_of(answer.get("content")) if block.get("type") == "text"]


def parsed(text: str) -> Any:
    with suppress(ValueError, KeepwellError):
        return load_json(text)
    return None
