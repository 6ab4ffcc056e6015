"""Redacting what an archive holds beside its entries' current content, which is screened as any save is."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from keepwell.domain.secrets.screening import cleaned, without_secrets
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedVersion
from keepwell.formats.memoryvault.layout import POLICY, Data
from keepwell.spools import Spool


def with_clean_surroundings(archive: Archive) -> Archive:
    """Return the archive without the secrets in earlier versions, provenance, labels, notes, events and snapshots."""
    return replace(
        archive,
        context=without_secrets(archive.context),
        instructions=without_secrets(archive.instructions),
        entries=Spool(map(_entry, archive.entries)),
        links=Spool(replace(link, label=without_secrets(link.label)) for link in archive.links),
        trust=[_row(each, "source_key", "notes") for each in archive.trust],
        resolutions=[_row(each, "note") for each in archive.resolutions],
        aliases=[_row(each, "note") for each in archive.aliases],
        changelog=Spool(_row(line, "summary", "payload") for line in archive.changelog),
        snapshots=((_row(each, "label", "summary"), _snapshot(data)) for each, data in archive.snapshots),
    )


def _snapshot(data: Data) -> Data:
    """Its rows are redacted only as they are read, since a snapshot that the scope has already is not stored."""
    return {name: rows if name == POLICY else map(without_secrets, rows) for name, rows in data.items()}


def _row(row: Any, *names: str) -> Any:
    return row._replace(**{name: without_secrets(getattr(row, name)) for name in names})


def _entry(entry: ArchivedEntry) -> ArchivedEntry:
    return replace(
        entry,
        versions=(*map(_version, entry.versions[:-1]), entry.now),
        provenance=entry.provenance and _provenance(entry.provenance),
        stale=without_secrets(entry.stale),
    )


def _version(version: ArchivedVersion) -> ArchivedVersion:
    stamp: dict[str, Any] = {
        "number": version.number,
        "editor": version.editor,
        "successor": version.marked_replaced_by,
    }
    return ArchivedVersion.of(cleaned(version.content()), version.written_at, **stamp)


def _provenance(written: str) -> str | None:
    """Redact an entry's provenance, which can hold the title and the links of the file that it came from."""
    with suppress(ValueError, RecursionError):
        clean = without_secrets(facts := json.loads(written))
        return written if clean == facts else json.dumps(clean)
    return None
