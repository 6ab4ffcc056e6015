"""What every reader yields, and what the readers of line-by-line transcripts share."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from keepwell.assistants.transcripts.edits import Edit
from keepwell.domain.history import CHOICE, LATEST_MOMENT, QUESTION

Record = dict[str, Any]

_CONCLUSION_LENGTH = 300  # A last message that is shorter, such as "Done.", only closes the one before it.


class Bookmark(NamedTuple):
    """A place in a transcript from which reading can go on, with what the reader knew there."""

    offset: int
    state: Record


@dataclass(slots=True)
class Exchange:
    """What a person asked, and what the assistant then answered and edited.

    One with no prompt holds the edits of a subagent. They belong to the exchange that was going on at that time.
    """

    client: str
    conversation: str
    key: str  # the same in every copy of this exchange, such as a fork's
    at: float | None
    prompt: str
    cwd: str | None = None
    branch: str | None = None
    remote: str | None = None
    replies: list[str] = field(default_factory=list)  # The person said these in the assistant's dialogs.
    answers: list[str] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    bookmark: Bookmark | None = None
    taken_back: bool = False  # The person went back to before it.

    def __post_init__(self) -> None:
        """Drop a value that cannot be right, so that one odd record does not keep all the others out."""
        self.at = self.at if self.at and 0 < self.at < LATEST_MOMENT else None
        self.cwd = self.cwd if isinstance(self.cwd, str) else None

    def say(self, text: str) -> None:
        if (text := text.strip()) and self.answers[-1:] != [text]:  # a format may record one message twice
            self.answers.append(text)

    def choose(self, question: str, choice: str) -> None:
        self.replies.append(f"{QUESTION}{' '.join(question.split())}\n{CHOICE}{choice.strip()}")

    @property
    def answer(self) -> str:
        return "\n\n".join(self.answers)

    @property
    def conclusion(self) -> str:
        """Return the end of the answer, without the remarks that the assistant made between its tool calls."""
        last, *earlier = self.answers[::-1] or [""]
        reasoned = next((place for place, each in enumerate(earlier[:2], 2) if len(each) >= _CONCLUSION_LENGTH), 1)
        return last if len(last) >= _CONCLUSION_LENGTH else "\n\n".join(self.answers[-reasoned:])


class RewoundError(Exception):
    """The person went back to before the bookmark, so the transcript must be read from its start."""


class LineReader(ABC):
    """Turns the records of one transcript into exchanges."""

    client: ClassVar[str]
    can_resume: ClassVar[bool] = True
    drops_turns_taken_back: ClassVar[bool] = False  # Such turns vanish from the transcript, with no mark.

    def __init__(self, name: str, state: Record | None = None) -> None:
        self.name, self.state = name, dict(state or {})
        self.exchanges: list[Exchange] = []
        self.offset = 0  # of the line that is being read
        self.is_resumed = False  # It began at a bookmark.

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool:
        """Tell whether a record can only be from this assistant's transcripts."""

    @staticmethod
    def state_at(file: Path) -> Record:
        """Return what only a file's place tells, such as the conversation that a subagent worked for."""
        return {}

    @staticmethod
    def is_database(file: Path) -> bool:
        """Tell whether the file is this assistant's database, whose records `records_in` yields."""
        return False

    def records_in(self, database: Path) -> Iterator[Record]:
        raise NotImplementedError

    def is_noise(self, head: bytes) -> bool:
        """Tell from the start of a line that it is not worth parsing."""
        return False

    @abstractmethod
    def read(self, record: Record) -> None: ...

    def finished(self) -> list[Exchange]:
        return self.exchanges


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]


def moment(written: object) -> float | None:
    if isinstance(written, int | float):
        return written / 1000 if written > 1e11 else written
    with suppress(ValueError):
        parsed = datetime.fromisoformat(str(written))
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    return None


def texts(content: Any) -> list[str]:
    """Return the texts of a message, which is a text, a block or a list of them. Reasoning and tools are left out."""
    blocks = content if isinstance(content, list) else [content]
    found = (block.get("text") if _is_text_block(block) else block for block in blocks)
    return [text for text in found if isinstance(text, str)]


def _is_text_block(block: Any) -> bool:
    is_block = isinstance(block, dict) and not block.get("thought")
    return is_block and str(block.get("type", "text")).lower() in ("text", "input_text", "output_text")


def without_tags(text: str, names: re.Pattern[str]) -> str:
    """Remove each element whose opening tag the pattern finds. Its first group is the tag's name.

    A tag that is never closed stays: the person has then typed it.
    """
    kept, position, unclosed = [], 0, set()
    for found in names.finditer(text) if "<" in text else ():
        if found.start() >= position and found[1] not in unclosed:
            if (end := text.find(closing := f"</{found[1]}>", found.end())) < 0:
                unclosed.add(found[1])
            else:
                kept.append(text[position : found.start()])
                position = end + len(closing)
    return "".join([*kept, text[position:]]).strip()


def inside(text: str, name: str) -> str | None:
    """Return what stands between a tag and its last closing tag."""
    _, opened, rest = text.partition(f"<{name}>")
    return rest.rpartition(f"</{name}>")[0].strip() if opened and f"</{name}>" in rest else None
