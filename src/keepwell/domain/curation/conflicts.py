"""Facts that disagree: by a `contradicts` link, or by giving one key two values."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from keepwell.domain.curation.memories import age, plain
from keepwell.domain.curation.scores import Scored
from keepwell.domain.curation.state import pair_key
from keepwell.domain.links import Link


class Conflict(NamedTuple):
    a: Scored
    b: Scored
    link: Link | None = None  # None where they share a key

    @property
    def pair(self) -> str:
        return pair_key(self.a.entry.uid, self.b.entry.uid)


def _weakness(conflict: Conflict) -> float:
    return -(conflict.a.confidence + conflict.b.confidence)


def _over_one_key(facts: list[Scored]) -> list[Iterator[Conflict]]:
    """Return, for each fact under one key, its conflicts with the less confident facts, the strongest first."""
    facts = sorted(facts, key=lambda fact: (fact.confidence, age(fact.entry)), reverse=True)
    values = [plain(fact.entry.content.text) for fact in facts]
    # Where each run of equal values ends, so that a fact saved a thousand times is passed in one step.
    run_ends = list(range(1, len(facts) + 1))
    for at in reversed(range(len(facts) - 1)):
        if values[at] == values[at + 1]:
            run_ends[at] = run_ends[at + 1]

    def after(first: int) -> Iterator[Conflict]:
        at = first
        while at < len(facts):
            if values[at] == values[first]:
                at = run_ends[at]
            else:
                yield Conflict(facts[first], facts[at])
                at += 1

    return list(map(after, range(len(facts))))


def find_conflicts(facts: Mapping[int, Scored], contradictions: Iterable[Link]) -> Iterator[Conflict]:
    """Yield each conflict once, the highest summed confidence first. They are made lazily: n facts have n² pairs."""
    linked: dict[str, Conflict] = {}
    for link in contradictions:
        if link.from_id in facts and link.to_id in facts:
            linked.setdefault(
                pair_key(link.from_uid, link.to_uid), Conflict(facts[link.from_id], facts[link.to_id], link)
            )
    by_key = defaultdict(list)
    for fact in facts.values():
        if key := plain(fact.entry.content.key or ""):
            by_key[key].append(fact)
    keyed = (conflicts for group in by_key.values() for conflicts in _over_one_key(group))
    every = heapq.merge(sorted(linked.values(), key=_weakness), *keyed, key=_weakness)
    return (conflict for conflict in every if conflict.link or conflict.pair not in linked)
