"""Which stored file an incoming one is.

Within a source, a file is the same if it has the same path or app id, if git says that it was renamed, or if it has
the exact text of a file that has gone. Any other file is new.
"""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence, Set

from keepwell.domain.code.repositories import same_name
from keepwell.domain.transfer.provenance import FileFacts, short_digest
from keepwell.operations.transfer.imports.incoming import Incoming
from keepwell.operations.transfer.imports.stored import Stored, unused_name

_APP_ID = re.compile(r"(?:^|[ _/-])([0-9a-f]{32})\.\w+$")  # Notion and Joplin put a note's id in its file's name.

Key = Callable[[FileFacts], Hashable]
Keys = Callable[[FileFacts], Iterable[Hashable]]


def pair_up(incoming: Sequence[Incoming], stored: Sequence[Stored], named_source: str | None, unread: Set[str]) -> None:
    """Give each record the stored one that it is, if there is any, and give each file its source."""
    by_origin, by_place = {each.origin: each for each in stored}, defaultdict(list)
    for new in incoming:
        if facts := new.record.file:
            by_place[facts.repo_id, facts.home].append((new, facts))
        else:
            new.stored = by_origin.get(new.record.origin)
    paired = {new.stored for new in incoming}
    current_first = sorted(stored, key=lambda each: not each.live) if by_place else []
    unpaired = {each: each.facts for each in current_first if each not in paired and each.facts}
    names = {each.source.casefold(): each.source for each in stored}
    for files in by_place.values():
        source = _pair_files(dict(files), unpaired, named_source, unread)
        source = source or named_source or unused_name(files[0][1], names)
        source = names.setdefault(source.casefold(), source)
        for new, _ in files:
            new.source = new.stored.source if new.stored and new.stored.provenance else source
    namesakes = {_name(facts): (old, facts) for old, facts in unpaired.items() if old.live}
    for new, facts in (file for files in by_place.values() for file in files):
        old, theirs = namesakes.get(_name(facts), (None, facts))
        if old and not new.stored and facts.compare_repository(theirs) != "different":
            new.twin = old


def _pair_files(
    files: dict[Incoming, FileFacts], known: dict[Stored, FileFacts], named: str | None, unread: Set[str]
) -> str | None:
    """Pair the files of one place, take their partners out of `known`, and return the name of their known source."""

    def pair(candidates: Iterable[Stored], key: Key, keys: Keys | None = None) -> None:
        index = defaultdict(list)
        for old in candidates:
            if old in known and (found := key(known[old])):
                index[found].append(old)
        for new, facts in files.items():
            for wanted in () if new.stored else keys(facts) if keys else [key(facts)]:
                if (olds := index.get(wanted)) and (len(olds) == 1 or key is not _inner_path):
                    del known[olds[0]]
                    new.stored = olds.pop(0)
                    break

    ours = next(iter(files.values()))
    if named:
        own = [old for old in known if old.source.casefold() == named.casefold()]
    else:
        beside = {old: facts for old, facts in known.items() if ours.is_beside(facts)}
        names = {old.source for old in beside}
        own = [old for old, facts in known.items() if old in beside or (old.source in names and facts.home is None)]
    # Keepwell 0.1 kept no source, so its files are known by their repository's name and their path.
    adoptable = [
        old
        for old, facts in known.items()
        if not old.provenance and bool(facts.repo) == bool(ours.repo) and same_name(facts.repo, ours.repo)
    ]
    listed = tuple({facts.within for facts in files.values() if facts.within is not None})
    pair(own, lambda facts: (_path(facts), facts.digest))
    pair([*own, *adoptable], _path)
    pair([old for old, facts in known.items() if ours.compare_repository(facts) != "different"], _location)
    pair(own, lambda facts: (found := _APP_ID.search(facts.path)) and found[1])
    pair([*own, *adoptable], _path, lambda facts: map(_normal, facts.former_paths))
    pair([old for old in own if old in known and not (ours.repo and known[old].repo)], _inner_path)
    unseen = [old for old in own if old in known and old.live and known[old].path.startswith(listed)]
    pair([old for old in unseen if short_digest(known[old].path) not in unread], lambda facts: facts.digest)
    if ours.home is None:  # An upload that repeats a known file is not doubled, whatever source that came from.
        pair(list(known), lambda facts: (_name(facts), facts.digest))
    return next((old.source for old in own), None)


def _normal(path: str) -> str:
    """macOS writes accents apart from their letters."""
    return unicodedata.normalize("NFC", path)


def _path(facts: FileFacts) -> str:
    return _normal(facts.path)


def _inner_path(facts: FileFacts) -> str:
    """Outside a repository, a path starts with the folder that was imported, which may have a new name."""
    return _path(facts).partition("/")[2] or _path(facts)


def _location(facts: FileFacts) -> str | None:
    return facts.location


def _name(facts: FileFacts) -> str:
    return posixpath.basename(_path(facts))
