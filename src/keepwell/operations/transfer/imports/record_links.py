"""The links that an import's records state, to each other and to what other imports brought."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from keepwell.domain.links import RELATES_TO, REPLACES, Link
from keepwell.domain.transfer.places import place_of
from keepwell.domain.transfer.provenance import FileFacts, LooseLink
from keepwell.formats.link_resolver import Catalog


class Stated(NamedTuple):
    """A link between two entries, by their string ids."""

    start: str
    type: str
    end: str
    label: str | None = None

    @property
    def pair(self) -> tuple[str, str, str]:
        """Return a key that is equal for two links that say the same."""
        start, end = sorted((self.start, self.end)) if self.type == RELATES_TO else (self.start, self.end)
        return start, self.type, end

    @property
    def uid(self) -> str:
        """Return an id that tells an import's link from one made by hand."""
        return str(uuid5(NAMESPACE_URL, f"keepwell:import:{self.start}:{self.type}:{self.end}"))


class Linkable(NamedTuple):
    """A file that links can lead to or from."""

    uid: str
    facts: FileFacts
    batch: str
    loose_links: Sequence[LooseLink]


def follow(
    files: Sequence[Linkable], incoming: Collection[str]
) -> tuple[list[Stated], list[tuple[Linkable, LooseLink]]]:
    """Follow the loose links that start or end at an incoming file. Also return the replacements that lead nowhere."""
    if not any(file.loose_links for file in files):
        return [], []
    by_uid, everywhere = {file.uid: file for file in files}, Catalog[str]()
    batches: dict[str, Catalog[str]] = defaultdict(Catalog)
    for file in files:
        for catalog in (batches[file.batch], everywhere):
            catalog.add(file.facts.path, file.uid, file.facts.number, file.facts.names)

    def target(file: Linkable, link: LooseLink) -> str | None:
        persistent = link.type in (REPLACES, "refines")
        if found := batches[file.batch].find(link, file.facts.path, persistent=persistent):
            return found
        # A wrong replacement would hide an entry, so it does not reach into a folder that looks like another one.
        places = ("same", "unsure") if persistent else ("same", "unsure", "apart")
        others = everywhere.candidates(link, file.facts.path, persistent=persistent, anywhere=True)
        others = [uid for uid in others if place_of(file.facts, by_uid[uid].facts) in places]
        return others[0] if len(others) == 1 else None

    stated, lost = [], []
    for file, link in ((each, link) for each in files for link in each.loose_links):
        if (other := target(file, link)) is None:
            lost += [(file, link)] if link.problem_at and file.uid in incoming else []
        elif other != file.uid and (file.uid in incoming or other in incoming):
            start, end = (other, file.uid) if link.inverse else (file.uid, other)
            stated.append(Stated(start, link.type, end, link.label))
    return stated, lost


class Changes(NamedTuple):
    added: list[Stated]
    dropped: list[Link]
    replacements: list[tuple[str, str]]
    """These are the new and the old entry of each replacement that imports have made, once this one is done."""


def changes(
    stated: Sequence[Stated],
    followed: Sequence[Stated],
    stored: Sequence[Link],
    incoming: Set[str],
    untouched: Set[str],
) -> Changes:
    """Compare the links that the records state with the stored ones.

    A stored link is removed only if an import made it, and this import has both of its ends and neither states it any
    more. The links among the `untouched` entries stay as they are.
    """
    existing = {Stated(link.from_uid, link.type, link.to_uid).pair: link for link in stored}
    imported = {pair: k for pair, k in existing.items() if k.uid == Stated(k.from_uid, k.type, k.to_uid).uid}
    wanted = {link.pair: link for link in stated}
    dropped = {
        (start, type, end): link
        for (start, type, end), link in imported.items()
        if (start, type, end) not in wanted and {start, end} <= incoming and not {start, end} <= untouched
    }
    for link in _telling(followed, {*(existing.keys() - dropped.keys()), *wanted}):
        wanted.setdefault(link.pair, link)
        dropped.pop(link.pair, None)
    added = [link for pair, link in wanted.items() if pair not in existing and not {link.start, link.end} <= untouched]
    standing = [*(imported.keys() - dropped.keys()), *(link.pair for link in added)]
    return Changes(added, list(dropped.values()), [(start, end) for start, type, end in standing if type == REPLACES])


def _telling(followed: Sequence[Stated], known: Iterable[tuple[str, str, str]]) -> Iterator[Stated]:
    """Leave out what adds nothing to a pair whose relation is known, which may have been weighed from both sides."""
    relations: dict[frozenset[str], set[str]] = defaultdict(set)
    for start, type, end in known:
        relations[frozenset((start, end))].add(type)
    for link in sorted(followed, key=lambda link: (link.type == RELATES_TO, link.type == REPLACES)):
        types = relations[frozenset((link.start, link.end))]
        is_bare = link.type == RELATES_TO and not link.label and types - {RELATES_TO}
        is_settled = link.type in (REPLACES, "refines") and not types.isdisjoint((REPLACES, "refines"))
        if not (is_bare or is_settled):
            types.add(link.type)
            yield link
