"""Arguments with which any declared tool or route can be called."""

import base64
import json
import time
from datetime import date
from typing import NamedTuple
from uuid import uuid4

from keepwell.domain.transfer.archives import ArchivedEntry, ArchivedVersion
from keepwell.formats.exports.archive import Manifest, write_archive
from keepwell.operations.history import proposals
from keepwell.transport.actions.declarations import Tool
from tests.support.transcripts import RULE, captured, with_edit

SECRET = "zanzibar"


def name_of(action):
    return action.name if isinstance(action, Tool) else f"{action.methods[0]} {action.path}"


class Stock(NamedTuple):
    """A scope with something of everything in it."""

    scope_id: int
    entries: list
    attachment_id: int
    snapshot_id: str
    watch_id: str
    trashed_id: int
    record_id: int
    conversation: str
    proposal_id: int


def said(scope, word):
    """Capture an exchange with a proposal, and return its id, its conversation's and its proposal's."""
    name = f"talk-{uuid4().hex}"
    rule = RULE.replace("staging", f"ledger {word} {name[-6:]}")
    record_id = captured(scope, rule, f"The ledger is {word}.", name, branch="ledger", **with_edit(f"{word}.py"))
    return record_id, name, proposals.waiting(scope, 1)[0].id


def vault_arguments(action, near, far):
    one, other = near.entries[0].uid, far.entries[1].uid
    link = {"from_id": one, "to_id": other}
    return {
        **dict.fromkeys(["id", "seed_id", "from_id", "a_id", "canonical_id", "primary_id", "entity_id"], one),
        **dict.fromkeys(["to_id", "b_id", "alias_id"], other),
        **dict.fromkeys(["memory_ids", "alias_ids"], (one, other)),
        **({"id": near.watch_id, "mode": "delete"} if action.name == "memory_watch" else {}),
        "snapshot_id": near.snapshot_id,
        "schema": "memoryvault_export_v1",
        "data": {"memories": [{"id": one, "content": "Ledger anew"}], "memory_links": [link]},
        "confirm": "PURGE ALL DATA",
        "older_than_days": 0,
        "since_version": "0.0.1",
        "tool": "memory_get",
    }


def a_part():
    version = ArchivedVersion(number=1, written_at=1, text="# Ledger moved", event_date=date(2020, 1, 1))
    entry = ArchivedEntry(uid=uuid4().hex, versions=(version,), confidence=1, importance=1, created_at=1)
    return base64.b64encode(write_archive(Manifest(name="", entries=(entry,)), {})).decode()


def native_arguments(action, near, far):
    target = far.entries[1].id
    return {
        "entries": [{"text": "# Ledger anew", "links": [{"type": "refines", "entry_id": target}], "replaces": target}],
        **({"entry_id": near.trashed_id} if action.name == "restore_entry" else {}),
        **dict.fromkeys(["metadata", "where"], "{}"),
        "type": "refined_by" if action.name == "remove_link" else "replaces",
        **dict.fromkeys(["target", "replaces"], target),
        **({"replaces": [target], "keeps": []} if action.name == "keepwell_settle" else {}),
        "messages": [{"role": "user", "content": "Ledger anew"}],
        "ref": "LEDGER-1",
        "refs": [],
        "date": "2020-01-01",
        "cursor": "",
        "version": 1,
        **({"content": a_part()} if action.name == "import_part" else {}),
        "record_id": near.record_id,
        "conversation": near.conversation if action.name != "recall_for_prompt" else "",
        "prompt": "What is the ledger, and what does it use for migration tests?",
        "paths": [f"{SECRET}.py"],
        "commits": ["abc1234" * 5],
        "kind": "exchange" if "history" in action.name else "note",
        **dict.fromkeys(["proposal_id", "proposal"], near.proposal_id),
        "ids": [near.record_id, far.record_id] if action.name == "read_history" else [near.entries[0].id, target],
        **(
            {"records": [{"kind": "commit", "key": "k", "at": time.time(), "answer": "Ledger", "commit": "abc"}]}
            if action.name == "capture_history"
            else {}
        ),
    }


def mem0_arguments(near):
    uid = near.entries[0].uid
    return {
        "memory_id": uid,
        "memories": json.dumps([{"memory_id": uid, "text": "Ledger anew"}]),
        "messages": [{"role": "user", "content": "Ledger anew"}],
        "filters": '{"user_id": "*"}',
        "metadata": '{"team": "web"}',
        **dict.fromkeys(["start_date", "timestamp", "reference_date"], "2020-01-01"),
        **dict.fromkeys(["end_date", "expiration_date"], "2999-01-01"),
        "fields": ["memory"],
        "page": 1,
    }


def arguments_for(action, scope_id, near, far):
    """Two ways to call: with only what is required, and with all. Ids of the call's subject come from `near`."""
    relation = {"type": "replaces", "target": far.entries[1].id}
    ref = {"type": "issue", "value": "LEDGER-1"}
    by_name = {
        "scope_id": scope_id,
        "scope": scope_id,
        "records": [{"origin": "file:ledger.md", "text": "# Ledger imported"}],
        "dry_run": False,
        "listings": [],
        **({"name": "ledger.md", "content": "IyBMZWRnZXI="} if action.name == "import_file" else {}),
        "files": [{"value": "ledger.py", "at": "abcdef0"}],
        "pins": [ref | {"repo_id": "abcdef0"}],
        "anchored": [far.entries[0].id],
        "tickets": ["LEDGER-1"],
        "entry_id": near.entries[0].id,
        "attachment_id": near.attachment_id,
        "replaced_by": far.entries[1].id,
        "entries": [
            {"entry_text": "# Ledger anew", "relations": [relation]},
            {"entry_text": "x", "replaced_by": relation["target"]},
        ],
        "related_to": {"entry_id": near.entries[0].id},
        "ref": ref,
        "filter": {"any": ["ledger"]},
        "offset": 0,
        "page": 1,
        "date_from": "2020-01-01",
        "event_date": "2020-01-01",
        **dict.fromkeys(["date_to", "as_of"], "2999-01-01"),
        **{name: [relation] for name in ("add_relations", "remove_relations")},
        **{name: [ref] for name in ("add_refs", "remove_refs")},
    }

    if action.dialect.name == "memoryvault":
        by_name = vault_arguments(action, near, far)
    elif action.dialect.name == "mem0":
        by_name = mem0_arguments(near)
    elif action.dialect.name == "keepwell":
        by_name |= native_arguments(action, near, far) | {"name": by_name.get("name", "Ledger")}

    def sample(name, schema):
        if name in by_name:
            return by_name[name]
        if schema["type"] == "array":
            return [sample(name, schema["items"])]
        plain = {"string": "ledger", "integer": 3, "number": 0.5, "boolean": True}
        return schema["enum"][0] if "enum" in schema else plain[schema["type"]]

    everything = {name: sample(name, schema) for name, schema in action.schema["properties"].items()}
    yield {name: everything[name] for name in action.schema.get("required", ())}
    yield everything
    yield {name: value for name, value in everything.items() if name not in ("replaced_by", "related_to")}
