"""References from an entry to code. Keepwell stores the pointer and never follows it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from keepwell.domain.code.anchors import Anchor
from keepwell.domain.code.repositories import MAX_IDENTITY_LENGTH, RepoIdentity
from keepwell.domain.errors import InvalidError
from keepwell.domain.messages import Message
from keepwell.domain.text import checked

MAX_REFS = 20
MAX_VALUE_LENGTH = 2000
MAX_FINGERPRINT_LENGTH = 300
SHORTEST_HASH = 7
GONE = "gone"
"""A client gives this as the fingerprint of code that no longer exists. Confirming the entry drops the reference."""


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
    at: str | None = None  # For a file, this is the commit at which the reference was true.
    # Imports recognise an unchanged file by a digest of its references' repr, so later fields stay out of it.
    repo_id: str | None = field(default=None, repr=False)  # This is a `RepoIdentity.repo_id`.
    fingerprint: str | None = field(default=None, repr=False)  # It holds hashes of the code. Only clients read it.

    @classmethod
    def parse(
        cls,
        type: str,
        value: str,
        repo: str | None = None,
        title: str | None = None,
        at: str | None = None,
        repo_id: str | None = None,
        fingerprint: str | None = None,
    ) -> "Ref":
        type = _ref_type(type)
        value = REF_TYPES[type](checked(value, "value", MAX_VALUE_LENGTH, required=True).strip())
        if at and type != "file":
            raise InvalidError("only a file reference has a commit at which it was true", "at")
        return cls(
            type,
            value,
            _optional(repo, "repo", 200),
            _optional(title, "title", 500),
            _commit(at.strip(), "at") if at else None,
            _optional(repo_id, "repo_id", MAX_IDENTITY_LENGTH),
            _optional(fingerprint, "fingerprint", MAX_FINGERPRINT_LENGTH) if type == "file" else None,
        )

    @property
    def key(self) -> str:
        """Return the text that a search compares, which is the value without letter case and without a file's lines."""
        return (Anchor.parse(self.value).path if self.type == "file" else self.value).lower()

    @property
    def is_watched(self) -> bool:
        """Tell whether the reference records the state of its code, so that a change can be noticed."""
        return bool(self.at or self.fingerprint)

    @property
    def repository(self) -> RepoIdentity:
        return RepoIdentity.parse(self.repo, self.repo_id)

    def belongs_to(self, repository: RepoIdentity, has_commit: Callable[[str], bool]) -> bool:
        """Tell whether the reference is about this repository.

        A repository that has the reference's commit is the right one under any name. If the identities leave doubt and
        the reference has nothing else to test, the answer is yes.
        """
        likeness = self.repository.compare(repository)
        if likeness == "same":
            return True
        if commit := self.value if self.type == "commit" else self.at:
            return has_commit(commit)
        return likeness == "unsure" and not self.fingerprint

    def is_named_by(self, other: "Ref") -> bool:
        """Tell whether `other`, which may leave out the repository or shorten a hash, means this reference."""
        mine, theirs = self.value.lower(), other.value.lower()
        same_value = mine.startswith(theirs) if self.type == "commit" else mine == theirs
        return self.type == other.type and same_value and (not other.repo or _same_repo(self, other))

    def is_same_as(self, other: "Ref") -> bool:
        """Tell whether the two point to the same thing in the same repository, perhaps at different times."""
        return (self.type, self.value.lower()) == (other.type, other.value.lower()) and _same_repo(self, other)


def _same_repo(one: Ref, other: Ref) -> bool:
    told_apart = one.repo_id and other.repo_id and one.repository.compare(other.repository) != "same"
    return (one.repo or "").lower() == (other.repo or "").lower() and not told_apart


def with_ref(refs: tuple[Ref, ...], new: Ref) -> tuple[Ref, ...]:
    """Add the reference, or refresh the title and the recorded state of the same one."""
    for position, old in enumerate(refs):
        if old.is_same_as(new):
            # A commit and a fingerprint describe one state of the code, so they are replaced together.
            state = new if new.fingerprint or (new.at and new.at != old.at) else old
            merged = replace(state, value=old.value, repo=old.repo, title=new.title or old.title)
            return (*refs[:position], replace(merged, repo_id=state.repo_id or new.repo_id), *refs[position + 1 :])
    if len(refs) >= MAX_REFS:
        raise InvalidError("an entry can have at most {limit} references", "refs", limit=MAX_REFS)
    return (*refs, new)


def completed(stored: Ref, known: Ref) -> Ref:
    """Fill in what the stored reference lacks, provided that `known` describes the same state of the same code."""
    agrees = stored.at in (None, known.at) and stored.fingerprint in (None, known.fingerprint)
    if not (agrees and stored.is_same_as(known)):
        return stored
    return replace(stored, at=known.at, repo_id=stored.repo_id or known.repo_id, fingerprint=known.fingerprint)


def without_ref(refs: tuple[Ref, ...], named: Ref) -> tuple[Ref, ...]:
    return tuple(ref for ref in refs if not ref.is_named_by(named))


def ref_warnings(refs: Iterable[Ref]) -> list[Message]:
    """Return what whoever saved these references should know about them."""
    return [
        Message(
            "{file} has no commit in `at`, so it is not watched yet, and the server cannot tell whether it exists. "
            "Run `keepwell check` in its repository: that starts to watch it, or says why it cannot.",
            file=ref.value,
        )
        for ref in refs
        if ref.type == "file" and not ref.is_watched
    ]


def passes_line_filter(refs: Iterable[Ref], type: str | None, value: str) -> bool:
    """Tell whether an entry that a search found by a reference's key also has the lines that the search named.

    A key has no lines, so `slug.ts:50` finds every entry about `slug.ts`. This keeps the entries whose lines overlap,
    those about the whole file, and those that match the value as another type. A search without lines keeps all.
    """
    keys = spellings(type, value)
    wanted = Anchor.parse(value.lower()) if "file" in keys else None
    if wanted is None or wanted.start is None:
        return True
    return any(
        ref.key == keys.get(ref.type) and (ref.type != "file" or wanted.overlaps(Anchor.parse(ref.value.lower())))
        for ref in refs
    )


def spellings(type: str | None, value: str) -> dict[str, str]:
    """Return the key that a search for this value would use, for each type of reference that the value could be."""
    if type:
        ref = Ref.parse(type, value)
        return {ref.type: ref.key}
    keys = {}
    for candidate in REF_TYPES:
        try:
            keys[candidate] = Ref.parse(candidate, value).key
        except InvalidError:
            if candidate == "branch":  # A branch takes any text, so the value itself is at fault.
                raise
    return keys
