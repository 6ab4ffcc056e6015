"""The one way into the changelog."""

from keepwell.domain.entries import Content
from keepwell.storage import event_rows
from keepwell.storage.event_rows import Event
from keepwell.storage.scoped import ScopeWriter


def record(tx: ScopeWriter, event: Event) -> None:
    event_rows.insert(tx, event)


def entry_created(uid: str, content: Content) -> Event:
    payload = {"type": content.kind, "title": content.title, "key": content.key}
    return Event("memory_created", "memory", uid, "Created memory", payload)
