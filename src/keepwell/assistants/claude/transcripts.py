"""Claude Code's transcripts. Most records with the role `user` are not the person's."""

import re
import time
from collections.abc import Iterator
from typing import Any

from keepwell.assistants.transcripts import edits
from keepwell.assistants.transcripts.exchanges import (
    Bookmark,
    Exchange,
    LineReader,
    Record,
    inside,
    key_of,
    moment,
    texts,
    without_tags,
)

_EDITING_TOOLS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}
_INJECTED = re.compile(r"<(system[-_]reminder|system_instruction|ide_\w+|local-command-[\w-]+|[\w-]+-hook)>")
_NOT_TYPED = re.compile(
    r"<(?:[\w-]+-(?:notification|message)|bash-\w+|local-command-[\w-]+|system-reminder|tick|channel"
    r"|scheduled-task|webhook-payload|other-session|child-session-event)[ >]"
    r"|\[Request interrupted|\w+ hook feedback:|Caveat: The messages below were generated"
    r"|This session is being continued from a previous|Another Claude session sent a message"
    r"|A session-scoped Stop hook is now active"
)
_AROUND_PASTED = re.compile(r'<pasted_content id="[^"]*">\n?|\n?</pasted_content(?: id="[^"]*")?>')
_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSynthetic", "sourceToolUseID")
_SETTLED_SECONDS = 600  # after which a prompt that still waits in the queue will never get a record of its own


def _typed(content: Any) -> str:
    """Return what the person typed of a message, or an empty text."""
    blocks = [without_tags(text, _INJECTED) for text in texts(content)]
    text = "\n".join(
        block for block in blocks if block and (block.startswith("<command-") or not _NOT_TYPED.match(block))
    )
    text = _AROUND_PASTED.sub("", text).strip()
    if text.startswith("<command-") and (name := inside(text, "command-name")):
        return f"/{name.lstrip('/')} {inside(text, 'command-args') or ''}".strip()
    return (text.startswith("<user-memory-input>") and inside(text, "user-memory-input")) or text


def _is_human(record: Record) -> bool:
    origin = record.get("origin")
    kind = origin.get("kind") if isinstance(origin, dict) else record.get("turnOrigin")
    is_prompt = record.get("commandMode", "prompt") == "prompt" and record.get("promptSource") != "system"
    # `sdk` is how a prompt arrives from `claude -p` and from an editor's extension.
    return kind in (None, "human", "user", "sdk") and is_prompt and not any(map(record.get, _FLAGS))


class ClaudeReader(LineReader):
    client = "claude"

    def __init__(self, name: str, state: Record | None = None) -> None:
        super().__init__(name, state)
        self._exchange_of: dict[str, Exchange] = {}  # by a record's id: two terminals can interleave in one file
        self._calls: dict[str, Any] = {}  # the arguments of edits that have no result yet
        self._queue: list[Exchange] = []
        self._steering: list[Exchange] = []  # taken from the queue in the middle of a turn
        self._commands: set[str] = set()  # slash commands that nothing has answered, such as /clear
        self._place: Record = {}

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        return kind == "queue-operation" or (kind in ("user", "assistant", "attachment") and "content" not in record)

    def is_noise(self, head: bytes) -> bool:
        return b'"type":"progress"' in head or head.startswith(b'{"type":"file-history')

    def read(self, record: Record) -> None:
        if "cwd" in record:
            self._place = {"cwd": record["cwd"], "branch": record.get("gitBranch") or None}
        match record["type"]:
            case "assistant":
                self._read_answer(record)
            case "user":
                self._read_user(record)
            case "attachment" if (attached := record["attachment"])["type"] == "queued_command":
                if _is_human(attached) and _is_human(record) and (prompt := _typed(attached["prompt"])):
                    self._begin(record, prompt)
            case "queue-operation":
                self._read_queue(record)
        if "uuid" in record and (parent := self._exchange_of.get(record.get("parentUuid", ""))):
            self._exchange_of.setdefault(record["uuid"], parent)

    def _exchange(self, record: Record, prompt: str) -> Exchange:
        original = record.get("forkedFrom") or {}  # what a fork has copied belongs to the conversation that said it
        key = original.get("messageUuid") or record.get("uuid") or key_of(record.get("timestamp"), prompt)
        conversation = original.get("sessionId") or record.get("sessionId") or record.get("session_id") or self.name
        return Exchange(self.client, conversation, key, moment(record.get("timestamp")), prompt, **self._place)

    def _begin(self, record: Record, prompt: str) -> Exchange:
        for waiting in (self._steering, self._queue):  # one prompt can leave both a queue's record and its own
            if same := next((each for each in waiting if each.prompt == prompt), None):
                waiting.remove(same)
                break
        self.open.append(exchange := self._exchange(record, "" if record.get("isSidechain") else prompt))
        exchange.bookmark = Bookmark(self.offset, {}) if exchange.prompt else None
        self._exchange_of[record.get("uuid") or exchange.key] = exchange
        return exchange

    def _current(self, record: Record) -> Exchange:
        """Return the exchange that a record goes on with. Without a prompt before it, that is one for its edits."""
        if (parent := self._exchange_of.get(record.get("parentUuid", ""))) is not None:
            return parent
        is_subagent = bool(record.get("isSidechain"))
        latest = (
            each for each in reversed(self.open) if each.key not in self._commands and (is_subagent or each.prompt)
        )
        return next(latest, None) or (self.open[-1] if self.open else self._begin(record, ""))

    def _read_queue(self, record: Record) -> None:
        prompt = _typed(record.get("content"))
        if record["operation"] == "enqueue":
            self._queue.append(self._exchange(record, prompt))
        elif record["operation"] == "popAll":  # the person took them back, to edit them
            self._queue.clear()
        elif self._queue:
            self._queue.remove(
                taken := next((each for each in self._queue if each.prompt == prompt != ""), self._queue[0])
            )
            if record["operation"] == "remove" and taken.prompt:
                self._steering.append(taken)

    def _read_user(self, record: Record) -> None:
        content = record["message"]["content"]
        results = (
            [block for block in content if block.get("type") == "tool_result"] if isinstance(content, list) else []
        )
        for result in results:
            arguments = self._calls.pop(result.get("tool_use_id"), None)
            if not result.get("is_error") and (made := list(_edits(record.get("toolUseResult"), arguments))):
                self._current(record).edits += made
        if results or not _is_human(record):
            return
        if record.get("isSidechain"):
            if not any(each.prompt for each in self.open):  # the first versions kept subagents in the same file
                self._begin(record, "")
        elif prompt := _typed(content):
            exchange = self._begin(record, prompt)
            if prompt.startswith("/") and any("<command-name>" in text for text in texts(content)):
                self._commands.add(exchange.key)

    def _read_answer(self, record: Record) -> None:
        exchange, message = self._current(record), record["message"]
        if self._steering and not record.get("isSidechain"):  # older versions give it no other record
            self.open += self._steering
            exchange, self._steering = self._steering[-1], []
        self._exchange_of[record.get("uuid", "")] = exchange
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        self._commands.discard(exchange.key)
        if not record.get("isSidechain"):
            for text in texts(message["content"]):
                exchange.say(text)
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block.get("type") == "tool_use" and block.get("name") in _EDITING_TOOLS:
                self._calls[block["id"]] = block["input"]

    def closed(self) -> Iterator[Exchange]:
        for exchange in super().closed():
            self._exchange_of = {id: each for id, each in self._exchange_of.items() if each is not exchange}
            if exchange.key not in self._commands:
                yield exchange

    def rest(self) -> Iterator[Exchange]:
        waiting = (each for each in (*self._steering, *self._queue) if (each.at or 0) < time.time() - _SETTLED_SECONDS)
        yield from (each for each in (*self.open, *waiting) if each.key not in self._commands)


def _edits(result: Any, arguments: Any) -> Iterator[edits.Edit]:
    if isinstance(result, dict) and isinstance(path := result.get("filePath"), str):
        if patch := result.get("structuredPatch"):
            yield edits.Edit(path, [edits.hunk(each["lines"], each.get("newStart")) for each in patch])
            return
        if result.get("type") == "create" and result.get("content"):
            yield edits.written(path, result["content"])
            return
    if arguments:
        yield from edits.from_arguments(arguments)
