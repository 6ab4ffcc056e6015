"""Typed links between entries. Each is stored once, and its inverse name is worked out on reading."""

from dataclasses import dataclass
from typing import NamedTuple

from keepwell.domain.errors import InvalidError
from keepwell.domain.refs import snake_case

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
        """The edge that "source <name> target" means, where the name may be an inverse."""
        name = snake_case(name)
        if name in INVERSES:
            return cls(source, target, name)
        if name in _STORED_AS:
            return cls(target, source, _STORED_AS[name])
        raise InvalidError("is not a known relation", "type")


@dataclass(frozen=True, slots=True)
class Link:
    uid: str
    from_id: int
    to_id: int
    type: str
    label: str | None
    pairwise: bool  # made by a dialect that keeps one link per pair, and so may overwrite it
    created_at: float

    def other(self, entry_id: int) -> int:
        return self.to_id if self.from_id == entry_id else self.from_id

    def name_from(self, entry_id: int) -> str:
        """What the link is called, seen from one of its ends."""
        return self.type if self.from_id == entry_id else INVERSES[self.type]


_VAULT_NAMES = {
    REPLACES: "supersedes",
    "supports": "supports",
    "contradicts": "contradicts",
    "example_of": "example_of",
}


def vault_form(link: Link) -> tuple[int, int, str]:
    """From, to and type as MemoryVault and the changelog name them. A type that they lack is `related`."""
    if link.type == "caused_by":
        return link.to_id, link.from_id, "causes"
    return link.from_id, link.to_id, _VAULT_NAMES.get(link.type, "related")
