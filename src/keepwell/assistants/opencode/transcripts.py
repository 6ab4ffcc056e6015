"""opencode's database. It also holds credentials, so only the tables of conversations are read."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from keepwell.assistants.transcripts import edits
from keepwell.assistants.transcripts.exchanges import Exchange, LineReader, Record, moment

_EDITING_TOOLS = {"edit", "write", "multiedit", "patch", "apply_patch"}
_OVERLAP = 60_000  # A conversation is read again if it changed up to so many milliseconds before the last reading.

# Each query lists the messages of the conversations that have changed. Version 1 has a row for each part of a message.
_MESSAGES = {
    "session": """
        SELECT s.id, s.parent_id, s.directory, s.revert, s.time_updated, m.id, m.time_created,
            json_extract(m.data, '$.role'), p.data
        FROM session s JOIN message m ON m.session_id = s.id JOIN part p ON p.message_id = m.id
        WHERE s.time_updated > ? ORDER BY s.id, m.time_created, m.id, p.id""",
    "session_v2": """
        SELECT s.id, s.parent_id, s.directory, s.revert, s.time_updated, m.id, m.time_created, m.type, m.data
        FROM session_v2 s JOIN session_message m ON m.session_id = s.id
        WHERE s.time_updated > ? ORDER BY s.id, m.seq""",
}
_COLUMNS = ("session", "parent", "cwd", "revert", "updated", "id", "at", "role")


class OpencodeReader(LineReader):
    client = "opencode"
    drops_turns_taken_back = True

    def __init__(self, name: str, state: Record | None = None) -> None:
        super().__init__(name, state)
        self._session: str | None = None
        self._is_reverted = False

    @staticmethod
    def recognises(record: Record) -> bool:
        return False

    @staticmethod
    def is_database(file: Path) -> bool:
        return file.match("opencode*.db")

    def records_in(self, database: Path) -> Iterator[Record]:
        since = self.state.get("updated", 0) - _OVERLAP
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            for table in (table for table in _MESSAGES if table in tables):
                for columns, rows in groupby(connection.execute(_MESSAGES[table], [since]), key=lambda row: row[:-1]):
                    yield dict(zip(_COLUMNS, columns, strict=True), parts=[row[-1] for row in rows])

    def read(self, record: Record) -> None:
        self.state["updated"] = max(self.state.get("updated", 0), record["updated"])
        is_first, self._session = record["session"] != self._session, record["session"]
        # Turns that were undone stay until the next prompt, and the conversation names the first of them.
        undone_from = json.loads(record["revert"] or "{}").get("messageID")
        self._is_reverted = record["id"] == undone_from or (self._is_reverted and not is_first)
        parts = [part for data in map(json.loads, record["parts"]) for part in _parts_of(data)]
        said = [part["text"] for part in parts if part.get("type", "text") == "text" and _is_said(part)]
        if is_first or (record["role"] == "user" and said):
            prompt = _unquoted("\n".join(said).strip()) if record["role"] == "user" and not record["parent"] else ""
            conversation, at = record["parent"] or record["session"], moment(record["at"])
            self.exchanges.append(Exchange(self.client, conversation, record["id"], at, prompt, record["cwd"]))
            self.exchanges[-1].taken_back = self._is_reverted
        if record["role"] == "assistant":
            for text in said:
                self.exchanges[-1].say(text)
            for part in (part for part in parts if part.get("type") == "tool"):
                self._read_call(part.get("tool") or part["name"], part["state"])

    def _read_call(self, tool: str, state: Record) -> None:
        if state["status"] == "completed" and tool in _EDITING_TOOLS:
            self.exchanges[-1].edits += edits.from_arguments(state["input"])
        elif state["status"] == "completed" and tool == "question":
            for asked, chosen in zip(state["input"]["questions"], state["metadata"]["answers"], strict=False):
                self.exchanges[-1].choose(asked["question"], ", ".join(chosen))


def _parts_of(data: Record) -> list[Record]:
    return data["content"] if isinstance(data.get("content"), list) else [data]


def _is_said(part: Record) -> bool:
    return bool(part.get("text")) and not (part.get("synthetic") or part.get("ignored"))


def _unquoted(prompt: str) -> str:
    """`opencode run` puts an argument that has spaces in quotes."""
    is_wrapped = prompt[:1] == prompt[-1:] == '"' and '"' not in prompt[1:-1].replace('\\"', "")
    return prompt[1:-1].replace('\\"', '"') if is_wrapped else prompt
