"""Checking an archive by the rules of a save before anything is written, since someone may have edited it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import reduce
from typing import TypeVar

from keepwell.domain.code.refs import Ref, with_ref
from keepwell.domain.curation.memories import LAST_MOMENT, MAX_ID_LENGTH
from keepwell.domain.entries import MAX_LABEL_LENGTH, MAX_TEXT_LENGTH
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
from keepwell.spools import Spool
from keepwell.storage.entries import archive_rows

Item = TypeVar("Item", ArchivedEntry, ArchivedLink)

_LONGEST = {"origin": MAX_ORIGIN_LENGTH, "provenance": MAX_PROVENANCE_LENGTH}


def _refs(refs: Sequence[Ref]) -> tuple[Ref, ...]:
    return reduce(with_ref, (Ref.parse(**asdict(ref)) for ref in refs), tuple[Ref, ...]())


def _tidied(version: ArchivedVersion) -> ArchivedVersion:
    """Return a version with its tags and references as a save would store them."""
    return replace(version, tags=clean_tags(version.tags), refs=_refs(version.refs))


def check(manifest: Manifest, files: Mapping[str, bytes]) -> Archive:
    """Return the archive that a manifest describes, or raise an error that names the place of its first fault."""
    scopes.check_settings(manifest.context, manifest.instructions, manifest.language)
    if manifest.history_days is not None and not 1 <= manifest.history_days <= MAX_DAYS:
        raise InvalidError("must be a number of days from 1 to {limit:,}", "history_days", limit=MAX_DAYS)
    sizes = {path: len(content) for path, content in files.items()}  # Unpacking each once also finds any damage.
    entries = Spool(_each_checked("entries", manifest.entries, lambda entry: _checked_entry(entry, sizes)))
    links = Spool(_each_checked("links", manifest.links, _checked_link))
    return archive_of(replace(manifest, entries=entries, links=links), files)


def _each_checked(name: str, items: Iterable[Item], check_one: Callable[[Item], Item]) -> Iterator[Item]:
    seen = set()
    for position, item in enumerate(items):
        if item.uid in seen:
            raise InvalidError("holds the same id twice", name)
        seen.add(item.uid)
        try:
            checked(item.uid, "uid", MAX_ID_LENGTH, required=True)
            yield check_one(item)
        except InvalidError as error:
            raise InvalidError(error.problem, f"{name}[{position}].{error.field}") from None


def _within(value: float | None, field: str, highest: float = LAST_MOMENT) -> None:
    if value is not None and not 0 <= value <= highest:
        raise InvalidError("must be from 0 to {highest}", field, highest=highest)


def _checked_link(link: ArchivedLink) -> ArchivedLink:
    if link.type not in INVERSES or link.start == link.end:
        raise InvalidError("must be a known relation between two entries", "type")
    checked(link.label or "", "label", MAX_LABEL_LENGTH)
    _within(link.created_at, "created_at")
    return link


def _checked_entry(entry: ArchivedEntry, sizes: Mapping[str, int]) -> ArchivedEntry:
    entry = replace(entry, versions=tuple(map(_tidied, entry.versions)))
    numbers = [version.number for version in entry.versions]
    if not numbers or numbers != sorted(set(numbers)):
        raise InvalidError("must be one or more, in order", "versions")
    for version in entry.versions:
        version.content().check()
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
        attachments.checked_name(file.name, sizes[file.path])
        _within(file.created_at, "attachments")
    return entry
