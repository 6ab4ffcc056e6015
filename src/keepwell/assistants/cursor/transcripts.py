"""Cursor's agent transcripts. Their lines have no id and no folder, and only newer prompts tell their time."""

import re
from datetime import datetime, timedelta, timezone
from pathlib import Path

from keepwell.assistants.transcripts import edits
from keepwell.assistants.transcripts.exchanges import Exchange, LineReader, Record, inside, key_of, texts, without_tags

_EDITING_TOOLS = {"StrReplace", "Write", "Edit", "MultiEdit", "ApplyPatch"}
_INJECTED = re.compile(r"<([a-z]+(?:_[a-z]+)+|timestamp|rules)>")
_NOT_TYPED = re.compile(r"Briefly inform the user about the task result|Perform any necessary follow-up actions")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIME = re.compile(
    rf"<timestamp>\w+, ({'|'.join(_MONTHS)})\w* (\d+), (\d{{4}}), (\d+):(\d\d)\s([AP])M"
    r" \(UTC(?:([+-]\d+)(?::(\d\d))?)?\)"
)


def _moment(text: str) -> float | None:
    """Read a time such as `Monday, Nov 23, 2026, 8:51 PM (UTC+8)`, which is in English whatever the locale is."""
    if not (found := _TIME.search(text)):
        return None
    month, day, year, hour, minute, half, zone_hours, zone_minutes = found.groups("0")
    ahead = timedelta(hours=abs(int(zone_hours)), minutes=int(zone_minutes))
    clock = int(hour) % 12 + 12 * (half == "P"), int(minute)
    zone = timezone(-ahead if zone_hours[0] == "-" else ahead)
    return datetime(int(year), _MONTHS.index(month) + 1, int(day), *clock, tzinfo=zone).timestamp()


class CursorReader(LineReader):
    client = "cursor"
    can_resume = False

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.keys() >= {"role", "message"} and "type" not in record

    @staticmethod
    def state_at(file: Path) -> Record:
        return {"parent": file.parent.parent.name} if file.parent.name == "subagents" else {}

    def read(self, record: Record) -> None:
        content, state = record["message"]["content"], self.state
        if record["role"] == "user":
            text = "\n".join(texts(content))
            prompt = inside(text, "user_query") or without_tags(text, _INJECTED)
            if prompt and not _NOT_TYPED.match(prompt):
                if at := _moment(text):  # it has no seconds, so the prompts of one minute are kept in order
                    at = state["at"] = max(at, state.get("at", 0) + 0.01)
                state["chain"] = key_of(state.get("chain", self.name), prompt)
                conversation, prompt = state.get("parent", self.name), "" if "parent" in state else prompt
                self.exchanges.append(Exchange(self.client, conversation, state["chain"], at, prompt, state.get("cwd")))
        elif record["role"] == "assistant" and self.exchanges:
            for text in texts(content):
                self.exchanges[-1].say(text.replace("[REDACTED]", ""))  # Cursor writes that in place of reasoning
            for block in content if isinstance(content, list) else ():
                if block.get("type") == "tool_use" and block.get("name") in _EDITING_TOOLS:
                    self.exchanges[-1].edits += edits.from_arguments(block["input"])
