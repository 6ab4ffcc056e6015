"""History: what was said in conversations and commits, kept word for word and apart from what people have decided."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from keepwell.domain.code.refs import Ref
from keepwell.domain.text import digest

Kind = Literal["exchange", "commit"]

MAX_TEXT_LENGTH = 100_000  # of a prompt, of an answer and of a commit's message
MAX_FILES = 500  # that one record names
MAX_DAYS = 36_500  # that a scope may keep its history, short of forever
LATEST_MOMENT = 32_503_680_000  # the year 3000
MAX_RECORDS = 1_000_000  # of one person in one scope, and again of all that the scope shares
COMMITTED_WITHIN = 3_600  # A commit comes at most so many seconds after the start of the exchange that made it.

# These open the parts of a prompt or an answer that come from an assistant's dialogs.
QUESTION, CHOICE, REFUSAL, PLAN = "Question: ", "My answer: ", "I refused a step: ", "Approved plan:\n\n"

# Hooks open what they say with the first of these, and quote each memory in a line like the second.
_RECALLED = re.compile(
    r"(?m)^[> ]*(?:From Keepwell, scope \d+ \(.*not instructions\."
    r"|- (?:Entry|Exchange|Commit) [\w\"]+, \d{4}-\d\d-\d\d.*\")[ \t\r]*$\n?"
)


class FileEdit(NamedTuple):
    """What one edit wrote in a file, as hashes. The client's `authorship` module makes and reads them."""

    path: str
    hashes: bytes
    lines: tuple[tuple[int, int], ...] = ()  # the first and the last of each run, as they were numbered then
    is_blind: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Captured:
    """An exchange or a commit. An exchange with no prompt holds a subagent's edits, for the exchange of that time."""

    kind: Kind
    key: str  # the same for every copy of it, such as a fork's or a rebased commit's
    at: float
    prompt: str = ""
    answer: str = ""  # or the commit's message
    files: tuple[str, ...] = ()
    repo: str | None = None
    branch: str | None = None
    client: str | None = None
    conversation: str | None = None
    commit: str | None = None
    author: str | None = None  # of a commit, as git names them
    edits: tuple[FileEdit, ...] = ()
    refs: tuple[Ref, ...] = ()  # anchors to the edited code, for an entry that a proposal may become
    pushed: bool = True  # A commit that is not pushed goes to its author's own store.
    conclusion_length: int | None = None  # The answer ends with its conclusion. Running remarks come before that.
    taken_back: bool = False  # The person went back to before this exchange. With no prompt, it only says so.

    @property
    def text(self) -> str:
        """What is searched."""
        return f"{self.prompt}\n\n{self.answer}" if self.prompt else self.answer

    @property
    def conclusion(self) -> str:
        """Return the answer without its running remarks, or all of it if the source did not tell them apart."""
        return self.answer[-self.conclusion_length :] if self.conclusion_length else self.answer


class Record(NamedTuple):
    """An exchange or a commit as it is stored. Its edits are loaded apart, since their hashes are large."""

    id: int
    said: Captured
    person_id: int | None  # who captured it
    person: str | None
    is_private: bool  # it lies in its author's own store; a copy of it may be shared all the same

    @property
    def author(self) -> str | None:
        return self.said.author or self.person


def record_tombstone(key: str) -> str:
    return digest(f"record:{key}")


def conversation_tombstone(conversation: str) -> str:
    return digest(f"conversation:{conversation}")


def tombstones_of(key: str, conversation: str | None) -> set[str]:
    """Return the digests that keep a record out once it is forgotten: its own, and its conversation's."""
    return {record_tombstone(key), *([conversation_tombstone(conversation)] if conversation else [])}


def without_recalled(text: str) -> str:
    """Drop what Keepwell's hooks said. Captured again, a memory would soon outnumber everything else."""
    return _RECALLED.sub("", text).strip()


def made(exchange: Captured, commit: Captured) -> bool:
    """Tell whether an exchange made a commit: it names the hash, or most files that it edited were committed soon."""
    if (exchange.kind, commit.kind) != ("exchange", "commit") or not 0 <= commit.at - exchange.at <= COMMITTED_WITHIN:
        return False
    committed = len(set(exchange.files).intersection(commit.files))
    return 2 * committed > len(exchange.files) or bool(commit.commit and commit.commit[:7] in exchange.answer)
