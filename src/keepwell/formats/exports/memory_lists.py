"""The exports of mem0 and mcp-memory-service: JSON lists of memories with no links."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from keepwell.domain.errors import InvalidError
from keepwell.domain.transfer.records import MAX_TAG_LENGTH, Problem
from keepwell.formats.dates import read_date
from keepwell.formats.drafts import Draft, Findings, digest, make_origin
from keepwell.formats.values import one_line, tags_of, text_of

Item = dict[str, Any]

_MEM0_OWNERS = {"user_id": "user", "agent_id": "agent", "run_id": "run", "actor_id": "actor"}


def read_memory_list(path: str, data: object, findings: Findings) -> bool:
    """Read the data if it is such a list, and say whether it was."""
    if isinstance(data, list):
        items, header = data, {}
    elif isinstance(data, dict) and isinstance(listed := data.get("results", data.get("memories")), list):
        items, header = listed, data
    else:
        return False
    if not items:
        return False
    keys = {key for item in items if isinstance(item, dict) for key in item}
    if (
        "export_metadata" not in header
        and "memory" in keys
        and (header or keys & {"id", "created_at", "hash", "user_id"})
    ):
        _read_items(path, items, "memory", _mem0, findings)
    elif "export_metadata" in header or ("content" in keys and ("content_hash" in keys or "memories" in header)):
        _read_items(path, items, "content", _memory_service, findings)
    else:
        return False
    if header.get("next"):
        findings.problems.append(Problem(path, None, "This is one page of several. Export and import the others too."))
    return True


def _read_items(
    path: str, items: list[Any], text_key: str, describe: Callable[[Item, Draft], None], findings: Findings
) -> None:
    for number, item in enumerate(items, 1):
        place = f"item {number}"
        text = text_of(item.get(text_key)) if isinstance(item, dict) else ""
        if not text:
            findings.problems.append(Problem(path, place, f"Left out: it has no text in '{text_key}'."))
            continue
        draft = Draft("", path, place, body=text, tags=_metadata_tags(item.get("metadata")))
        draft.set_date(text_of(item.get("created_at")) or text_of(item.get("updated_at")))
        describe(item, draft)
        first_line, _, rest = text.partition("\n")
        if first_line.startswith("# "):
            draft.title, draft.body = first_line[2:], rest.lstrip("\n")
        findings.drafts.append(draft)


def _mem0(item: Item, draft: Draft) -> None:
    owners = [f"{name}:{text_of(item[key])}" for key, name in _MEM0_OWNERS.items() if text_of(item.get(key))]
    draft.origin = make_origin("mem0", text_of(item.get("id")) or digest("\n".join([*owners, draft.body])))
    draft.kind = "fact"
    draft.tags[:0] = tags_of([item.get("categories"), owners])
    if expiry := text_of(item.get("expiration_date")):
        try:
            draft.obsolete = read_date(expiry) < datetime.now(UTC).date()
        except InvalidError as error:
            draft.report(f"{error} The memory is taken not to have expired.")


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
    """Short texts are labels such as `project:ferry`. The rest is the other tool's bookkeeping."""
    if not isinstance(metadata, dict):
        return []
    labels = (one_line(f"{key}:{text}") for key, text in metadata.items() if key != "tags" and isinstance(text, str))
    fitting = [label for label in labels if len(label) <= MAX_TAG_LENGTH and "," not in label and label[-1] != ":"]
    return tags_of(metadata.get("tags")) + fitting
