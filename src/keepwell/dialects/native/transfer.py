"""Import and export."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from keepwell.access import WriteScope
from keepwell.dialects.native.dialect import API, native
from keepwell.domain.records import Record
from keepwell.operations.importing import Import
from keepwell.settings import MEGABYTE

MAX_IMPORT_BYTES = 150 * MEGABYTE


@native.route("POST", f"{API}/import", max_body_bytes=MAX_IMPORT_BYTES)
def import_records(scope: WriteScope, records: list[Record], dry_run: bool = False) -> Iterator[dict[str, Any]]:
    """Add records, or update the entries that came from the same origins. The answer is a JSON object a line:
    `done` and `total` while it works, and last the `report`.
    """
    return _progress(Import(scope, records), dry_run)


def _progress(job: Import, dry_run: bool) -> Iterator[dict[str, Any]]:
    if not dry_run:
        yield {"done": 0, "total": job.steps}
        for done in job.run():
            yield {"done": done, "total": job.steps}
    report = job.report
    counts = Counter(change.action for change in report.changes)
    yield {
        "report": {
            "added": counts["add"],
            "updated": counts["update"],
            "removed": counts["remove"],
            "unchanged": report.unchanged,
            "links_added": report.links_added,
            "links_removed": report.links_removed,
            "changes": [change._asdict() for change in report.changes],
            "problems": report.problems,
            "language": report.language,
        }
    }
