"""Replacing an entry: a new one takes its place, and the old one stays readable as obsolete."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from keepwell.access import WriteScope
from keepwell.domain.entries import Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import REPLACES
from keepwell.operations.core import entry_writes
from keepwell.operations.entries import code_anchors, links, saving
from keepwell.operations.entries.saving import Draft, Relation, Saved


def successor_of(scope: WriteScope, old: Entry, fields: Mapping[str, Any]) -> Content:
    """Return the content of an entry that replaces `old`, given new values for fields of `Content`.

    The new entry belongs to the same user. It inherits the old one's kind, key, tags, metadata and anchors, unless
    `fields` gives others. The anchors of a stale entry move to the code as it was last checked, so that they are still
    watched.
    """
    was = old.content
    inherited = {name: getattr(was, name) for name in ("kind", "key", "static", "tags", "metadata", "user")}
    content = Content(**{"event_date": scope.caller.today, **inherited, **fields})
    entry_writes.check_same_user(was, content, "replaces")
    if any(ref.type == "file" for ref in content.refs):
        return content
    anchors, source = code_anchors.refs_as_checked(scope.db, old), code_anchors.imported_from(old)
    return replace(content, refs=(*content.refs, *(ref for ref in anchors if ref.type == "file" and ref != source)))


def replace_entry(
    scope: WriteScope, entry_id: int, fields: Mapping[str, Any], *, hint: bool = True, seen_version: int | None = None
) -> Saved:
    """Save the successor and the link together, or neither. Refuse if the entry has moved past `seen_version`."""
    old = entry_writes.require(scope.db, entry_id)
    links.check_replaceable(scope, old, seen_version=seen_version)
    content = successor_of(scope, old, fields)
    if not old.stale and replace(content, event_date=old.content.event_date, refs=old.content.refs) == old.content:
        raise InvalidError("The replacement says the same as the entry. Change something first.")
    draft = Draft(content, {0: Relation(REPLACES, entry_id, exclusive=True, seen_version=seen_version)})
    return saving.save_all(scope, [draft], hint=hint)[0]
