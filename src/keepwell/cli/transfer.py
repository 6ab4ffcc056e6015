"""`keepwell import` and `export`."""

import base64
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keepwell.cli.output import counted, progress_bar, say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, Session, session
from keepwell.client.code.git import GitError, Repository
from keepwell.domain.errors import InvalidError, KeepwellError, TooLargeError
from keepwell.domain.transfer.records import Export, Problem, Reading, in_repository

_COUNTS = ("added", "updated", "removed", "unchanged", "links_added", "links_removed", "attachments_added")
_COUNTED_BY_THE_FIRST_PART: dict[str, Any] = {"added": 0, "updated": 0, "unchanged": 0, "changes": []}
_SHOWN_SKIPS = 10


def _read(paths: Sequence[Path]) -> Reading:
    """Files are read here, so that the server is sent only what is to be imported."""
    from keepwell.formats.reading import read_paths

    by_repository: dict[str | None, list[Path]] = defaultdict(list)
    for path in paths:
        name = None
        with suppress(GitError):
            name = Repository.find(path if path.is_dir() else path.resolve().parent).name()
        by_repository[name].append(path)
    whole = Reading()
    for name, group in by_repository.items():
        reading = read_paths(group)
        whole.records += [in_repository(record, name) if name else record for record in reading.records]
        whole.exports += reading.exports
        whole.problems += reading.problems
        whole.skipped += reading.skipped
    return whole


def _send(server: Session, path: str, **arguments: Any) -> dict[str, Any]:
    with progress_bar() as progress:
        task = progress.add_task("Importing", total=None)
        for line in server.connection.stream("POST", path, scope=server.scope_id, **arguments):
            if "report" in line:
                return dict(line["report"])
            progress.update(task, completed=line["done"], total=line["total"])
    raise KeepwellError("The server stopped before the import was done. Import again, and it will do the rest.")


def _parts(data: bytes) -> Iterable[bytes]:
    """A large archive is checked whole, here, so that no part is refused for its content once others are in."""
    from keepwell.formats.exports.archive import in_parts, needs_parts, read_archive
    from keepwell.formats.limits import MAX_ARCHIVE_BYTES

    if not needs_parts(data):
        return [data]
    from keepwell.operations.transfer.imports.archive_rules import check

    archive, files = read_archive(data, MAX_ARCHIVE_BYTES)
    check(archive, files)
    return in_parts(archive, files)


def _send_export(server: Session, export: Export, dry_run: bool) -> Iterator[dict[str, Any]]:
    def send(data: bytes) -> dict[str, Any]:
        content = base64.b64encode(data).decode()
        return _send(server, "/api/keepwell/import/file", name=export.file.path, content=content, dry_run=dry_run)

    if export.format != "keepwell":
        yield send(export.file.data)
        return
    for position, report in enumerate(map(send, _parts(export.file.data))):
        if report["problems"]:
            raise InvalidError(report["problems"][0]["message"])
        yield report | _COUNTED_BY_THE_FIRST_PART if position else report


def _summed(reading: Reading, reports: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        **{name: sum(report[name] for report in reports) for name in _COUNTS},
        "changes": [change for report in reports for change in report["changes"]],
        "problems": [
            *map(asdict, reading.problems),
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
) -> None:
    """Bring in decision records, notes, instruction files or another product's export. Run it again to update."""
    reading, reports, complete = _read(paths), [], True
    with session(scope, needs_model=not dry_run) as server:
        if reading.records:
            reports.append(_send(server, "/api/keepwell/import", records=reading.records, dry_run=dry_run))
        for export in reading.exports:
            try:
                reports += _send_export(server, export, dry_run)
            except KeepwellError as error:
                reading.problems.append(Problem(export.file.path, None, str(error)))
                complete = False
    report = {"scope_id": server.scope_id, "dry_run": dry_run, "complete": complete, **_summed(reading, reports)}
    if as_json:
        say_json(report)
    else:
        _say_report(report, server.scope_name)
    only_problems = bool(report["problems"]) and not any(report[name] for name in _COUNTS)
    raise typer.Exit(only_problems or not reports or not complete)


def _say_report(report: Mapping[str, Any], scope_name: str) -> None:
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
        data = b"".join(
            server.connection.send("GET", "/api/keepwell/export", {"scope": server.scope_id, "format": format})
        )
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
