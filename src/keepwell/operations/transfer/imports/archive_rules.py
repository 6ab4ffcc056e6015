"""Checking an archive by the rules of a save before anything is written, since someone may have edited it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import reduce

from keepwell.domain.code.refs import Ref, with_ref
from keepwell.domain.curation.memories import LAST_MOMENT, MAX_ID_LENGTH
from keepwell.domain.entries import MAX_LABEL_LENGTH, MAX_TEXT_LENGTH, Content
from keepwell.domain.errors import InvalidError
from keepwell.domain.history import MAX_DAYS
from keepwell.domain.links import INVERSES
from keepwell.domain.tags import clean_tags
from keepwell.domain.text import checked
from keepwell.domain.transfer.archives import Archive, ArchivedEntry, ArchivedLink, ArchivedVersion
from keepwell.domain.transfer.provenance import MAX_PROVENANCE_LENGTH
from keepwell.domain.transfer.records import MAX_ORIGIN_LENGTH
from keepwell.formats.exports.archive import Manifest, archive_of
from keepwell.operations.entries import attachments
from keepwell.operations.identity import scopes
from keepwell.storage.entries import archive_rows

_LONGEST = {"origin": MAX_ORIGIN_LENGTH, "provenance": MAX_PROVENANCE_LENGTH}


def _refs(refs: Sequence[Ref]) -> tuple[Ref, ...]:
    return reduce(with_ref, (Ref.parse(**asdict(ref)) for ref in refs), tuple[Ref, ...]())


def content_of(version: ArchivedVersion, successor: int | None = None) -> Content:
    """Return what a version says, with its tags and references as a save would store them."""
    return _tidied(version).content(successor)


def _tidied(version: ArchivedVersion) -> ArchivedVersion:
    return replace(version, tags=clean_tags(version.tags), refs=_refs(version.refs))


def check(manifest: Manifest, files: Mapping[str, bytes]) -> Archive:
    """Return the archive that a manifest describes, or raise an error that names the place of its first fault."""
    _check_all(manifest, files)
    entries = tuple(replace(entry, versions=tuple(map(_tidied, entry.versions))) for entry in manifest.entries)
    return archive_of(replace(manifest, entries=entries), files)


def _check_all(archive: Manifest, files: Mapping[str, bytes]) -> None:
    scopes.check_settings(archive.context, archive.instructions, archive.language)
    if archive.history_days is not None and not 1 <= archive.history_days <= MAX_DAYS:
        raise InvalidError("must be a number of days from 1 to {limit:,}", "history_days", limit=MAX_DAYS)
    lists: dict[str, Sequence[ArchivedEntry | ArchivedLink]] = {"entries": archive.entries, "links": archive.links}
    for name, items in lists.items():
        if len({item.uid for item in items}) < len(items):
            raise InvalidError("holds the same id twice", name)
        for position, item in enumerate(items):
            try:
                checked(item.uid, "uid", MAX_ID_LENGTH, required=True)
                _check_entry(item, files) if isinstance(item, ArchivedEntry) else _check_link(item)
            except InvalidError as error:
                raise InvalidError(error.problem, f"{name}[{position}].{error.field}") from None


def _within(value: float | None, field: str, highest: float = LAST_MOMENT) -> None:
    if value is not None and not 0 <= value <= highest:
        raise InvalidError("must be from 0 to {highest}", field, highest=highest)


def _check_link(link: ArchivedLink) -> None:
    if link.type not in INVERSES or link.start == link.end:
        raise InvalidError("must be a known relation between two entries", "type")
    checked(link.label or "", "label", MAX_LABEL_LENGTH)
    _within(link.created_at, "created_at")


def _check_entry(entry: ArchivedEntry, files: Mapping[str, bytes]) -> None:
    numbers = [version.number for version in entry.versions]
    if not numbers or numbers != sorted(set(numbers)):
        raise InvalidError("must be one or more, in order", "versions")
    for version in entry.versions:
        content_of(version).check()
        checked(version.tags_as_written or "", "tags_as_written", MAX_TEXT_LENGTH)
        _within(version.number, "number", 10**9)
        _within(version.written_at, "written_at")
    for name in archive_rows.STATE:
        if isinstance(value := getattr(entry, name), str):
            checked(value, name, _LONGEST.get(name, MAX_LABEL_LENGTH))
        else:
            _within(value, name, 1 if name in ("confidence", "importance") else LAST_MOMENT)
    checked(entry.author.name if entry.author else "", "author", MAX_LABEL_LENGTH)
    _refs(entry.refs_now)
    for file in entry.attachments:
        attachments.checked_name(file.name, files[file.path])
        _within(file.created_at, "attachments")
