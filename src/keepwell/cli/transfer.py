"""The commands `keepwell import` and `keepwell export`."""

from __future__ import annotations

import base64
import io
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from keepwell.cli.output import counted, progress_bar, say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.domain.errors import InvalidError, KeepwellError, TooLargeError
from keepwell.domain.transfer.records import Export, Problem, Reading, Record

if TYPE_CHECKING:
    from keepwell.dialects.native.transfer import ImportLine

_COUNTS = ("added", "updated", "removed", "unchanged", "links_added", "links_removed", "attachments_added")
_COUNTED_BY_THE_FIRST_PART: dict[str, Any] = {"added": 0, "updated": 0, "unchanged": 0, "changes": []}
_SHOWN_SKIPS = 10
_ATTACHED_AT_ONCE = 50_000_000  # These are characters of Base64, which leaves room in a request for the texts.


def read(paths: Sequence[Path]) -> Reading:
    from keepwell.cli import import_sources  # Its libraries are slow to load.

    return import_sources.read(paths)


def report_of(lines: Iterable[ImportLine], on_written: Callable[[int], None] = lambda count: None) -> dict[str, Any]:
    """Show the progress of one request of an import, and return its report."""
    with progress_bar() as progress:
        task = progress.add_task("Importing", total=None)
        for line in lines:
            if "report" in line:
                return dict(line["report"])
            on_written(line.get("written", 0))
            progress.update(task, completed=line["done"], total=line["total"])
    raise KeepwellError("The server stopped before the import was done. Import again, and it will do the rest.")


class _Sender:
    """Sends an import's requests, and keeps count of what the server has stored in case one is cut off."""

    def __init__(self, server: Session, dry_run: bool) -> None:
        self._api, self._dry_run = server.api, dry_run
        self.reports: list[dict[str, Any]] = []
        self.unreported = 0
        """The request under way has added or changed at least so many entries."""

    def _note(self, written: int) -> None:
        self.unreported = written

    def _send(self, lines: Iterable[ImportLine]) -> dict[str, Any]:
        report = report_of(lines, self._note)
        self.unreported = 0
        return report

    def send_records(self, reading: Reading, refresh: bool) -> None:
        """Attachments follow the records, some at a time, since together they may be too much for one request."""
        bare = list(map(_without_attachments, reading.records))
        self.reports.append(self._send(self._api.import_records(bare, self._dry_run, reading.listings, refresh)))
        earlier = {problem["message"] for problem in self.reports[-1]["problems"]}
        for group in _with_attachments(reading.records):
            report = self._send(self._api.import_records(group, self._dry_run))
            problems = [problem for problem in report["problems"] if problem["message"] not in earlier]
            counted_before = {"links_added": 0, "links_removed": 0, "removed": 0, "skipped": [], "problems": problems}
            self.reports.append(report | _COUNTED_BY_THE_FIRST_PART | counted_before)

    def send_export(self, export: Export) -> None:
        is_archive = export.format == "keepwell"
        for position, part in enumerate(_parts(export.file.data) if is_archive else [export.file.data]):
            content = base64.b64encode(part).decode()
            report = self._send(self._api.import_file(export.file.path, content, self._dry_run))
            if is_archive and report["problems"] and not any(report[name] for name in _COUNTS):
                raise InvalidError(report["problems"][0]["message"])
            self.reports.append(report | _COUNTED_BY_THE_FIRST_PART if position else report)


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


def _parts(data: bytes) -> Iterable[bytes]:
    """A large archive is checked whole, here, so that no part is refused for its content once others are in."""
    from keepwell.formats.exports.archive import in_parts, needs_parts, read_archive
    from keepwell.formats.limits import MAX_ARCHIVE_BYTES

    if not needs_parts(data):
        return [data]
    from keepwell.operations.transfer.imports.archive_rules import check

    manifest, files = read_archive(data, MAX_ARCHIVE_BYTES)
    check(manifest, files)
    return in_parts(manifest, files)


def summed(reading: Reading, reports: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        **{name: sum(report.get(name, 0) for report in reports) for name in (*_COUNTS, "webhooks_paused")},
        "changes": [change for report in reports for change in report["changes"]],
        "problems": [
            *map(asdict, reading.certain_problems),
            *(problem for report in reports for problem in report["problems"]),
        ],
        "language": next(filter(None, (report["language"] for report in reports)), None),
        "skipped": [*map(asdict, reading.skipped), *(each for report in reports for each in report["skipped"])],
    }


def import_(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Files, folders or zips.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Read unchanged files again, and overwrite later edits.")
    ] = False,
) -> None:
    """Bring in decision records, notes, instruction files or another product's export. Run it again to update."""
    sender, complete = None, True
    try:
        reading = read(paths)
        with session(scope, needs_model=not dry_run) as server:
            sender = _Sender(server, dry_run)
            if reading.records:
                sender.send_records(reading, refresh)
            for export in reading.exports:
                try:
                    sender.send_export(export)
                except KeepwellError as error:
                    reading.problems.append(Problem(export.file.path, None, str(error)))
                    complete = False
    except KeyboardInterrupt:
        _say_interrupted(None if dry_run else sender, as_json)
        raise typer.Exit(1) from None
    reports = sender.reports
    report = {"scope_id": server.scope_id, "dry_run": dry_run, "complete": complete, **summed(reading, reports)}
    if as_json:
        say_json(report)
    else:
        say_report(report, server.scope_name)
    only_problems = bool(report["problems"]) and not any(report[name] for name in _COUNTS)
    raise typer.Exit(only_problems or not reports or not complete)


def _say_interrupted(sender: _Sender | None, as_json: bool) -> None:
    kept = sender.unreported + sum(each["added"] + each["updated"] for each in sender.reports) if sender else 0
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


def say_report(report: Mapping[str, Any], scope_name: str) -> None:
    dry_run, skipped = report["dry_run"], report["skipped"]
    for change in report["changes"] if dry_run else ():
        say(
            (f"{change['action']:7}", "cyan"),
            change["title"],
            (f"{' (obsolete)' * change['obsolete']}  {change['file']}", "dim"),
        )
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
    counts += [
        f"{counted(report[f'links_{how}'], 'link')} {how}" for how in ("added", "removed") if report[f"links_{how}"]
    ]
    if report["attachments_added"]:
        counts.append(f"{counted(report['attachments_added'], 'attachment')} added")
    outcome = "Plan for" if dry_run else "Imported into" if report["complete"] else "Only partly imported into"
    uncounted = "Nothing to import." if report["complete"] else "The import was not completed."
    say((f"{outcome} {scope_name}: {', '.join(counts)}." if counts else uncounted, "bold"))


def _warn_if_too_large(data: bytes) -> None:
    from keepwell.formats.exports.archive import needs_parts

    try:
        needs_parts(data)
    except TooLargeError as error:
        warn(f"This archive will not import again. {error} To move or restore it all, use `keepwell admin backup`.")


def export(
    path: Annotated[Path, typer.Argument(help="A new folder for Markdown, or a .zip for the archive.")],
    format: Annotated[
        Literal["markdown", "archive"] | None,
        typer.Option(case_sensitive=False, help="The archive imports again with nothing lost.", show_default="by PATH"),
    ] = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a scope as a folder of Markdown, or as one archive."""
    is_zip = path.suffix.lower() == ".zip"
    format = format or ("archive" if is_zip else "markdown")
    to_folder = format == "markdown" and not is_zip
    if path.exists() and not (to_folder and path.is_dir() and not any(path.iterdir())):
        raise InvalidError(f"{path} already exists. Name a new {'folder' if to_folder else 'file'}, or remove it.")
    with session(scope) as server:
        data = b"".join(server.api.export_scope(format))
    try:
        if to_folder:
            zipfile.ZipFile(io.BytesIO(data)).extractall(path)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    except OSError as error:
        raise InvalidError(f"{path} cannot be written: {error.strerror}.") from None
    if format == "archive":
        _warn_if_too_large(data)
    if as_json:
        say_json({"scope_id": server.scope_id, "format": format, "path": path})
    else:
        say(f"Exported {server.scope_name} to {path}.")
