import json

from keepwell.domain.transfer.records import SourceFile
from keepwell.formats.reading import read_files
from keepwell.operations.transfer.imports import Import, ImportOptions
from keepwell.storage.curation import memory_rows
from tests.formats.support import encode


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(encode(content))
    return folder


def run(scope, reading, **options):
    job = Import(scope, reading, ImportOptions(**options))
    list(job.run())
    return job.report


def upload(scope, files, **options):
    """Import files as the web app does, and return the report."""
    return run(scope, read_files(SourceFile(path, encode(content)) for path, content in files.items()), **options)


def counts(report):
    """Return the counts that are not zero, from a report or from the command's JSON."""
    if not isinstance(report, dict):
        changes = {name: report.count(action) for name, action in [("added", "add"), ("updated", "update")]}
        others = ("unchanged", "links_added", "links_removed", "attachments_added")
        report = changes | {"removed": report.count("remove")} | {name: getattr(report, name) for name in others}
    return {name: count for name, count in report.items() if type(count) is int and count and name != "scope_id"}


def entries(scope):
    """Return the entries that are not in the trash, the oldest first."""
    return sorted(memory_rows.everything(scope.db, archived_too=True), key=lambda entry: entry.id)


def texts(scope):
    return [entry.content.text for entry in entries(scope)]


def record(number, title, decision, status="Accepted", day="2025-01-10"):
    return (
        f"# {number}. {title}\n\nDate: {day}\n\n## Status\n\n{status}\n\n## Context\n\n"
        f"The team met and weighed the options that were on the table.\n\n## Decision\n\n{decision}\n"
    )


def graph(**entities):
    items = ({"type": "entity", "name": name, "observations": facts} for name, facts in entities.items())
    return "\n".join(map(json.dumps, items))
