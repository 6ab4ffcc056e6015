"""References from an entry to code. Keepwell stores the pointer and never follows it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from keepwell.domain.anchors import Anchor
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked

MAX_REFS = 20
MAX_VALUE_LENGTH = 2000
SHORTEST_HASH = 7


def _commit(value: str, field: str = "value") -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{7,64}", value):
        raise InvalidError("a commit is a hash of 7 to 64 hexadecimal characters", field)
    return value.lower()


def _ticket(value: str) -> str:
    return value[1:] if re.fullmatch(r"[#!]\d+", value) else value


def _url(value: str) -> str:
    if not re.fullmatch(r"https?://\S+", value, re.IGNORECASE):
        raise InvalidError("a URL starts with http:// or https:// and has no spaces", "value")
    return value


REF_TYPES: dict[str, Callable[[str], str]] = {
    "commit": _commit,
    "pull_request": _ticket,
    "issue": _ticket,
    "branch": str,
    "url": _url,
    "file": lambda value: str(Anchor.parse(value)),
}


def snake_case(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _ref_type(name: str) -> str:
    if (known := snake_case(name)) not in REF_TYPES:
        raise InvalidError("must be one of {choices}", "type", choices=", ".join(REF_TYPES))
    return known


def _optional(text: str | None, field: str, limit: int) -> str | None:
    return checked(text or "", field, limit).strip() or None


@dataclass(frozen=True, slots=True)
class Ref:
    type: str
    value: str
    repo: str | None = None
    title: str | None = None
    at: str | None = None  # for a file: the commit at which the reference was true

    @classmethod
    def parse(
        cls, type: str, value: str, repo: str | None = None, title: str | None = None, at: str | None = None
    ) -> "Ref":
        type = _ref_type(type)
        value = REF_TYPES[type](checked(value, "value", MAX_VALUE_LENGTH, required=True).strip())
        if at and type != "file":
            raise InvalidError("only a file reference has a commit at which it was true", "at")
        at = _commit(at.strip(), "at") if at else None
        return cls(type, value, _optional(repo, "repo", 200), _optional(title, "title", 500), at)

    @property
    def key(self) -> str:
        """What a search compares: the value without case, and for a file without its lines."""
        return (Anchor.parse(self.value).path if self.type == "file" else self.value).lower()

    def is_in(self, repo: str | None) -> bool:
        """Whether it may be about this repository, which people name with or without its host and owner."""
        return not (self.repo and repo) or _last_name(self.repo) == _last_name(repo)

    def is_named_by(self, other: "Ref") -> bool:
        """Whether `other`, which may leave out the repository or shorten a hash, means this reference."""
        mine, theirs = self.value.lower(), other.value.lower()
        same_value = mine.startswith(theirs) if self.type == "commit" else mine == theirs
        return self.type == other.type and same_value and (not other.repo or _same_repo(self, other))


def _last_name(repo: str) -> str:
    return re.split("[/:]", repo.lower().rstrip("/"))[-1].removesuffix(".git")


def _same_repo(one: Ref, other: Ref) -> bool:
    return (one.repo or "").lower() == (other.repo or "").lower()


def with_ref(refs: tuple[Ref, ...], new: Ref) -> tuple[Ref, ...]:
    """Add the reference, or refresh the title and commit of the same one."""
    for position, old in enumerate(refs):
        if (old.type, old.value.lower()) == (new.type, new.value.lower()) and _same_repo(old, new):
            merged = replace(old, title=new.title or old.title, at=new.at or old.at)
            return (*refs[:position], merged, *refs[position + 1 :])
    if len(refs) >= MAX_REFS:
        raise InvalidError("an entry can have at most {limit} references", "refs", limit=MAX_REFS)
    return (*refs, new)


def without_ref(refs: tuple[Ref, ...], named: Ref) -> tuple[Ref, ...]:
    return tuple(ref for ref in refs if not ref.is_named_by(named))


def spellings(type: str | None, value: str) -> dict[str, str]:
    """The key that a search for this value means, under each type that it can be read as."""
    if type:
        ref = Ref.parse(type, value)
        return {ref.type: ref.key}
    keys = {}
    for candidate in REF_TYPES:
        try:
            keys[candidate] = Ref.parse(candidate, value).key
        except InvalidError:
            if candidate == "branch":  # it takes any text, so the value itself is at fault
                raise
    return keys
