"""Codex's rollouts: the paginated format, the legacy one, and the first one, which had no events."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keepwell.assistants.transcripts import edits
from keepwell.assistants.transcripts.exchanges import (
    Bookmark,
    Exchange,
    LineReader,
    Record,
    RewoundError,
    inside,
    key_of,
    moment,
    texts,
    without_tags,
)

_NOISE = re.compile(
    rb'"type":"(?:compacted|reasoning|Reasoning|token_count|world_state|CommandExecution|exec_command_end)"'
)
_NOT_TYPED = re.compile(
    r"# AGENTS\.md|<(?:environment_context|user_instructions|INSTRUCTIONS|skill|recommended_plugins|turn_aborted"
    r"|subagent_notification|user_shell_command|user_action|hook_prompt|heartbeat"
    r"|realtime_delegation|[\w-]+[_-]context)[ >]"
)
_INJECTED = re.compile(r"<(in-app-browser-context)(?: [^<>]*)?>")
_REQUEST = re.compile(r"(?m)^## My request(?: for Codex)?:\s")  # an editor puts its open files before this line
_IMPORTED_TURN = "external-import-turn-"  # /import copies other assistants' conversations, with their tools' output.
_FAILED = re.compile(
    r'verification failed|"exit_code": ?[1-9]|[Ee]xit code: [1-9]|exited with code [1-9]|rejected|aborted'
)


def _typed(message: str) -> str:
    """Return what the person typed of a message, or an empty text."""
    text = without_tags(message, _INJECTED)
    if text.startswith("<send_user_message_question_reply>"):  # their answers to a form, beside its questions
        return "\n".join(each["answer"] for each in json.loads(inside(text, "send_user_message_question_reply") or ""))
    text = _REQUEST.split(text, 1)[-1].strip() if text.startswith("#") else text
    return "" if _NOT_TYPED.match(text) else text


class CodexReader(LineReader):
    client = "codex"

    def __init__(self, name: str, state: Record | None = None) -> None:
        super().__init__(name, state)
        self._patches: dict[str, list[edits.Edit]] = {}  # by the id of a call that has no result yet
        self._questions: dict[str, str] = {}  # by their ids
        self._last_source = ""

    @staticmethod
    def recognises(record: Record) -> bool:
        return "payload" in record or record.keys() >= {"id", "instructions"}

    @staticmethod
    def state_at(file: Path) -> Record:
        return {"file": str(file)}

    def is_noise(self, head: bytes) -> bool:
        return _NOISE.search(head) is not None

    def read(self, record: Record) -> None:
        state, payload = self.state, record.get("payload", record)
        kind = record.get("type", "session_meta" if "instructions" in record else None)
        if kind == "session_meta":
            self._read_meta(payload)
        elif record.get("ordinal", state.get("own_from", 0)) < state.get("own_from", 0):
            return  # a subagent's file opens with a copy of its parent's lines
        elif kind in ("turn_context", "event_msg"):
            if payload.get("turn_id") not in (None, state.get("turn")):
                state.update(turn=payload["turn_id"], prompts=0)
            if str(state.get("turn")).startswith(_IMPORTED_TURN):
                return
            if kind == "turn_context":
                state["cwd"] = payload.get("cwd") or state.get("cwd")
            else:
                self._read_event(record, payload["item"] if payload["type"] == "item_completed" else payload)
        elif kind == "message":
            self._read_first_format(record)
        else:
            self._read_call(record, payload)

    def _read_meta(self, meta: Record) -> None:
        state, git = self.state, meta.get("git") or {}
        if "conversation" not in state:  # any later one was copied from a parent
            source = meta.get("source")
            is_subagent = meta.get("thread_source") == "subagent" or (isinstance(source, dict) and "subagent" in source)
            spawned = re.search(r'"parent_thread_id": "([^"]+)"', json.dumps(meta)) if is_subagent else None
            root = meta.get("session_id") if meta.get("session_id") != meta["id"] else None
            state["conversation"] = (is_subagent and (root or (spawned and spawned[1]))) or meta["id"]
            state.update(is_subagent=is_subagent, own_from=meta.get("subagent_history_start_ordinal") or 0)
            state.update(cwd=meta.get("cwd"), branch=git.get("branch"), remote=git.get("repository_url"))
            state["started"] = meta.get("timestamp")
            self.exchanges += _reverted(Path(state["file"]), meta)
        if "prompts" not in state or not self.exchanges:
            state["chain"] = meta.get("forked_from_id") or meta["id"]

    def _read_event(self, record: Record, event: Record) -> None:
        match event["type"]:
            case "user_message" | "UserMessage" if event.get("kind", "plain") == "plain":
                self._begin(record, "\n".join(texts(event.get("message") or event.get("content"))), event["type"])
            case "agent_message" | "AgentMessage" | "Plan":
                said = texts(event.get("message") or event.get("content") or event.get("text"))
                self._current(record).say("\n".join(said))
            case "thread_rolled_back":
                standing = [each for each in self.exchanges if each.prompt and not each.taken_back]
                if self.is_resumed and event["num_turns"] > len(standing):
                    raise RewoundError
                for exchange in standing[::-1][: event["num_turns"]]:
                    exchange.taken_back = True
            case "patch_apply_end" | "FileChange":
                self._patches.pop(event.get("call_id") or event.get("id", ""), None)
                if event.get("success", True) and event.get("status", "completed") == "completed":
                    self._current(record).edits += _changes(event.get("changes") or {})

    def _read_first_format(self, record: Record) -> None:
        for text in texts(record["content"]):
            if record["role"] == "assistant":
                self._current(record).say(text)
            elif text.startswith("<environment_context>"):
                self.state["cwd"] = inside(text, "cwd") or self.state.get("cwd")
            elif record["role"] == "user":
                self._begin(record, text, "message")

    def _read_call(self, record: Record, item: Record) -> None:
        """Read the person's answers to the model's questions, and patches, which older versions record only here."""
        if item.get("type") in ("custom_tool_call", "function_call"):
            if "*** Begin Patch" in (given := item.get("input") or item["arguments"]):
                patch = given if "input" in item else next(_patches_in(json.loads(given)))
                self._patches[item["call_id"]] = edits.from_patch(patch)
            elif item.get("name") == "request_user_input":
                self._questions = {each["id"]: each["question"] for each in json.loads(given)["questions"]}
        elif self._questions and str(item.get("output")).startswith('{"answers"'):
            for id, chosen in json.loads(item["output"])["answers"].items():
                self._current(record).choose(self._questions[id], ", ".join(chosen["answers"]))
        elif (made := self._patches.pop(item.get("call_id", ""), None)) and not _FAILED.search(
            str(item["output"])[:300]
        ):
            self._current(record).edits += made

    def _begin(self, record: Record, text: str, source: str) -> None:
        state, prompt = self.state, _typed(text)
        is_echo = source != self._last_source and bool(self.exchanges) and self.exchanges[-1].prompt == prompt
        if not prompt or state.get("is_subagent") or is_echo:
            return
        bookmark, self._last_source = Bookmark(self.offset, dict(state)), source
        # A fork copies turns under new times. Without a turn's id, the prompts so far tell a copy from a repetition.
        state.update(chain=key_of(state.get("chain"), prompt), prompts=state.get("prompts", 0) + 1)
        has_id = len(str(state.get("turn"))) > 20  # some versions only count the turns
        self._open(
            record, key_of(state["turn"], state["prompts"]) if has_id else state["chain"], prompt
        ).bookmark = bookmark

    def _open(self, record: Record, key: str, prompt: str) -> Exchange:
        state = self.state
        at = moment(record.get("timestamp") or state.get("started"))
        place = state.get("cwd"), state.get("branch"), state.get("remote")
        self.exchanges.append(Exchange(self.client, state.get("conversation", self.name), key, at, prompt, *place))
        return self.exchanges[-1]

    def _current(self, record: Record) -> Exchange:
        key = key_of(self.name, self.state.get("turn"))
        is_going_on = self.exchanges and (self.exchanges[-1].prompt or self.exchanges[-1].key == key)
        return self.exchanges[-1] if is_going_on else self._open(record, key, "")


def _reverted(file: Path, meta: Record) -> list[Exchange]:
    """Return the turns that were taken back, if this file goes on from the middle of the thread's earlier file."""
    from keepwell.assistants.transcripts.reading import Transcript  # That module loads this one.

    base = meta.get("history_base") or {}
    if meta.get("forked_from_id") or not re.fullmatch(r"[\w-]+", str(base.get("thread_id", ""))):
        return []
    root = next((folder for folder in file.parents if folder.name == "sessions"), file.parent)
    earlier = (each for each in root.rglob(f"rollout-*{base['thread_id']}.jsonl*") if each.name < file.name)
    return [
        Exchange(each.client, each.conversation, each.key, each.at, "", each.cwd, taken_back=True)
        for other in earlier
        for each in Transcript(other).exchanges()
        if each.conversation == meta["id"] and each.bookmark and each.bookmark.offset >= base["end_byte_offset"]
    ]


def _changes(changes: Record) -> Iterator[edits.Edit]:
    for path, change in changes.items():
        change = change.get("add") or change.get("update") or change  # the first spelling had the type as a key
        if "unified_diff" in change:
            yield edits.from_diff(change.get("move_path") or path, change["unified_diff"])
        elif change.get("type", "add") == "add" and "content" in change:
            yield edits.written(path, change["content"])


def _patches_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _patches_in(each)
    elif "*** Begin Patch" in str(value):
        yield value
