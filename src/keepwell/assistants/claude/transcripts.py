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
    RewoundError,
    inside,
    key_of,
    moment,
    texts,
    without_tags,
)
from keepwell.domain.history import PLAN, REFUSAL

_EDITING_TOOLS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}
_INJECTED = re.compile(r"<(system[-_]reminder|system_instruction|ide_\w+|local-command-[\w-]+|[\w-]+-hook)>")
_NOT_TYPED = re.compile(
    r"<([\w-]+-(?:notification|message)|bash-\w+|local-command-[\w-]+|system-reminder|tick|channel"
    r'|scheduled-task|webhook-payload|other-session|child-session-event)[ >](?s:.*)</\1>|\{"task_id":'
    r"|\[Request interrupted|\w+ hook feedback:|Caveat: The messages below were generated"
    r"|This session is being continued from a previous|Another Claude session sent a message"
    r"|A session-scoped Stop hook is now active"
)
_AROUND_PASTED = re.compile(r'<pasted_content id="[^"]*">\n?|\n?</pasted_content(?: id="[^"]*")?>')
_AFTER_A_PLAN = re.compile(r"\s*If you need specific details from before exiting plan mode(?s:.*)")
_REASON = re.compile(r"the user said:\n(?s:(.*?))(?:\n\nNote: The user's next message(?s:.*))?$")
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSynthetic", "sourceToolUseID")
_SETTLED_SECONDS = 600  # after which a prompt that still waits in the queue will never get a record of its own


def _typed(content: Any) -> str:
    """Return what the person typed of a message, or an empty text."""
    blocks = [without_tags(text, _INJECTED) for text in texts(content)]
    text = "\n".join(
        block for block in blocks if block and (block.startswith("<command-") or not _NOT_TYPED.match(block))
    )
    text = _AFTER_A_PLAN.sub("", _AROUND_PASTED.sub("", text)).strip()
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
    """The records form a tree. Going back starts another branch, and two terminals can interleave in one file."""

    client = "claude"

    def __init__(self, name: str, state: Record | None = None) -> None:
        super().__init__(name, state)
        self._exchange_of: dict[str, Exchange] = {}  # by a record's id
        self._follows: dict[str, Exchange] = {}  # the exchange before each one, by its key
        self._after: dict[str, Exchange] = {}  # the latest prompt that has followed a record, by the record's id
        self._left: set[str] = set()  # the keys of the exchanges that the person went back to before
        self._calls: dict[str, Record] = {}  # the calls of tools that have no result yet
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
        if "uuid" in record and (parent := self._parent(record)):
            self._exchange_of.setdefault(record["uuid"], parent)

    def _parent(self, record: Record) -> Exchange | None:
        return self._exchange_of.get(record.get("parentUuid") or record.get("logicalParentUuid") or "")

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
        exchange = self._exchange(record, "" if record.get("isSidechain") else prompt)
        if exchange.prompt:
            exchange.bookmark = Bookmark(self.offset, {})
            self._branch(record, exchange)
        self.exchanges.append(exchange)
        self._exchange_of[record.get("uuid") or exchange.key] = exchange
        return exchange

    def _branch(self, record: Record, exchange: Exchange) -> None:
        """A second prompt after the same record takes the first one back, unless that one's branch goes on."""
        if parent := self._parent(record):
            self._follows[exchange.key] = parent
        elif self.is_resumed and self.exchanges and record.get("parentUuid"):
            raise RewoundError
        while self._left and parent:
            self._left.discard(parent.key)
            parent = self._follows.get(parent.key)
        if (parent_id := record.get("parentUuid")) and record["type"] == "user":
            if (earlier := self._after.get(parent_id)) and earlier.key != exchange.key:
                self._left.add(earlier.key)
            self._after[parent_id] = exchange

    def _current(self, record: Record) -> Exchange:
        """Return the exchange that a record goes on with. Without a prompt before it, that is one for its edits."""
        if (parent := self._parent(record)) is not None:
            return parent
        is_subagent, known = bool(record.get("isSidechain")), self.exchanges
        latest = (each for each in reversed(known) if each.key not in self._commands and (is_subagent or each.prompt))
        return next(latest, None) or (known[-1] if known else self._begin(record, ""))

    def _read_queue(self, record: Record) -> None:
        """A command in the queue is no prompt. One that has an answer gets a record of its own when it runs."""
        prompt = "" if _COMMAND.match(typed := _typed(record.get("content"))) else typed
        if record["operation"] == "enqueue":
            self._queue.append(self._exchange(record, prompt))
        elif record["operation"] == "popAll":  # the person took them back, to edit them
            self._queue.clear()
        elif self._queue:
            taken = next(
                (each for each in self._queue if each.prompt == prompt and record.get("content")), self._queue[0]
            )
            self._queue.remove(taken)
            if record["operation"] == "remove" and taken.prompt:
                self._steering.append(taken)

    def _read_user(self, record: Record) -> None:
        content = record["message"]["content"]
        results = [each for each in content if each.get("type") == "tool_result"] if isinstance(content, list) else []
        for result in results:
            self._read_result(record, result)
        if results or not _is_human(record):
            return
        if record.get("isSidechain"):
            if not any(each.prompt for each in self.exchanges):  # the first versions kept subagents in the same file
                self._begin(record, "")
        elif prompt := _typed(content):
            exchange = self._begin(record, prompt)
            if prompt.startswith("/") and any("<command-name>" in text for text in texts(content)):
                self._commands.add(exchange.key)

    def _read_result(self, record: Record, result: Record) -> None:
        """Keep what a tool has edited, and what the person has chosen, approved or refused in its dialog."""
        call, outcome = self._calls.pop(result.get("tool_use_id", ""), {}), record.get("toolUseResult")
        details = (call.get("input") or {}) | (outcome if isinstance(outcome, dict) else {})
        if result.get("is_error"):
            text = "".join(texts(result.get("content")))
            if text.startswith("The user doesn't want") and (reason := _REASON.search(text)) and reason[1].strip():
                self._current(record).replies.append(REFUSAL + reason[1].strip())
        elif call.get("name", "AskUserQuestion") == "AskUserQuestion" and isinstance(details.get("answers"), dict):
            options = (option for each in details.get("questions") or () for option in each.get("options") or ())
            meanings = {option["label"]: f" ({option['description']})" for option in options if "description" in option}
            for question, choice in details["answers"].items():
                self._current(record).choose(question, choice.removesuffix(" (Recommended)") + meanings.get(choice, ""))
        elif call.get("name") == "ExitPlanMode" and details.get("plan") and not record.get("isSidechain"):
            self._current(record).say(PLAN + details["plan"])
        elif made := list(_edits(outcome, call.get("input") if call.get("name") in _EDITING_TOOLS else None)):
            self._current(record).edits += made

    def _read_answer(self, record: Record) -> None:
        exchange, message = self._current(record), record["message"]
        if self._steering and not record.get("isSidechain"):  # older versions give it no other record
            self._follows |= {each.key: exchange for each in self._steering}
            self.exchanges += self._steering
            exchange, self._steering = self._steering[-1], []
        self._exchange_of[record.get("uuid", "")] = exchange
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        self._commands.discard(exchange.key)
        self._left.discard(exchange.key)
        if not record.get("isSidechain"):
            for text in texts(message["content"]):
                exchange.say(text)
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block.get("type") == "tool_use":
                self._calls[block["id"]] = block

    def finished(self) -> list[Exchange]:
        for each in self.exchanges:
            each.taken_back = each.key in self._left or bool(
                (before := self._follows.get(each.key)) and before.taken_back
            )
        waiting = (each for each in (*self._steering, *self._queue) if (each.at or 0) < time.time() - _SETTLED_SECONDS)
        return [each for each in (*self.exchanges, *waiting) if each.key not in self._commands]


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
