"""The limits that an imported record must obey, and how it updates the entry that an earlier import made of it."""

import base64
import binascii
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date

from keepwell.domain.code.refs import Ref, with_ref
from keepwell.domain.curation.memories import LAST_MOMENT
from keepwell.domain.entries import MAX_LABEL_LENGTH, Content, Entry
from keepwell.domain.errors import InvalidError
from keepwell.domain.links import INVERSES, Link
from keepwell.domain.messages import Message
from keepwell.domain.metadata import Metadata
from keepwell.domain.tags import clean_tags
from keepwell.domain.text import checked, heading
from keepwell.domain.transfer.archives import Archive, ArchivedEntry
from keepwell.domain.transfer.provenance import MAX_PROVENANCE_LENGTH, Provenance
from keepwell.domain.transfer.records import (
    MAX_ORIGIN_LENGTH,
    Exported,
    Record,
    RecordAttachment,
    RecordReference,
    fitting_metadata,
)
from keepwell.operations.entries import attachments
from keepwell.operations.transfer.engine.rules import ORIGIN, SCORES, Revision, Rules, columns_of, staleness_of
from keepwell.storage.db.scoped import ScopeReader

Reporter = Callable[[str], None]


def content_of(record: Record, today: date, report: Reporter) -> Content:
    """Return what a record says, or raise an error if it cannot be an entry. What can be left out is reported."""
    checked(record.origin, "origin", MAX_ORIGIN_LENGTH, required=True)
    exported, (metadata, problem) = record.exported or Exported(), fitting_metadata(record.metadata)
    content = Content(
        text=record.text,
        # An entry of Keepwell's own may be a day ahead, in its author's time zone.
        event_date=record.date if record.date and record.exported else min(record.date or today, today),
        given_title=record.title if record.exported or record.title != heading(record.text) else None,
        kind=record.kind,
        key=exported.key,
        source=exported.source,
        static=exported.static,
        tags=clean_tags(record.tags),
        metadata=Metadata(metadata),
        user=record.user,
    )
    content.check()
    _check_state(record, exported)
    if problem:
        report(problem)
    if record.date and record.date > content.event_date:
        report(Message("Its date, {date}, is in the future, so the record is dated today.", date=record.date))
    return replace(content, refs=refs_of(record.references, report))


def refs_of(references: Sequence[RecordReference], report: Reporter = lambda problem: None) -> tuple[Ref, ...]:
    refs: tuple[Ref, ...] = ()
    for given in references:
        try:
            refs = with_ref(refs, Ref.parse(**asdict(given)))
        except InvalidError as error:
            report(Message("A reference is left out: {reason}", reason=error.message))
    return refs


def _check_state(record: Record, exported: Exported) -> None:
    checked(exported.author or "", "author", MAX_LABEL_LENGTH)
    checked(exported.stale or "", "stale", MAX_LABEL_LENGTH)
    for name in (*SCORES, "created_at"):
        highest = LAST_MOMENT if name.endswith("_at") else 1
        if not 0 <= (getattr(exported, name) or 0) <= highest:
            raise InvalidError("must be from 0 to {highest}", name, highest=highest)
    for link in record.loose_links:
        if link.type not in INVERSES:
            raise InvalidError("is not a known relation", "type")
    if record.file or record.loose_links:
        try:
            written = Provenance(file=record.file).dumps()
            Provenance(loose_links=record.loose_links).dumps()
        except ValueError:
            raise InvalidError("holds a NUL character or an unpaired surrogate", "file") from None
        checked(written, "file", MAX_PROVENANCE_LENGTH // 2)


def attached(record: Record, report: Reporter) -> Iterator[tuple[RecordAttachment, bytes]]:
    for each in record.exported.attachments if record.exported else ():
        try:
            content = base64.b64decode(each.content.encode(errors="replace"), validate=True)
            moment = each.created_at if 0 <= each.created_at <= LAST_MOMENT else 0
            yield RecordAttachment(attachments.checked_name(each.name, len(content)), "", moment), content
        except (InvalidError, binascii.Error) as error:
            reason = error.message if isinstance(error, InvalidError) else str(error)
            report(Message("An attachment is left out: {reason}", reason=reason))


@dataclass(frozen=True, slots=True)
class Intent:
    """Which parts of a record are written to an existing entry. With none, only the entry's provenance is updated."""

    text: bool = False
    """The entry takes the record's text, title, tags, kind and metadata, and its date if it has one."""
    source: bool = False
    standing: bool = False
    dated: bool = False
    replaced: bool = False
    """The day from which the entry is obsolete is that of a successor, and not a guess."""
    exported: bool = False
    former_keys: Collection[str] = ()


class SourceWins(Rules):
    """A changed source rewrites its entry, but what was added by hand stays. An unchanged one leaves edits alone."""

    def __init__(self, intents: Mapping[str, Intent], leftovers: Collection[int], unstated: Sequence[Link]) -> None:
        self._intents, self._leftovers, self._unstated = intents, leftovers, unstated

    def dropped_entries(self, db: ScopeReader, archive: Archive) -> Collection[int]:
        return self._leftovers

    def dropped_links(self, db: ScopeReader, archive: Archive) -> Sequence[Link]:
        return self._unstated

    def revision(self, stored: Entry, brought: ArchivedEntry, content: Content) -> Revision | None:
        intent, old = self._intents[brought.uid], stored.content
        if stored.trashed_at is not None and not intent.text:
            return None
        new, columns = old, columns_of(brought, *ORIGIN)
        if intent.text:
            by_hand = {name: value for name, value in old.metadata.items() if name not in intent.former_keys}
            new = replace(
                old.with_tags(content.tags),
                text=content.text,
                given_title=content.given_title,
                kind=content.kind,
                event_date=content.event_date if intent.dated else old.event_date,
                metadata=Metadata(fitting_metadata(by_hand | dict(content.metadata))[0]),
            )
        if intent.source:
            new = replace(new, refs=_with_own(content.refs, old.refs))
        if intent.standing:
            since = content.marked_obsolete
            since = since and (since if intent.replaced else old.marked_obsolete or new.event_date)
            new = replace(new, marked_obsolete=since, marked_replaced_by=old.marked_replaced_by if since else None)
        if intent.text and intent.exported:
            names = ("key", "source", "static", "marked_replaced_by")
            new = replace(new, **{name: getattr(content, name) for name in names})
            columns |= columns_of(brought, *SCORES) | staleness_of(brought)
        return Revision(new, columns)


def _with_own(refs: tuple[Ref, ...], old: tuple[Ref, ...]) -> tuple[Ref, ...]:
    """Return the new references with those added by hand.

    The first old one is the source file, which may have moved.
    """
    for ref in old[1:] if old and old[0].type == "file" and not old[0].is_watched else old:
        with suppress(InvalidError):
            refs = with_ref(refs, ref)
    return refs
