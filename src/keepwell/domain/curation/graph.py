"""Walks over the links between memories. Each asks only for the links of the memories that it reaches."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

from keepwell.domain.curation.scores import Scored, r3
from keepwell.domain.links import Link, Relation

SIGNAL: dict[Relation, float] = {
    "supports": 0.88,
    "causes": 0.82,
    "example_of": 0.7,
    "supersedes": 0.65,
    "related": 0.62,
    "contradicts": -0.75,
}
SPREAD: dict[Relation, float] = {
    "supports": 1,
    "causes": 0.9,
    "example_of": 0.75,
    "supersedes": 0.72,
    "related": 0.68,
    "contradicts": -0.65,
}
PATH_BRANCHES = 18
PATH_STEPS = 50_000
TAG_SHARERS = 6

LinksOf = Callable[[Collection[int]], Mapping[int, Sequence[Link]]]
SharersOf = Callable[[Collection[int]], Mapping[int, Counter[int]]]
"""Such a function returns, for each memory, how many tags it shares with each other memory."""

Node = TypeVar("Node", bound=Hashable)


def breadth_first(
    seeds: Iterable[int], beside: Callable[[Sequence[int]], Iterable[int]], hops: int, limit: int
) -> dict[int, int]:
    """Return the depth of each memory within `hops` of the seeds, the nearest first."""
    depths = dict.fromkeys(seeds, 0)
    frontier = list(depths)
    for depth in range(1, hops + 1):
        if not frontier or len(depths) >= limit:
            break
        frontier = [id for id in dict.fromkeys(beside(frontier)) if id not in depths][: limit - len(depths)]
        depths |= dict.fromkeys(frontier, depth)
    return depths


class Path(NamedTuple):
    links: tuple[Link, ...]  # each in the direction of the walk

    @property
    def total(self) -> float:
        return sum(SIGNAL[link.relation] for link in self.links)

    @property
    def mean(self) -> float:
        return self.total / len(self.links) if self.links else 1


class Paths(NamedTuple):
    found: list[Path]  # the best first
    steps: int


def find_paths(start: int, end: int, links_of: LinksOf, max_hops: int) -> Paths:
    """Find paths without loops between two memories. The search tries strong links first, within a budget of steps."""
    if start == end:
        return Paths([Path(())], 0)
    branches: dict[int, list[Link]] = {}

    def learn(ids: Iterable[int]) -> None:
        if unknown := set(ids) - branches.keys():
            for id, links in links_of(unknown).items():
                strongest = sorted(links, key=lambda link: -SIGNAL[link.relation])[:PATH_BRANCHES]
                branches[id] = [link.away_from(id) for link in strongest]

    def walks(so_far: tuple[Link, ...], visited: tuple[int, ...]) -> Iterator[tuple[Link, ...]]:
        onward = [link for link in branches[visited[-1]] if link.to_id not in visited]
        if deeper := len(visited) < max_hops:
            learn(link.to_id for link in onward)
        for link in onward:
            yield (walk := (*so_far, link))
            if deeper and link.to_id != end:
                yield from walks(walk, (*visited, link.to_id))

    learn([start])
    taken = list(islice(walks((), (start,)), PATH_STEPS))
    found = [Path(walk) for walk in taken if walk[-1].to_id == end]
    return Paths(sorted(found, key=lambda path: (-r3(path.mean), len(path.links))), len(taken))


class Signal(NamedTuple):
    from_id: int
    relation: str
    delta: float


@dataclass(slots=True)
class Activation:
    level: float = 0
    seed: bool = False
    signals: list[Signal] = field(default_factory=list)

    def rank(self, memory: Scored) -> float:
        return self.level + 0.45 * memory.importance + 0.2 * memory.confidence + 0.45 * self.seed

    @property
    def strongest(self) -> list[Signal]:
        return sorted(self.signals, key=lambda signal: -abs(signal.delta))[:3]


def _sent(
    id: int, power: float, hop: int, links: Sequence[Link], sharers: Counter[int]
) -> Iterator[tuple[int, Signal]]:
    for link in links:
        if abs(delta := power * SIGNAL[link.relation] * 0.78**hop) >= 0.01:
            yield link.other(id), Signal(id, link.relation, delta)
    linked = {id, *(link.other(id) for link in links)}
    unlinked = sorted(((count, other) for other, count in sharers.items() if other not in linked), reverse=True)
    for count, other in unlinked[:TAG_SHARERS]:
        if abs(delta := power * min(0.42, 0.16 + 0.08 * count) * 0.72**hop) >= 0.008:
            yield other, Signal(id, f"inferred(shared:{count})", delta)


def activate(seeds: Iterable[int], hops: int, links_of: LinksOf, sharers_of: SharersOf | None) -> dict[int, Activation]:
    """Spread a signal from the seeds, along links and to memories that share tags. It may flow back."""
    reached = {id: Activation(1, seed=True) for id in seeds}
    frontier = dict.fromkeys(reached, 1.0)
    for hop in range(hops):
        links, sharers = links_of(frontier), sharers_of(frontier) if sharers_of else {}
        received: dict[int, list[Signal]] = defaultdict(list)
        for id, power in frontier.items():
            for receiver, signal in _sent(id, power, hop, links[id], sharers.get(id, Counter())):
                received[receiver].append(signal)
        powers = {id: 0.74 * sum(signal.delta for signal in signals) for id, signals in received.items()}
        frontier = {id: power for id, power in powers.items() if abs(power) >= 0.006}
        for id, power in frontier.items():
            activation = reached.setdefault(id, Activation())
            activation.level += power
            activation.signals += received[id]
    return reached


class Share(NamedTuple):
    """How much of a reinforcement reaches a memory, and at what depth it first did."""

    part: float
    hops: int


def reinforcement(seed: int, spread: float, hops: int, links_of: LinksOf) -> dict[int, Share]:
    """Return the share of a reinforcement that reaches each memory from the seed, the largest first."""
    shares, frontier = {seed: Share(1, 0)}, {seed: 1.0}
    for depth in range(1, hops + 1):
        links = links_of(frontier)
        received: dict[int, float] = defaultdict(float)
        for id, energy in frontier.items():
            for link in links[id]:
                if abs(term := energy * SPREAD[link.relation]) >= 0.04:
                    received[link.other(id)] += term * 0.62 ** (depth - 1)
        frontier = {id: energy for id, energy in received.items() if abs(energy) >= 0.04}
        for id, energy in frontier.items():
            if id != seed:
                part, first = shares.get(id, Share(0, depth))
                shares[id] = Share(part + spread * energy, first)
    return dict(sorted(shares.items(), key=lambda item: -abs(item[1].part)))


class Shape(NamedTuple):
    components: list[int]  # their sizes
    isolated: int
    density: float
    degrees: dict[int, int]


def shape_of(nodes: Iterable[int], edges: Iterable[tuple[int, int]]) -> Shape:
    beside: defaultdict[int, set[int]] = defaultdict(set, {node: set() for node in nodes})
    for one, other in edges:
        beside[one].add(other)
        beside[other].add(one)
    seen: set[int] = set()
    sizes = [sum(1 for _ in _walk(node, beside, seen)) for node in beside if node not in seen]
    degrees = {node: len(others) + (node in others) for node, others in beside.items()}
    density = sum(degrees.values()) / (len(beside) * (len(beside) - 1)) if len(beside) > 1 else 0
    return Shape(sizes, list(degrees.values()).count(0), density, degrees)


def closing_cycles(existing: Iterable[tuple[Node, Node]], added: Sequence[tuple[Node, Node]]) -> set[tuple[Node, Node]]:
    """Return the added edges that must be left out to keep the graph free of cycles. Earlier edges are kept first."""
    edges = {*existing, *added}
    # Only an edge within a strongly connected part can be on a cycle, so most need no search.
    parts = _strong_parts(edges)
    suspects = [edge for edge in added if parts[edge[0]] == parts[edge[1]]]
    onward = _successors((start, end) for start, end in edges.difference(suspects) if parts[start] == parts[end])
    closing = set()
    for start, end in suspects:
        if start in _walk(end, onward, set()):
            closing.add((start, end))
        else:
            onward[start].append(end)
    return closing


def _successors(edges: Iterable[tuple[Node, Node]]) -> defaultdict[Node, list[Node]]:
    onward = defaultdict(list)
    for start, end in edges:
        onward[start].append(end)
    return onward


def _walk(start: Node, onward: Mapping[Node, Iterable[Node]], seen: set[Node]) -> Iterator[Node]:
    """Yield the nodes within reach that are not in `seen`, each after all that it leads to, and add them there."""
    seen.add(start)
    path = [(start, iter(onward.get(start, ())))]
    while path:
        if (node := next((node for node in path[-1][1] if node not in seen), None)) is None:
            yield path.pop()[0]
        else:
            seen.add(node)
            path.append((node, iter(onward.get(node, ()))))


def _strong_parts(edges: Collection[tuple[Node, Node]]) -> Mapping[Node, Node]:
    """Name each node's strongly connected part by one of its members, with Kosaraju's two passes."""
    onward, back = _successors(edges), _successors((end, start) for start, end in edges)
    seen: set[Node] = set()
    finished = [node for root in onward if root not in seen for node in _walk(root, onward, seen)]
    seen.clear()
    return {node: root for root in reversed(finished) if root not in seen for node in _walk(root, back, seen)}
