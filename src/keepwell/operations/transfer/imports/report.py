"""What an import will do, or did."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from typing_extensions import TypedDict

from keepwell.domain.entries import Content
from keepwell.domain.links import REPLACES
from keepwell.domain.messages import Message
from keepwell.domain.secrets.screening import cleaned
from keepwell.domain.transfer.records import Problem, Skipped
from keepwell.operations.transfer.engine.merge import Merge, Progress
from keepwell.spools import Spool

__all__ = ["Action", "Change", "Job", "Progress", "Report"]

Action = Literal["add", "update", "remove"]


class Change(TypedDict):
    action: Action
    title: str
    file: str
    obsolete: bool
    date: str
    part: int  # of a text that was split, from 1
    replaces: list[str]  # the files of the entries that it replaces


@dataclass(slots=True)
class Report:
    changes: Sequence[Change] = ()
    unchanged: int = 0
    links_added: int = 0
    links_removed: int = 0
    attachments_added: int = 0
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    language: str | None = None  # An empty scope is switched to this language, since the records are written in it.
    webhooks_paused: int = 0

    def count(self, action: Action) -> int:
        return sum(change["action"] == action for change in self.changes)

    def include(self, other: "Report") -> None:
        self.changes = Spool(chain(self.changes, other.changes))
        self.unchanged += other.unchanged
        self.links_added += other.links_added
        self.links_removed += other.links_removed
        self.attachments_added += other.attachments_added
        self.problems += other.problems
        self.skipped += other.skipped
        self.language = self.language or other.language
        self.webhooks_paused += other.webhooks_paused


class Job:
    """A planned merge with its report. Constructing it writes nothing.

    `file_of` returns the file that an entry comes from, given the entry's string id.
    """

    def __init__(self, merge: Merge, file_of: Callable[[str], str]) -> None:
        self.merge, self._file_of = merge, file_of
        plan, replaces = merge.plan, defaultdict(list)
        for link in (link for link in merge.archive.links if link.type == REPLACES):
            replaces[link.start].append(link.end)
        replaced = {uid for uids in replaces.values() for uid in uids}

        def change(action: Action, uid: str, origin: str | None, content: Content) -> Change:
            return Change(
                action=action,
                title=(cleaned(content) if uid in merge.warnings else content).label,
                file=file_of(uid),
                obsolete=uid in replaced or content.marked_obsolete is not None,
                date=str(content.event_date),
                part=int(found[1]) if (found := re.match(r"part:(\d{1,9}):", origin or "")) else 1,
                replaces=list(map(file_of, replaces.get(uid, ()))),
            )

        written = (
            change("add" if step.adds else "update", step.brought.uid, step.brought.origin, step.revision.content)
            for step in plan.steps
            if step.adds or step.changes
        )
        removed = [change("remove", each.uid, each.origin, each.content) for each in plan.dropped_entries]
        changes = Spool(chain(written, removed))
        self.report = Report(
            changes=changes,
            unchanged=len(merge.archive.entries) - (len(changes) - len(removed)) - len(merge.refused_entries),
            links_added=len(plan.new_links),
            links_removed=len(plan.dropped_links),
            attachments_added=plan.new_attachments,
            webhooks_paused=plan.paused_webhooks,
        )
        for uid, warnings in merge.warnings.items():
            self.report.problems += [Problem(file_of(uid), None, warning) for warning in warnings]
        for uid, refusal in merge.refused_entries.items():
            self.report.problems.append(Problem(file_of(uid), None, refusal.message))

    def run(self) -> Iterator[Progress]:
        """Carry out the plan. What is done stays done, and importing again does the rest."""
        yield from self.merge.run()
        self.report_refusals()

    def report_refusals(self) -> None:
        """Correct the report for links that the author rule or a cycle forbade, which is known only after writing."""
        planned = {link.uid for link in self.merge.plan.new_links}
        self.report.links_removed -= len(self.merge.undropped_links)
        for link, reason in self.merge.refused_links:
            self.report.links_added -= link.uid in planned
            problem = Message(
                "Its link to {file} is left out. {reason}", file=self._file_of(link.to_uid), reason=Message(reason)
            )
            self.report.problems.append(Problem(self._file_of(link.from_uid), None, problem))
