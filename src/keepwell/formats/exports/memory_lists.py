"""The exports of mem0 and mcp-memory-service: JSON lists of memories with no links."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.messages import Message
from keepwell.domain.transfer.records import MAX_TAG_LENGTH, Problem
from keepwell.domain.written_dates import read_date
from keepwell.formats.drafts import Draft, Findings, digest, make_origin
from keepwell.formats.paths import JSON
from keepwell.formats.sources import File, Reader
from keepwell.formats.values import as_written, load_json, one_line, tags_of, text_of

Item = dict[str, Any]

_MEM0_OWNERS = {"user_id": "user", "agent_id": "agent", "run_id": "run", "actor_id": "actor"}


def _layout(data: object) -> tuple[list[Any], Item, str] | None:
    """Return the items, the header and the key of each item's text, if the data is such a list."""
    if isinstance(data, list):
        items, header = data, {}
    elif isinstance(data, dict) and isinstance(listed := data.get("results", data.get("memories")), list):
        items, header = listed, data
    else:
        return None
    keys, is_service = {key for item in items if isinstance(item, dict) for key in item}, "export_metadata" in header
    if not is_service and "memory" in keys and (header or keys & {"id", "created_at", "hash", "user_id"}):
        return items, header, "memory"
    if (is_service and items) or ("content" in keys and ("content_hash" in keys or "memories" in header)):
        return items, header, "content"
    return None


def read_memory_list(file: File, findings: Findings) -> None:
    items, header, text_key = _layout(file.json) or ([], {}, "")
    path, describe = file.path, _mem0 if text_key == "memory" else _memory_service
    for number, item in enumerate(items, 1):
        place = f"item {number}"
        text = text_of(item.get(text_key)) if isinstance(item, dict) else ""
        if not text:
            findings.problems.append(
                Problem(path, place, Message("Left out: it has no text in '{key}'.", key=text_key))
            )
            continue
        draft = Draft("", path, place, body=text, tags=_metadata_tags(item.get("metadata")), found=file.found)
        draft.metadata = _metadata(item.get("metadata"), draft)
        draft.set_date(text_of(item.get("created_at")) or text_of(item.get("updated_at")))
        describe(item, draft)
        first_line, _, rest = text.partition("\n")
        if first_line.startswith("# "):
            draft.title, draft.body = first_line[2:], rest.lstrip("\n")
        findings.drafts.append(draft)
    if header.get("next"):
        findings.problems.append(Problem(path, None, "This is one page of several. Export and import the others too."))


def _metadata(value: object, draft: Draft) -> Item:
    """Return a memory's metadata, which some stores export as JSON text."""
    with suppress(ValueError, KeepwellError):
        value = load_json(value) if isinstance(value, str) else value
    if value and not isinstance(value, dict):
        draft.report("Its metadata is not an object, so it is left out.")
    return as_written(value) if isinstance(value, dict) else {}


def _mem0(item: Item, draft: Draft) -> None:
    owners = [f"{name}:{text_of(item[key])}" for key, name in _MEM0_OWNERS.items() if text_of(item.get(key))]
    draft.origin = make_origin("mem0", text_of(item.get("id")) or digest("\n".join([*owners, draft.body])))
    draft.kind = "fact"
    draft.user = str(item["user_id"]) if text_of(item.get("user_id")) else ""
    draft.metadata |= {key: item[key] for key in (*_MEM0_OWNERS, "role") if text_of(item.get(key))}
    draft.tags[:0] = tags_of([item.get("categories"), owners])
    if expiry := text_of(item.get("expiration_date")):
        try:
            draft.obsolete = read_date(expiry) < datetime.now(UTC).date()
        except InvalidError as error:
            draft.report(Message("{reason} The memory is taken not to have expired.", reason=error.message))


def _memory_service(item: Item, draft: Draft) -> None:
    # The service identifies a memory by this hash, but old files hold wrong ones.
    draft.origin = make_origin("mcp-memory-service", digest(draft.body.lower()))
    draft.tags[:0] = tags_of(item.get("tags"))
    memory_type = text_of(item.get("memory_type"))
    if memory_type.lower() == "fact":
        draft.kind = "fact"
    elif memory_type.lower() != "note":
        draft.tags += tags_of(memory_type)


def _metadata_tags(metadata: object) -> list[str]:
    """Return a tag such as `project:ferry` for each short text in the metadata."""
    if not isinstance(metadata, dict):
        return []
    labels = (one_line(f"{key}:{text}") for key, text in metadata.items() if key != "tags" and isinstance(text, str))
    fitting = [label for label in labels if len(label) <= MAX_TAG_LENGTH and "," not in label and label[-1] != ":"]
    return tags_of(metadata.get("tags")) + fitting


READER = Reader(
    extensions=JSON, recognises=lambda file: bool(_layout(file.json)), read=read_memory_list, holds_many=True
)
