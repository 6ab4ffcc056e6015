"""Cursor's agent transcripts. Their lines have no id, no time and no folder."""

import re

from keepwell.formats.transcripts import edits
from keepwell.formats.transcripts.exchanges import Exchange, LineReader, Record, inside, key_of, texts, without_tags

_EDITING_TOOLS = {"StrReplace", "Write", "Edit", "MultiEdit", "ApplyPatch"}
_INJECTED = re.compile(r"<([a-z]+(?:_[a-z]+)+|timestamp|rules)>")


class Cursor(LineReader):
    client = "cursor"
    can_resume = False

    def read(self, record: Record) -> None:
        content, state = record["message"]["content"], self.state
        if record["role"] == "user":
            text = "\n".join(texts(content))
            if prompt := inside(text, "user_query") or without_tags(text, _INJECTED):
                state["chain"] = key_of(state.get("chain", self.name), prompt)
                conversation, prompt = state.get("parent", self.name), "" if "parent" in state else prompt
                self.open.append(Exchange(self.client, conversation, state["chain"], None, prompt, state.get("cwd")))
        elif record["role"] == "assistant" and self.open:
            for text in texts(content):
                self.open[-1].say(text.replace("[REDACTED]", ""))  # Cursor writes that in place of reasoning
            for block in content if isinstance(content, list) else ():
                if block.get("type") == "tool_use" and block.get("name") in _EDITING_TOOLS:
                    self.open[-1].edits += edits.from_arguments(block["input"])
