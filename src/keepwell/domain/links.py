"""Typed links between entries. Each is stored once, and its inverse name is worked out on reading."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar, get_args

from keepwell.domain.code.refs import snake_case
from keepwell.domain.errors import InvalidError

End = TypeVar("End")

REPLACES = "replaces"
RELATES_TO = "relates_to"
INVERSES = {
    REPLACES: "replaced_by",
    "caused_by": "causes",
    "implements": "implemented_by",
    "refines": "refined_by",
    "continues": "continued_by",
    RELATES_TO: RELATES_TO,
    "supports": "supported_by",
    "contradicts": "contradicted_by",
    "example_of": "has_example",
}
_STORED_AS = {inverse: type for type, inverse in INVERSES.items()}


class Edge(NamedTuple):
    """A link as it is stored: from, to and a forward type."""

    from_id: int
    to_id: int
    type: str

    @classmethod
    def named(cls, source: int, name: str, target: int) -> "Edge":
        """Return the edge that "source <name> target" means.

        The name may be that of an inverse, such as `replaced_by`.
        """
        name = snake_case(name)
        if name in INVERSES:
            return cls(source, target, name)
        if name in _STORED_AS:
            return cls(target, source, _STORED_AS[name])
        raise InvalidError("is not a known relation", "type")


@dataclass(frozen=True, slots=True)
class Link:
    """A typed link from one entry to another."""

    uid: str
    from_id: int
    to_id: int
    type: str
    label: str | None
    pairwise: bool  # made by a dialect that keeps one link per pair, and so may overwrite it
    created_at: float
    from_uid: str = ""  # the ends' string ids, which a link has once it is read from the database
    to_uid: str = ""

    @property
    def relation(self) -> "Relation":
        return relation_of(self.type)

    @property
    def edge(self) -> Edge:
        return Edge(self.from_id, self.to_id, self.type)

    def other(self, entry_id: int) -> int:
        return self.to_id if self.from_id == entry_id else self.from_id

    def name_from(self, entry_id: int) -> str:
        """Return what the link is called when it is seen from one of its ends."""
        return self.type if self.from_id == entry_id else INVERSES[self.type]

    def away_from(self, entry_id: int) -> "Link":
        """Return the link with its ends in the order in which a walk from that entry passes them."""
        if self.from_id == entry_id:
            return self
        return replace(self, from_id=self.to_id, to_id=self.from_id, from_uid=self.to_uid, to_uid=self.from_uid)

    def as_relation(self) -> "Link":
        """Return the link with its ends in the order of its relation. Only `causes` is stored the other way round."""
        return self.away_from(self.to_id) if self.relation == "causes" else self


# The six relations that scores, graph algorithms and the changelog know.
Relation = Literal["related", "supports", "contradicts", "supersedes", "causes", "example_of"]
RELATIONS: tuple[Relation, ...] = get_args(Relation)
_TYPES: dict[Relation, str] = {
    "related": RELATES_TO,
    "supports": "supports",
    "contradicts": "contradicts",
    "supersedes": REPLACES,
    "causes": "caused_by",
    "example_of": "example_of",
}
_RELATIONS = {type: relation for relation, type in _TYPES.items()}


def relation_of(type: str) -> Relation:
    return _RELATIONS.get(type, "related")


def as_relation(start: End, end: End, type: str) -> tuple[End, End, Relation]:
    """Return a stored link's ends and type in terms of MemoryVault's six relations."""
    relation = relation_of(type)
    return (end, start, relation) if relation == "causes" else (start, end, relation)


def as_stored(start: End, end: End, relation: Relation) -> tuple[End, End, str]:
    return (end, start, _TYPES[relation]) if relation == "causes" else (start, end, _TYPES[relation])
