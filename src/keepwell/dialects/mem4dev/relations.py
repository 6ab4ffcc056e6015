"""The six relation types, and how links of other types appear among them."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal

from keepwell.domain.links import INVERSES, RELATES_TO, Link
from keepwell.operations.entries.links import Follow
from keepwell.transport.actions.arguments import AnyCase

MAX_RELATIONS = 50
TYPES = ("replaces", "caused_by", "implements", "refines", "continues", RELATES_TO)

RelationName = Annotated[
    Literal[
        "replaces",
        "replaced_by",
        "caused_by",
        "causes",
        "implements",
        "implemented_by",
        "refines",
        "refined_by",
        "continues",
        "continued_by",
        "relates_to",
    ],
    AnyCase,
]
Direction = Annotated[Literal["out", "in", "both"], AnyCase]


def name_from(link: Link, entry_id: int) -> str:
    return link.name_from(entry_id) if link.type in TYPES else RELATES_TO


def by_name(links: Iterable[Link], entry_id: int) -> dict[str, list[int]]:
    named: dict[str, set[int]] = {}
    for link in links:
        named.setdefault(name_from(link, entry_id), set()).add(link.other(entry_id))
    return {name: sorted(ids) for name, ids in named.items()}


def following(types: Collection[str], direction: str = "both") -> Follow:
    """A type's own name is followed either way, unless `direction` says otherwise. An inverse name is one way."""
    names = {*types, *(INVERSES[name] for name in types if name in TYPES)}

    def follow(link: Link, via: int) -> bool:
        name = name_from(link, via)
        right_way = direction == "both" or name == RELATES_TO or (direction == "out") == (link.from_id == via)
        return right_way and (not names or name in names)

    return follow
