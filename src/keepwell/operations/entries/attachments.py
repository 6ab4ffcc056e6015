"""Files attached to an entry."""

from pathlib import PurePosixPath

from keepwell.access import ReadScope, WriteScope, acting_as
from keepwell.domain.dates import MINUTE
from keepwell.domain.entries import Attachment
from keepwell.domain.errors import InvalidError, NotFoundError
from keepwell.domain.text import one_line
from keepwell.operations.core import audit, entry_writes, events, quotas
from keepwell.runtime import Runtime
from keepwell.settings import MEGABYTE
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.entries import attachment_rows
from keepwell.storage.entries.event_rows import Event
from keepwell.storage.identity import credential_rows, user_rows

MAX_BYTES = 10 * MEGABYTE
MAX_PER_ENTRY = 5
TYPES = ("pdf", "jpg", "jpeg", "png", "webp", "docx", "xlsx", "pptx", "txt", "md", "zip", "rar", "skill")
LINK_SECONDS = 5 * MINUTE


def attachments_of(scope: ReadScope, entry_id: int) -> list[Attachment]:
    return attachment_rows.of_entry(scope.db, entry_id)


def _require(db: ScopeReader, attachment_id: int) -> Attachment:
    attachment = attachment_rows.by_id(db, attachment_id)
    if attachment is None:
        raise NotFoundError("Attachment {attachment_id} was not found in this scope.", attachment_id=attachment_id)
    return attachment


def checked_name(name: str, size: int) -> str:
    """Return the file's name without any folder, or raise an error if the file may not be attached."""
    name = one_line(PurePosixPath(name.replace("\\", "/")).name, "file", 255)
    if PurePosixPath(name).suffix[1:].lower() not in TYPES:
        raise InvalidError("must be of one of these types: {choices}", "file", choices=", ".join(TYPES))
    if size > MAX_BYTES:
        raise InvalidError("is larger than {limit} MB", "file", limit=MAX_BYTES // MEGABYTE)
    return name


def store(
    scope: WriteScope, tx: ScopeWriter, entry_id: int, name: str, content: bytes, created_at: float | None = None
) -> int:
    """Store an attachment within the owner's quota, and return its id. The caller records the event."""
    quotas.check_room(tx.transaction, scope.info.owner_id, scope.plan, "storage_bytes", len(content))
    return attachment_rows.insert(tx, entry_id, checked_name(name, len(content)), content, created_at)


def attach(scope: WriteScope, entry_id: int, name: str, content: bytes) -> int:
    name = checked_name(name, len(content))
    with scope.transaction() as tx:
        entry = entry_writes.require(tx, entry_id)
        if len(attachment_rows.of_entry(tx, entry_id)) >= MAX_PER_ENTRY:
            raise InvalidError("an entry can have at most {limit} attachments", "file", limit=MAX_PER_ENTRY)
        events.record(tx, Event("attachment_added", "memory", entry.uid, "Added attachment", {"name": name}))
        return store(scope, tx, entry_id, name, content)


def hand_over(tx: ScopeWriter, from_id: int, to_id: int) -> None:
    """Move one entry's files to another, as far as that has room. A file that the other already has is not moved."""

    def identity(file: Attachment) -> tuple[str, bytes]:
        return file.name, attachment_rows.content(tx, file.id)

    held = list(map(identity, attachment_rows.of_entry(tx, to_id)))
    new = [file for file in attachment_rows.of_entry(tx, from_id) if identity(file) not in held]
    for file in new[: max(MAX_PER_ENTRY - len(held), 0)]:
        attachment_rows.move(tx, file.id, to_id)


def detach(scope: WriteScope, attachment_id: int) -> None:
    """Remove an attachment for good."""
    if erasure_rows.is_unfinished(scope.runtime.database, "attachment", scope.info.uuid, attachment_id):
        scrub(scope.runtime)
        return
    with scope.transaction() as tx:
        attachment = _require(tx, attachment_id)
        entry = entry_writes.require(tx, attachment.entry_id)
        attachment_rows.remove(tx, attachment_id)
        audit.record(tx.transaction, "attachment.erased", scope, detail=f"entry {entry.id}")
        events.record(
            tx, Event("attachment_removed", "memory", entry.uid, "Removed attachment", {"name": attachment.name})
        )
    scrub(scope.runtime)


def download(scope: ReadScope, attachment_id: int) -> tuple[Attachment, bytes]:
    return _require(scope.db, attachment_id), attachment_rows.content(scope.db, attachment_id)


def download_link(scope: ReadScope, attachment_id: int) -> tuple[Attachment, str]:
    """Return an attachment, and a URL that downloads it without a credential for five minutes."""
    attachment, caller = _require(scope.db, attachment_id), scope.caller
    named = f"{caller.user.id} {caller.credential.id or 0} {scope.id} {attachment_id}"
    ticket = scope.runtime.sealer.seal("download", named)
    return attachment, f"{scope.runtime.settings.url}/downloads/{ticket}"


def download_by_link(runtime: Runtime, ticket: str) -> tuple[Attachment, bytes]:
    """Return the attachment that a download link names, with its content.

    The link stops working early if the person who asked for it loses the scope, or their credential is revoked.
    """
    if opened := runtime.sealer.unseal("download", ticket, LINK_SECONDS):
        user_id, credential_id, scope_id, attachment_id = map(int, opened.split())
        user = user_rows.by_id(runtime.database, user_id)
        if user and (not credential_id or credential_rows.is_unrevoked(runtime.database, credential_id)):
            return download(acting_as(runtime, user).scope(scope_id), attachment_id)
    raise NotFoundError("This download link is wrong or has expired. Ask for a new one.")
