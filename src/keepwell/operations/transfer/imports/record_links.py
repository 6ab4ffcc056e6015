"""The links that an import's records state, to each other and to what other imports brought."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from keepwell.domain.curation.graph import closing_cycles
from keepwell.domain.links import RELATES_TO, REPLACES, Link
from keepwell.domain.transfer.provenance import MAX_LOOSE_LINKS, MAX_PROVENANCE_LENGTH, FileFacts, LooseLink
from keepwell.formats.link_resolver import LinkIndex

MAX_LABEL = 100
_SUCCESSIONS = (REPLACES, "refines")


class Stated(NamedTuple):
    """A link between two entries, by their string ids."""

    start: str
    type: str
    end: str
    label: str | None = None
    is_mention: bool = False  # A text merely points to the other, where no list of relations names it.

    @property
    def key(self) -> tuple[str, str, str]:
        """Return what is equal for two links that say the same."""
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
    sources: Set[str]
    loose_links: Sequence[LooseLink]


def follow(files: Sequence[Linkable], incoming: Set[str]) -> tuple[list[Stated], dict[str, list[LooseLink]]]:
    """Return the links that start or end at an incoming file and, for each file, those that lead nowhere yet."""
    everywhere, by_source = LinkIndex(), defaultdict[str, LinkIndex](LinkIndex)
    for file in files if any(file.loose_links for file in files) else ():
        for index in (everywhere, *(by_source[source] for source in file.sources)):
            index.add(file.facts.path, file.uid, file.facts.number, file.facts.names)
    facts = {file.uid: file.facts for file in files}

    def target(file: Linkable, link: LooseLink) -> str | None:
        is_succession, path = link.type in _SUCCESSIONS, file.facts.path
        own = (by_source[source].find(link, path, persistent=is_succession) for source in sorted(file.sources))
        if (found := next(filter(None, own), None)) or is_succession:
            return found  # A wrong replacement would hide an entry, so none reaches into another source.
        others = [
            uid for uid in everywhere.candidates(link, path) if file.facts.compare_repository(facts[uid]) != "different"
        ]
        return others[0] if len(others) == 1 else None

    stated, lost = [], defaultdict(list)
    claims: dict[tuple[str, str], list[tuple[str, bool]]] = defaultdict(list)
    for file, link in ((each, link) for each in files for link in each.loose_links):
        if (other := target(file, link)) is None:
            lost[file.uid].append(link)
        elif other != file.uid:
            start, end = (other, file.uid) if link.inverse else (file.uid, other)
            if link.type in _SUCCESSIONS:
                claims[start, end].append((file.uid, link.type == REPLACES))
            else:
                stated.append(Stated(start, link.type, end, link.label, link.type == RELATES_TO and not link.label))
    replaced = {old for (_, old), said in claims.items() if any(is_whole for _, is_whole in said)}
    replaced |= {uid for uid, links in lost.items() if any(link.inverse and link.type == REPLACES for link in links)}
    types = {(new, old): _succession(new, old, said, facts, replaced) for (new, old), said in claims.items()}
    stated[:0] = [Stated(new, type, old, is_mention=type == RELATES_TO) for (new, old), type in types.items()]
    return [link for link in stated if link.start in incoming or link.end in incoming], lost


def _succession(
    new: str, old: str, said: Sequence[tuple[str, bool]], facts: dict[str, FileFacts], replaced: Set[str]
) -> str:
    """Return the one type of link between a newer and an older record, given who says that it replaces it whole."""
    sides, sides_for_whole = {side for side, _ in said}, {side for side, is_whole in said if is_whole}
    if facts[new].status == "proposed":
        return RELATES_TO
    if facts[old].status == "ended":  # If nothing else replaces it, the record that it points to does.
        return REPLACES if sides_for_whole or (old in sides and old not in replaced) else "refines"
    if facts[new].status == "ended" and new not in replaced and old not in sides:  # The newer one was rejected.
        return RELATES_TO
    return REPLACES if sides == sides_for_whole and facts[old].status != "partly_replaced" else "refines"


def worth_remembering(links: Sequence[LooseLink], lost: Sequence[LooseLink]) -> tuple[LooseLink, ...]:
    """Return the links that a later import needs, as far as an entry has room: successions, and then the lost ones."""
    kept, room = [], MAX_PROVENANCE_LENGTH // 4
    for link in list(dict.fromkeys([*(link for link in links if link.type in _SUCCESSIONS), *lost]))[:MAX_LOOSE_LINKS]:
        if (room := room - len(ascii(link))) > 0:
            kept.append(link)
    return tuple(kept)


class Changes(NamedTuple):
    added: list[Stated]
    dropped: list[Link]
    replacements: list[tuple[str, str]]
    """These are the new and the old entry of each replacement that imports have made, once this one is done."""
    circular: list[Stated]


def changes(stated: Sequence[Stated], stored: Sequence[Link], incoming: Set[str]) -> Changes:
    """Compare the links that the records state with the stored ones.

    A stored link is removed only if an import made it, and this import has both of its ends and neither states it.
    """
    existing = {Stated(link.from_uid, link.type, link.to_uid).key: link for link in stored}
    imported = {key: k for key, k in existing.items() if k.uid == Stated(k.from_uid, k.type, k.to_uid).uid}
    wanted = {link.key: link for link in _without_bare_mentions(stated)}
    dropped = {key: link for key, link in imported.items() if key not in wanted and {key[0], key[2]} <= incoming}
    remaining = existing.keys() - dropped.keys()
    added = [link for key, link in wanted.items() if key not in existing and not _is_settled(link, remaining)]
    replacements = [(start, end) for start, type, end in remaining if type == REPLACES]
    closing = closing_cycles(replacements, [(link.start, link.end) for link in added if link.type == REPLACES])
    circular = [link for link in added if link.type == REPLACES and (link.start, link.end) in closing]
    added = [link for link in added if link not in circular]
    made = [*(imported.keys() - dropped.keys()), *(link[:3] for link in added)]
    return Changes(added, list(dropped.values()), [(new, old) for new, type, old in made if type == REPLACES], circular)


def _is_settled(link: Stated, stored: Set[tuple[str, str, str]]) -> bool:
    """An earlier import may have heard both records on how they follow each other, where this one hears only one."""
    is_mere = link.type in _SUCCESSIONS or link.is_mention
    ends = [(link.start, link.end), *([(link.end, link.start)] if link.type == RELATES_TO else [])]
    return is_mere and any((start, type, end) in stored for start, end in ends for type in _SUCCESSIONS)


def _without_bare_mentions(stated: Sequence[Stated]) -> Iterator[Stated]:
    """Yield each link once, with all its labels. A plain mention adds nothing to a pair that has a typed link."""
    labels: dict[tuple[str, str, str], dict[str | None, None]] = defaultdict(dict)
    for link in stated:
        labels[link[:3]][link.label] = None
    typed = {(start, end) for start, type, end in labels if type != RELATES_TO}
    typed |= {(end, start) for start, type, end in labels if type in _SUCCESSIONS}
    named = {link[:3] for link in stated if not link.is_mention}
    for (start, type, end), names in labels.items():
        is_mention = (start, type, end) not in named
        if not is_mention or (start, end) not in typed:
            yield Stated(start, type, end, ", ".join(filter(None, names))[:MAX_LABEL] or None, is_mention)
