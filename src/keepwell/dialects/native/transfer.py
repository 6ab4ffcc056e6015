"""The routes for import and export."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, Field
from starlette.responses import Response

from keepwell.access import ReadScope, WriteScope
from keepwell.dialects.native.dialect import API, native
from keepwell.domain.transfer.provenance import Listing
from keepwell.domain.transfer.records import Reading, Record, SourceFile
from keepwell.formats.counting import check_count, listed_records
from keepwell.operations.transfer import exporting
from keepwell.operations.transfer.imports import Import
from keepwell.settings import MEGABYTE
from keepwell.transport.actions.arguments import AnyCase, Text

MAX_IMPORT_BYTES = 150 * MEGABYTE  # This leaves room for the largest file in Base64.


ImportLine = dict[str, Any]


def _check_records(body: bytes) -> None:
    check_count(listed_records(body))


@native.route("POST", f"{API}/import", max_body_bytes=MAX_IMPORT_BYTES, check_body=_check_records, bulk=True)
def import_records(
    scope: WriteScope,
    records: list[Record],
    dry_run: bool = False,
    listings: list[Listing] | None = None,
    refresh: bool = False,
) -> Iterator[ImportLine]:
    """Add records, or update the entries that came from the same origins. The answer has a JSON object on each line:
    `done`, `total` and the entries `written` while it works, and last the `report`. With `refresh`, a record sets its
    entry even if it has not changed since the last import.
    """
    return _progress(Import(scope, Reading(records, listings=listings or []), refresh=refresh), dry_run)


@native.route("POST", f"{API}/import/file", max_body_bytes=MAX_IMPORT_BYTES, bulk=True)
def import_file(
    scope: WriteScope, name: Text, content: Annotated[Base64Bytes, Field(description="Base64.")], dry_run: bool = False
) -> Iterator[ImportLine]:
    """Import one file of any format that Keepwell reads, such as an archive. It answers as the import of records."""
    from keepwell.formats.reading import read_files  # Its libraries are slow to load.

    return _progress(Import(scope, read_files([SourceFile(name, content)])), dry_run)


def _progress(job: Import, dry_run: bool) -> Iterator[ImportLine]:
    if not dry_run:
        yield from (progress._asdict() | {"written": job.written} for progress in job.run())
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
            "changes": [change._asdict() for change in report.changes],
            "problems": report.problems,
            "skipped": report.skipped,
            "language": report.language,
        }
    }


@native.route("GET", f"{API}/export", bulk=True)
def export_scope(scope: ReadScope, format: Annotated[Literal["archive", "markdown"], AnyCase] = "archive") -> Response:
    """Download a scope as a zip: an archive that imports again with nothing lost, or a folder of Markdown."""
    content = exporting.as_archive(scope) if format == "archive" else exporting.as_markdown(scope)
    disposition = f'attachment; filename="keepwell-{scope.id}-{format}.zip"'
    return Response(content, media_type="application/zip", headers={"Content-Disposition": disposition})
