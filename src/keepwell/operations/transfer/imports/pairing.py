"""Matching the sources of an import with those that earlier imports brought."""

from collections import defaultdict
from collections.abc import Sequence

from keepwell.domain.text import digest
from keepwell.domain.transfer.file_identity import Recognition
from keepwell.domain.transfer.provenance import Listing
from keepwell.operations.transfer.imports.sources import FIRST, Incoming, Stored
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import entry_rows


def pair_up(
    db: ScopeReader, incoming: Sequence[Incoming], stored: Sequence[Stored], listings: Sequence[Listing], refresh: bool
) -> None:
    """Match each incoming source with the stored source that is the same one, if there is any."""
    for source in incoming:
        source.refresh = refresh
    with_files = {source.file: source for source in incoming if source.file}
    _by_origin([source for source in incoming if not source.file], stored)
    paired = {source.stored for source in incoming if source.stored}
    of_files = [each for each in stored if each.origin.startswith(("file:", "entity:"))] if with_files else []
    _load(db, [each for each in (*paired, *of_files) if each.provenance is None])
    known = {each.file: each for each in stored if each not in paired and each.file} if with_files else {}
    recognition = Recognition(
        list(with_files), list(known), listings, lambda new, old: with_files[new].is_as_imported(known[old])
    )
    for file, verdict in recognition.verdicts.items():
        source = with_files[file]
        source.verdict = verdict
        source.stored, source.resembles = (known[each] if each else None for each in (verdict.known, verdict.resembles))


def _by_origin(incoming: Sequence[Incoming], stored: Sequence[Stored]) -> None:
    """Pair records that come without the facts of a file, as those of Keepwell 0.1's command all do."""
    by_origin, origins = {each.origin: each for each in stored}, {source.origin for source in incoming}
    by_text: dict[str, list[Stored]] = defaultdict(list)
    for each in stored:
        if each.origin.startswith("file:") and each.origin not in origins and FIRST in each.parts:
            by_text[each.parts[FIRST].digest] += [] if each.is_in_trash else [each]
    for source in incoming:
        source.stored = by_origin.get(source.origin)
        if source.stored is None and source.origin.startswith("file:"):
            moved = by_text[digest(source.first.text.strip())]
            source.stored = moved.pop() if moved else None


def _load(db: ScopeReader, sources: Sequence[Stored]) -> None:
    """Read the entries of the sources that have no provenance in one query, since all of them will be needed."""
    loaded = entry_rows.by_ids(db, [each.id for source in sources for each in source.parts.values()], trashed_too=True)
    for source in sources:
        source.loaded = loaded
