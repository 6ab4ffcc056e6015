"""Giving entries the attachments that an archive says they have."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from keepwell.access import WriteScope
from keepwell.domain.entries import Attachment
from keepwell.domain.transfer.archives import ArchivedEntry, ArchivedFile, Files
from keepwell.operations.entries import attachments
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.entries import archive_rows, attachment_rows


class Missing(NamedTuple):
    entry_uid: str
    file: ArchivedFile
    elsewhere: Attachment | None  # A merge has moved the file to another entry.


def missing(db: ScopeReader, entries: Sequence[ArchivedEntry], ids: Mapping[str, int]) -> Iterator[Missing]:
    """Yield the files that the entries lack, as many as each has room for. An entry not in `ids` has none yet."""
    if not (entries := [entry for entry in entries if entry.attachments]):
        return
    held: dict[int | None, list[Attachment]] = defaultdict(list)
    for each in (stored := archive_rows.all_attachments(db)):
        held[each.entry_id].append(each)
    anywhere = {(each.name, each.created_at): each for each in stored}
    for entry in entries:
        own = held[ids.get(entry.uid)]
        had = {(each.name, moment) for each in own for moment in (each.created_at, 0)}
        lacking = [file for file in entry.attachments if (file.name, file.created_at) not in had]
        for file in lacking[: max(0, attachments.MAX_PER_ENTRY - len(own))]:
            yield Missing(entry.uid, file, anywhere.get((file.name, file.created_at)))


def supply(
    scope: WriteScope, tx: ScopeWriter, entries: Sequence[ArchivedEntry], files: Files, ids: Mapping[str, int]
) -> int:
    """Move or store each missing file, and return how many are neither in the scope nor in the archive."""
    lost = 0
    for uid, file, elsewhere in list(missing(tx, [entry for entry in entries if entry.uid in ids], ids)):
        if file.path in files:
            attachments.store(scope, tx, ids[uid], file.name, files[file.path], file.created_at)
        elif elsewhere:
            attachment_rows.move(tx, elsewhere.id, ids[uid])
        else:
            lost += 1
    return lost
