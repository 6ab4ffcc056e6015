"""Importing uploaded files, and exporting a scope."""

from collections.abc import AsyncIterator, Iterator
from typing import IO, Any

from pydantic_core import to_json
from starlette.responses import Response

from keepwell.access import ReadScope, WriteScope
from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.domain.text import checked
from keepwell.domain.transfer.provenance import MAX_SOURCE_LENGTH
from keepwell.domain.transfer.records import SourceFile
from keepwell.operations.history.exporting import own_records
from keepwell.operations.transfer import brains, exporting
from keepwell.operations.transfer.imports import Import, ImportOptions, stored
from keepwell.settings import MEGABYTE
from keepwell.transport.downloads import Download, as_streamed_download
from keepwell.transport.requests import Json, scheduler_of
from keepwell.web.page_request import LINES, NO_STORE, PageRequest
from keepwell.web.routing import get, post

MAX_FILES = 10_000
MAX_BYTES = 150 * MEGABYTE
_FRAMING_BYTES = MAX_FILES * 1024  # These are for the files' names and headers.


def _rules() -> dict[str, Any]:
    """Return what transfer.js needs to refuse too much at once, and to send no file that would be skipped."""
    from keepwell.formats import paths, readers  # The readers' libraries are slow to load.

    return {
        "maxFiles": MAX_FILES,
        "maxBytes": MAX_BYTES,
        "ignored": sorted(paths.IGNORED_FOLDERS),
        "extensions": sorted(readers.EXTENSIONS),
        "companions": readers.COMPANIONS,
    }


@get("/scopes/{scope_id}/data")
def transfer_page(visit: PageRequest, scope: ReadScope) -> Response:
    return _page(visit, scope)


def _page(visit: PageRequest, scope: ReadScope, **outcome: Any) -> Response:
    return visit.render("data/transfer.html", scope=scope, rules=_rules(), **outcome)


@get("/scopes/{scope_id}/sources", gives="data")
def source_suggestions(visit: PageRequest, scope: ReadScope) -> Response:
    """Finding the sources reads every imported entry, so the page asks for them only when their field is used."""
    return Json(stored.source_names(scope), 200, NO_STORE)


def _planned(scope: WriteScope, files: list[tuple[str, IO[bytes]]], options: ImportOptions) -> Import:
    from keepwell.formats.reading import read_files  # Its libraries are slow to load.

    return Import(scope, read_files(SourceFile(*file) for file in files), options)


@post(
    "/scopes/{scope_id}/import",
    back=transfer_page,
    max_body_bytes=MAX_BYTES + _FRAMING_BYTES,
    max_files=MAX_FILES,
    bulk=True,
)
def import_files(visit: PageRequest, scope: WriteScope) -> Response:
    """Answer a plain form with the page, and transfer.js with lines of progress that end in the report's `html`."""
    files, dry_run = visit.form.files("files"), "dry_run" in visit.form
    options = ImportOptions(checked(visit.form["source"].strip(), "source", MAX_SOURCE_LENGTH), "refresh" in visit.form)
    if not visit.wants_updates:
        job = _planned(scope, files, options)
        for _ in () if dry_run else job.run():
            pass
        return _page(visit, scope, report=job.report, dry_run=dry_run)

    def steps() -> Iterator[dict[str, Any]]:
        try:
            job = _planned(scope, files, options)
            yield from (progress._asdict() for progress in (() if dry_run else job.run()))
            yield {"html": visit.fragment("data/report.html", scope=scope, report=job.report, dry_run=dry_run)}
        except KeepwellError as error:
            yield {"html": visit.fragment("data/report.html", failure=visit.language.explain(error))}

    async def in_turns(work: Iterator[dict[str, Any]]) -> AsyncIterator[dict[str, Any]]:
        while step := await scheduler_of(visit.request).run(visit.caller, lambda: next(work, None), writes=True):
            yield step

    return visit.stream(in_turns(steps()))


@get("/scopes/{scope_id}/export", gives="file", back=transfer_page, bulk=True)
def export(visit: PageRequest, scope: ReadScope) -> Response:
    name = f"keepwell-{scope.id}-{scope.caller.today}"
    match visit.query["format"].lower():
        case "archive" | "":
            return Download(f"{name}-archive.zip", exporting.as_archive(scope), "application/zip")
        case "markdown":
            return Download(f"{name}-markdown.zip", exporting.as_markdown(scope), "application/zip")
        case "history":
            lines = (to_json(record).decode() + "\n" for record in own_records(scope))
            return as_streamed_download(f"{name}-history.jsonl", lines, LINES)
        case "memoryvault":
            return Download(f"{name}-memoryvault.json", brains.export_brain(scope), "application/json")
    raise InvalidError("Choose one of the formats below.")
