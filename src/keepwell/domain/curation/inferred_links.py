"""Edges that are never stored: they follow from the tags that memories share."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from keepwell.domain.curation.memories import tag_set
from keepwell.domain.curation.scores import r3
from keepwell.domain.entries import Entry

PER_TAG = 30
MIN_SCORE = 0.75
DRAWN_PER_TAG = 28
DRAWN_PER_MEMORY = 7

Pair = tuple[int, int]  # the smaller id first
Groups = Mapping[str, Sequence[int]]
"""This maps each tag to the memories that have it, the newest first."""


class Inferred(NamedTuple):
    pair: Pair
    tags: list[str]  # sorted
    score: float


def pair_of(one: int, other: int) -> Pair:
    return min(one, other), max(one, other)


def group_by_tag(newest_first: Iterable[Entry], groups: dict[str, list[int]] | None = None) -> dict[str, list[int]]:
    groups = {} if groups is None else groups
    for entry in newest_first:
        for key in tag_set(entry.content):
            groups.setdefault(key, []).append(entry.id)
    return groups


def _candidates(groups: Groups, per_tag: int, touching: Collection[int] | None = None) -> list[Inferred]:
    """Return the pairs that share two tags or more, the best first. One tag scores at most 1/√2, which is too low."""
    members = {tag: ids[:per_tag] for tag, ids in sorted(groups.items())}
    shared: dict[Pair, list[str]] = defaultdict(list)
    for tag, ids in members.items():
        for pair in combinations(sorted(ids), 2) if touching is None else _pairs_with(ids, touching):
            shared[pair].append(tag)
    found = [
        Inferred(pair, tags, r3(sum(1 / math.sqrt(len(members[tag])) for tag in tags)))
        for pair, tags in shared.items()
        if len(tags) > 1
    ]
    return sorted(found, key=lambda edge: (-edge.score, -edge.pair[1], -edge.pair[0]))


def _pairs_with(ids: Sequence[int], touching: Collection[int]) -> set[Pair]:
    return {pair_of(one, other) for one in ids if one in touching for other in ids if other != one}


def infer(
    groups: Groups, linked: Collection[Pair], limit: int, touching: Collection[int] | None = None
) -> list[Inferred]:
    """Return the strong inferred edges. With `touching`, return only those at these memories.

    In that case, `groups` needs to hold only the tags of those memories.
    """
    strong = [edge for edge in _candidates(groups, PER_TAG, touching) if edge.score >= MIN_SCORE]
    return [edge for edge in strong[:limit] if edge.pair not in linked]


def infer_for_drawing(groups: Groups, linked: Collection[Pair], limit: int) -> list[Inferred]:
    """Return inferred edges for a picture. Weak ones count too, but each memory gets few, so that it stays readable."""
    drawn: list[Inferred] = []
    degrees: Counter[int] = Counter()
    for edge in _candidates(groups, DRAWN_PER_TAG):
        if edge.pair not in linked and all(degrees[id] < DRAWN_PER_MEMORY for id in edge.pair):
            drawn.append(edge)
            degrees.update(edge.pair)
    return drawn[: max(30, limit)]
