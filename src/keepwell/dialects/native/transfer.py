"""The routes for import and export."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from starlette.responses import Response
from typing_extensions import TypedDict

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.native.dialect import API, native
from keepwell.domain.transfer.provenance import MAX_SOURCE_LENGTH, Following
from keepwell.domain.transfer.records import Reading, Record, SourceFile
from keepwell.formats.counting import check_count, listed_records
from keepwell.operations.transfer import exporting
from keepwell.operations.transfer.imports import Import, ImportOptions
from keepwell.operations.transfer.imports.report import Change
from keepwell.settings import MEGABYTE
from keepwell.transport.actions.arguments import AnyCase, FileContent, Text, text_of
from keepwell.transport.downloads import Download

MAX_IMPORT_BYTES = 150 * MEGABYTE  # This leaves room for the largest file in Base64.


Source = Annotated[
    str, text_of(MAX_SOURCE_LENGTH), Field(description="The name of the files' source, to update what came from it.")
]
ListChanges = Annotated[bool, Field(description="Whether the report lists each changed entry, besides counting it.")]


class ProblemShape(TypedDict):
    file: str
    place: str | None
    message: str


class SkippedShape(TypedDict):
    file: str
    reason: str


class ReportShape(TypedDict):
    added: int
    updated: int
    removed: int
    unchanged: int
    links_added: int
    links_removed: int
    attachments_added: int
    webhooks_paused: int
    changes: list[Change]
    problems: list[ProblemShape]
    skipped: list[SkippedShape]
    language: str | None


class ImportLine(TypedDict, total=False):
    done: int
    total: int
    written: int
    report: ReportShape


def _check_records(body: bytes) -> None:
    check_count(listed_records(body))


@native.route(
    "POST",
    f"{API}/import",
    max_body_bytes=MAX_IMPORT_BYTES,
    check_body=_check_records,
    bulk=True,
    oldest_command=(0, 3),
)
def import_records(
    scope: WriteScope,
    records: list[Record],
    dry_run: bool = False,
    refresh: bool = False,
    source: Source = "",
    list_changes: ListChanges = True,
    following: SkipJsonSchema[Following | None] = None,
    unread: SkipJsonSchema[list[str] | None] = None,
) -> Iterator[ImportLine]:
    """Add records, or update the entries that came from the same origins. The answer has a JSON object on each line:
    `done`, `total` and the entries `written` while it works, and last the `report`. With `refresh`, a record sets its
    entry even if it has not changed since the last import.
    """
    job = Import(scope, Reading(records, unread=unread or []), ImportOptions(source.strip(), refresh, following))
    return _progress(job, dry_run, list_changes)


@native.route("POST PUT", f"{API}/import/file", max_body_bytes=MAX_IMPORT_BYTES, file_argument="content", bulk=True)
def import_file(
    scope: WriteScope,
    name: Text,
    content: Annotated[FileContent, Field(description="Base64.")],
    dry_run: bool = False,
    source: Source = "",
    list_changes: ListChanges = True,
) -> Iterator[ImportLine]:
    """Import one file of any format that Keepwell reads, such as an archive. It answers as the import of records.
    With PUT, the body is the file itself, and the other arguments are in the query string.
    """
    from keepwell.formats.reading import read_files  # Its libraries are slow to load.

    job = Import(scope, read_files([SourceFile(name, content)]), ImportOptions(source.strip()))
    return _progress(job, dry_run, list_changes)


def _progress(job: Import, dry_run: bool, list_changes: bool) -> Iterator[ImportLine]:
    if not dry_run:
        yield from (ImportLine(done=done, total=total, written=job.written) for done, total in job.run())
    report = job.report
    yield {
        "report": {
            "added": report.count("add"),
            "updated": report.count("update"),
            "removed": report.count("remove"),
            "unchanged": report.unchanged,
            "links_added": report.links_added,
            "links_removed": report.links_removed,
            "attachments_added": report.attachments_added,
            "webhooks_paused": report.webhooks_paused,
            "changes": list(report.changes) if list_changes else [],
            "problems": [{"file": p.file, "place": p.place, "message": p.message} for p in report.problems],
            "skipped": [{"file": each.file, "reason": each.reason} for each in report.skipped],
            "language": report.language,
        }
    }


@native.route("GET", f"{API}/export", bulk=True)
def export_scope(scope: ReadScope, format: Annotated[Literal["archive", "markdown"], AnyCase] = "archive") -> Response:
    """Download a scope as a zip: an archive that imports again with nothing lost, or a folder of Markdown."""
    content = exporting.as_archive(scope) if format == "archive" else exporting.as_markdown(scope)
    return Download(f"keepwell-{scope.id}-{format}.zip", content, "application/zip")
