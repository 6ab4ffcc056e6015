"""Invented conversations, written as each assistant writes them, and records as the server takes them."""

import difflib
import json
import re
import time
from datetime import UTC, datetime
from uuid import uuid4

from keepwell.domain.history import Captured, FileEdit
from keepwell.operations.history import capturing, reading

RULE = "From now on, always use the staging database for migration tests, never the production one."


def captured(scope, prompt, answer="Done.", conversation="talk-1", **fields):
    """Store one exchange, and return its id."""
    fields = {"key": uuid4().hex, "at": time.time(), "client": "claude", "branch": "main"} | fields
    said = Captured(kind="exchange", prompt=prompt, answer=answer, conversation=conversation, **fields)
    capturing.store(scope, [said])
    return next(each.id for each in reading.conversation(scope, conversation) if each.said.key == said.key)


def with_edit(path):
    return {"files": (path,), "edits": (FileEdit(path, b"four", ((1, 2),)),)}


def committed(scope, message, **fields):
    fields = {"key": uuid4().hex, "at": time.time(), "commit": "abc1234" * 5} | fields
    return capturing.store(scope, [Captured(kind="commit", answer=message, **fields)])


def stamp(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def write_lines(file, records):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as stream:
        stream.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    return file


class Claude:
    """A conversation in Claude Code. Each method appends to its transcript, and an edit changes the real file too."""

    def __init__(self, home, root, id=None, branch="main"):
        self.id, self.root, self.branch, self._last = id or str(uuid4()), root, branch, None
        self.file = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root)) / f"{self.id}.jsonl"

    def add(self, type, content=None, **fields):
        parent, self._last = self._last, str(uuid4())
        message = {} if content is None else {"message": {"role": type, "content": content}}
        envelope = {"parentUuid": parent, "isSidechain": False, "cwd": str(self.root), "sessionId": self.id}
        envelope |= {"gitBranch": self.branch, "uuid": self._last, "timestamp": stamp(time.time())}
        write_lines(self.file, [envelope | {"type": type} | message | fields])
        time.sleep(0.002)  # a transcript's times have milliseconds
        return self

    def ask(self, prompt, answer=None):
        self.add("user", prompt)
        return self.say(answer) if answer else self

    def say(self, text):
        return self.add(
            "assistant", [{"type": "thinking", "thinking": "Hidden thoughts"}, {"type": "text", "text": text}]
        )

    def edit(self, path, text, **fields):
        file, call = self.root / path, f"toolu_{uuid4().hex}"
        result = {"filePath": str(file), "type": "create", "content": text, "structuredPatch": []}
        if file.exists():
            diff = "\n".join(difflib.unified_diff(file.read_text().splitlines(), text.splitlines(), lineterm=""))
            parts = re.split(r"(?m)^@@ \S+ \+(\d+).*\n", diff)
            hunks = [
                {"newStart": int(n), "lines": body.splitlines()}
                for n, body in zip(parts[1::2], parts[2::2], strict=True)
            ]
            result |= {"type": "update", "structuredPatch": hunks}
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        use = {"type": "tool_use", "id": call, "name": "Write", "input": {"file_path": str(file), "content": text}}
        self.add("assistant", [use], **fields)
        done = [{"type": "tool_result", "tool_use_id": call, "content": "Tool output"}]
        return self.add("user", done, toolUseResult=result, **fields)

    def hook_input(self, **fields):
        sent = {"session_id": self.id, "transcript_path": str(self.file), "cwd": str(self.root)}
        return json.dumps(sent | fields)

    def fork(self, home):
        fork = Claude(home, self.root, branch=self.branch)
        fork.file.write_text(self.file.read_text().replace(self.id, fork.id))
        fork._last = self._last
        return fork


def codex_lines(root, turns, *, paginated=True, id="thread-1", **meta):
    """`turns` maps a turn's id to its prompt and its answer. Each turn also sets `RETRIES = 3` in pay.py."""

    def line(type, **payload):
        return {"timestamp": stamp(time.time()), "type": type, "payload": payload}

    def event(type, /, **payload):
        return line("event_msg") | {"payload": {"type": type, **payload}}

    def injected(text):
        message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
        return line("response_item") | {"payload": message}

    changes = {f"{root}/pay.py": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-RETRIES = 5\n+RETRIES = 3\n"}}
    yield line("session_meta", id=id, cwd=str(root), git={"branch": "main"}, **meta)
    yield injected("# AGENTS.md instructions for the shop")
    for turn, (prompt, answer) in turns.items():
        yield line("turn_context", turn_id=turn, cwd=str(root))
        yield injected(prompt)
        if paginated:
            items = [
                {"type": "UserMessage", "id": "u", "content": [{"type": "text", "text": prompt}]},
                {"type": "Reasoning", "id": "r", "summary_text": ["Hidden thoughts"]},
                {"type": "CommandExecution", "id": "c", "aggregated_output": "Tool output"},
                {"type": "FileChange", "id": "f", "status": "completed", "changes": changes},
                {"type": "AgentMessage", "id": "a", "content": [{"type": "Text", "text": answer}]},
            ]
            yield from (event("item_completed", turn_id=turn, item=item) for item in items)
        else:
            yield event("user_message", message=prompt)
            yield event("agent_reasoning", text="Hidden thoughts")
            yield event("patch_apply_end", call_id="c", success=True, changes=changes)
            yield event("agent_message", message=answer)
        yield event("task_complete", turn_id=turn, last_agent_message=answer)


def gemini_lines(prompt, answer, id="gemini-1"):
    at = {"timestamp": stamp(time.time())}
    edit = {"file_path": "pay.py", "old_string": "RETRIES = 5", "new_string": "RETRIES = 3"}
    said = {"id": f"{id}-2", "type": "gemini", "content": answer, "thoughts": [{"description": "Hidden thoughts"}]} | at
    return [
        {"sessionId": id, "projectHash": "9f", "kind": "main"},
        {"id": f"{id}-0", "type": "user", "content": [{"text": "<session_context>Folders</session_context>"}]} | at,
        {"id": f"{id}-1", "type": "user", "content": [{"text": prompt}, {"text": "<hook_context>Hook</hook_context>"}]}
        | at,
        said,
        said | {"toolCalls": [{"id": "c", "name": "replace", "args": edit, "status": "success"}]},
        {"$set": {"summary": "A summary"}},
    ]


def cursor_lines(prompt, answer):
    edit = {"path": "pay.py", "old_string": "RETRIES = 5", "new_string": "RETRIES = 3"}
    asked = f"<attached_files>Tool output</attached_files>\n<user_query>\n{prompt}\n</user_query>"
    said = [{"type": "text", "text": answer}, {"type": "tool_use", "name": "StrReplace", "input": edit}]
    return [
        {"role": "user", "message": {"content": [{"type": "text", "text": asked}]}},
        {"role": "assistant", "message": {"content": said}},
    ]


def chatgpt_export(prompt, answer):
    def node(id, parent, role, text, **message):
        content = {"content_type": "text", "parts": [text]}
        return id, {"id": id, "parent": parent, "message": {"author": {"role": role}, "content": content, **message}}

    nodes = [
        node("s", None, "user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
        node("draft", "s", "user", "A prompt that was edited away"),
        node("a", "s", "user", prompt, create_time=1_790_000_000.5),
        node("t", "a", "tool", "Tool output"),
        node("m", "t", "assistant", "A note to its own memory", recipient="bio"),
        node("b", "m", "assistant", answer),
    ]
    return [{"conversation_id": "chat-1", "current_node": "b", "mapping": dict(nodes)}]


def claude_ai_export(prompt, answer):
    said = [{"type": "thinking", "thinking": "Hidden thoughts"}, {"type": "text", "text": answer}]
    messages = [
        {"uuid": "m1", "sender": "human", "created_at": "2026-12-01T10:00:00.000000Z", "text": prompt},
        {"uuid": "m2", "sender": "assistant", "text": f"Hidden thoughts {answer}", "content": said},
    ]
    return [{"uuid": "chat-2", "name": "Retries", "chat_messages": messages}]
