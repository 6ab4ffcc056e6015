"""Files attached to entries. They are rows, so that every replica and every backup has them."""

from sqlalchemy import delete, func, select, update

from keepwell.domain.entries import Attachment
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.database import Reader
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import in_scope
from keepwell.storage.entries.entry_rows import LIVE
from keepwell.storage.tables import attachments, entries, scopes

_LISTED = select(*(attachments.c[name] for name in Attachment.__slots__)).where(in_scope(attachments))


def of_entry(db: ScopeReader, entry_id: int) -> list[Attachment]:
    rows = db.all(_LISTED.where(attachments.c.entry_id == entry_id).order_by(attachments.c.id))
    return [Attachment(*row) for row in rows]


def by_id(db: ScopeReader, attachment_id: int) -> Attachment | None:
    """Return an attachment, or None. An attachment of an entry in the trash counts as missing."""
    row = db.first(_LISTED.join_from(attachments, entries).where(attachments.c.id == attachment_id, LIVE))
    return Attachment(*row) if row else None


def content(db: ScopeReader, attachment_id: int) -> bytes:
    return (
        db.value(select(attachments.c.content).where(in_scope(attachments), attachments.c.id == attachment_id)) or b""
    )


def insert(tx: ScopeWriter, entry_id: int, name: str, content: bytes, created_at: float | None = None) -> int:
    columns = {"entry_id": entry_id, "name": name, "size": len(content), "content": content}
    return tx.insert(attachments, uploader_id=tx.actor_id, created_at=created_at or tx.now, **columns)


def remove(tx: ScopeWriter, attachment_id: int) -> None:
    erasure_rows.add(tx.transaction, "attachment", tx.scope_id, number=attachment_id)
    tx.run(delete(attachments).where(in_scope(attachments), attachments.c.id == attachment_id))


def move(tx: ScopeWriter, attachment_id: int, entry_id: int) -> None:
    tx.run(
        update(attachments).where(in_scope(attachments), attachments.c.id == attachment_id).values(entry_id=entry_id)
    )


def bytes_in_trash(db: Reader, owner_id: int) -> int:
    """Return the size of the files that are attached to deleted entries in all of an owner's scopes."""
    sizes = select(func.sum(attachments.c.size)).join_from(attachments, entries).join(scopes)
    return int(db.value(sizes.where(scopes.c.owner_id == owner_id, ~LIVE)) or 0)
