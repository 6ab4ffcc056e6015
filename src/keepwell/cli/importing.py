"""`keepwell import`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Final, Unpack

import typer

from keepwell.cli.output import counted, progress_bar, say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, session
from keepwell.client.api import Api, ImportOptions
from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.transfer.records import Export, Problem, Reading, Record

if TYPE_CHECKING:
    from keepwell.client.importing.documents import Documents
    from keepwell.dialects.native.transfer import ImportLine, ReportShape

_COUNTS: Final = ("added", "updated", "removed", "unchanged", "links_added", "links_removed", "attachments_added")
_SHOWN_SKIPS = 10
_ATTACHED_AT_ONCE = 50_000_000  # These are characters of Base64, which leaves room in a request for the texts.


class Sender:
    """Sends an import's requests, and adds up their reports."""

    def __init__(self, api: Api, reading: Reading, dry_run: bool, *, list_changes: bool = True) -> None:
        self._api, self._reading, self._dry_run, self._list_changes = api, reading, dry_run, list_changes
        self.report: ReportShape = {
            "added": 0,
            "updated": 0,
            "removed": 0,
            "unchanged": 0,
            "links_added": 0,
            "links_removed": 0,
            "attachments_added": 0,
            "webhooks_paused": 0,
            "changes": [],
            "problems": [
                {"file": each.file, "place": each.place, "message": each.message} for each in reading.problems
            ],
            "skipped": [{"file": each.file, "reason": each.reason} for each in reading.skipped],
            "language": None,
        }
        self.unreported = 0
        """The request under way has added or changed at least so many entries."""

    def send_records(self, **options: Unpack[ImportOptions]) -> None:
        """Attachments follow the records, some at a time, since together they may be too much for one request."""
        if records := self._reading.records:
            bare = list(map(_without_attachments, records))
            options["list_changes"] = self._list_changes
            self._add(self._received(self._api.import_records(bare, self._dry_run, **options)))
        for group in _with_attachments(records):
            self._add_later_part(self._received(self._api.import_records(group, self._dry_run)))

    def send_export(self, export: Export) -> None:
        is_archive = export.format == "keepwell"
        for position, part in enumerate(_parts(export)):
            lines = self._api.import_file(export.file.path, part, self._dry_run, list_changes=self._list_changes)
            report = self._received(lines)
            if is_archive and report["problems"] and not any(report[name] for name in _COUNTS):
                raise InvalidError(report["problems"][0]["message"])
            (self._add_later_part if position else self._add)(report)

    def _received(self, lines: Iterable[ImportLine]) -> ReportShape:
        with progress_bar() as progress:
            task = progress.add_task("Importing", total=None)
            for line in lines:
                self.unreported = line.get("written", 0)
                if "report" in line:
                    return line["report"]
                progress.update(task, completed=line["done"], total=line["total"])
        raise KeepwellError("The server stopped before the import was done. Import again, and it will do the rest.")

    def _add(self, report: ReportShape) -> None:
        for name in _COUNTS:
            self.report[name] += report[name]
        self.report["webhooks_paused"] += report["webhooks_paused"]
        self.report["changes"] += report["changes"]
        self.report["problems"] += report["problems"]
        self.report["skipped"] += report["skipped"]
        self.report["language"] = self.report["language"] or report["language"]

    def _add_later_part(self, report: ReportShape) -> None:
        """A later part repeats the entries of the first, and brings only their attachments."""
        earlier = {problem["message"] for problem in self.report["problems"]}
        self.report["attachments_added"] += report["attachments_added"]
        self.report["problems"] += [problem for problem in report["problems"] if problem["message"] not in earlier]


def send_documents(api: Api, found: Documents, *, dry_run: bool = False) -> ReportShape:
    (sender := Sender(api, found.reading, dry_run)).send_records(following=found.following)
    return sender.report


def _without_attachments(record: Record) -> Record:
    return replace(record, exported=replace(record.exported, attachments=())) if record.exported else record


def _with_attachments(records: Iterable[Record]) -> list[list[Record]]:
    groups: list[list[Record]] = []
    room = -1
    for record in records:
        if record.exported and record.exported.attachments:
            size = sum(len(each.content) for each in record.exported.attachments)
            if size > room:
                groups.append([])
                room = _ATTACHED_AT_ONCE
            groups[-1].append(record)
            room -= size
    return groups


def _parts(export: Export) -> Iterator[IO[bytes]]:
    """A large archive is checked whole, here, so that no part is refused for its content once others are in."""
    from keepwell.formats.exports.archive import in_parts, needs_parts, read_archive
    from keepwell.formats.limits import MAX_ARCHIVE_BYTES
    from keepwell.formats.zips import Unpacker

    if export.format == "keepwell" and needs_parts(Unpacker().open(export.file)):
        from keepwell.operations.transfer.imports.archive_rules import check

        manifest, files = read_archive(export.file, MAX_ARCHIVE_BYTES)
        check(manifest, files)
        yield from in_parts(manifest, files)
    else:
        with export.file.opened() as whole:
            yield whole


def import_(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Files, folders or zips.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Read unchanged files again, and overwrite later edits.")
    ] = False,
    source: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The source that the files belong to, such as a folder that has moved.",
            show_default="their repository or folder",
        ),
    ] = None,
) -> None:
    """Bring in decision records, notes, instruction files or another product's export. Run it again to update."""
    from keepwell.client.importing.files import read  # Its libraries are slow to load.

    sender, complete = None, True
    try:
        reading = read(paths)
        with session(scope, needs_model=not dry_run) as server:
            sender = Sender(server.api, reading, dry_run, list_changes=dry_run or as_json)
            sender.send_records(source=source, refresh=refresh, unread=reading.unread)
            for export in reading.exports:
                try:
                    sender.send_export(export)
                except KeepwellError as error:
                    sender.report["problems"].append({"file": export.file.path, "place": None, "message": str(error)})
                    complete = False
    except KeyboardInterrupt:
        _say_interrupted(None if dry_run else sender, as_json)
        raise typer.Exit(1) from None
    report = sender.report
    if as_json:
        say_json({"scope_id": server.scope_id, "dry_run": dry_run, "complete": complete, **report})
    else:
        say_report(report, server.scope_name, dry_run=dry_run, complete=complete)
        if users := {record.user for record in reading.records if record.user}:
            say(
                f"The files hold memories of {counted(len(users), 'user')} of an application. "
                "Only a search that names the user finds those, so your assistants do not."
            )
    only_problems = bool(report["problems"]) and not any(report[name] for name in _COUNTS)
    raise typer.Exit(only_problems or not (reading.records or reading.exports) or not complete)


def _say_interrupted(sender: Sender | None, as_json: bool) -> None:
    kept = sender.unreported + sender.report["added"] + sender.report["updated"] if sender else 0
    if as_json:
        say_json({"complete": False, "interrupted": True, "kept": kept})
    if sender is None:
        warn("The import was interrupted before it had changed anything. Run the same command to start again.")
        return
    # The server may store one more batch before it notices.
    so_far = (
        f"At least {counted(kept, 'entry was', 'entries were')} imported and kept"
        if kept
        else "What it had stored is kept"
    )
    warn(f"The import was interrupted. {so_far}. Run the same command again, and it will do the rest.")


def say_report(report: ReportShape, scope_name: str, *, dry_run: bool = False, complete: bool = True) -> None:
    skipped = report["skipped"]
    for change in report["changes"] if dry_run else ():
        notes = [change["file"], change["date"], f"part {change['part']}" * (change["part"] > 1)]
        notes += ["obsolete" * change["obsolete"], *(f"replaces {file}" for file in change["replaces"])]
        say((f"{change['action']:7}", "cyan"), change["title"], ("  " + " · ".join(filter(None, notes)), "dim"))
    for each in skipped if dry_run else skipped[:_SHOWN_SKIPS]:
        say((f"skip   {each['file']}: {each['reason']}", "dim"))
    if not dry_run and len(skipped) > _SHOWN_SKIPS:
        say((f"skip   {len(skipped) - _SHOWN_SKIPS:,} more, which --dry-run lists", "dim"))
    for problem in report["problems"]:
        warn(Problem(**problem))
    if report["language"]:
        say(f"The scope is empty, so it takes the language of these records: {report['language']}.")
    if paused := report["webhooks_paused"]:
        warn(
            f"{counted(paused, 'webhook')} came with the import, and {'is' if paused == 1 else 'are'} paused. "
            "Check the URL on the scope's Watches page, and resume it there."
        )
    counts = [f"{report[name]:,} {name}" for name in _COUNTS[:4] if report[name]]
    links = {"added": report["links_added"], "removed": report["links_removed"]}
    counts += [f"{counted(number, 'link')} {how}" for how, number in links.items() if number]
    if report["attachments_added"]:
        counts.append(f"{counted(report['attachments_added'], 'attachment')} added")
    outcome = "Plan for" if dry_run else "Imported into" if complete else "Only partly imported into"
    uncounted = "Nothing to import." if complete else "The import was not completed."
    say((f"{outcome} {scope_name}: {', '.join(counts)}." if counts else uncounted, "bold"))
