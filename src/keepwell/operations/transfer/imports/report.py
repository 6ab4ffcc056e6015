"""What an import will do, or did."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from keepwell.domain.transfer.records import Problem, Skipped

Action = Literal["add", "update", "remove"]


class Change(NamedTuple):
    action: Action
    title: str
    file: str
    obsolete: bool


class Progress(NamedTuple):
    done: int
    total: int


@dataclass(slots=True)
class Report:
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    links_added: int = 0
    links_removed: int = 0
    attachments_added: int = 0
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    language: str | None = None  # that an empty scope is switched to, since the records are written in it

    def count(self, action: Action) -> int:
        return sum(change.action == action for change in self.changes)

    def include(self, other: "Report") -> None:
        self.changes += other.changes
        self.unchanged += other.unchanged
        self.links_added += other.links_added
        self.links_removed += other.links_removed
        self.attachments_added += other.attachments_added
        self.problems += other.problems
        self.skipped += other.skipped
        self.language = self.language or other.language


class Job(Protocol):
    """Making one checks its input and works out the plan, and writes nothing."""

    report: Report

    def run(self) -> Iterator[Progress]:
        """Carry out the plan. What is done stays done, and importing again does the rest."""
