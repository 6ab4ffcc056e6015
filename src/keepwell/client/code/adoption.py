"""Giving references the commit, repository and fingerprint that they were saved without."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from keepwell.client.code.anchoring import AnchoredEntry, Checkout, Finding
from keepwell.client.code.git import GitError, Repository
from keepwell.client.connection import RefusedError
from keepwell.domain.code.anchors import Anchor
from keepwell.domain.code.refs import Ref
from keepwell.domain.dates import DAY
from keepwell.domain.errors import ForbiddenError, InvalidError, KeepwellError, PlanLimitError


@dataclass
class Adoption:
    """Completes references, and lists those that were not being watched."""

    checkouts: Sequence[Checkout]
    store: Callable[[int, list[Ref]], object]
    """This sends an entry's completed references to the server."""
    is_teams: bool
    """In a team's scope, a reference is completed only from code that the default branch has."""
    adopted: list[dict[str, str | int]] = field(default_factory=list)
    unwatched: list[dict[str, str | int]] = field(default_factory=list)
    _refusal: str | None = None

    def complete(self, entry: AnchoredEntry, saved_at: float) -> AnchoredEntry:
        """Return the entry with its references as the server now has them."""
        known: dict[Ref, Ref] = {}
        reasons: dict[Ref, str] = {}
        for checkout in self.checkouts:
            for ref in checkout.refs(entry):
                if ref.fingerprint or ref in known or entry.came_from(ref):
                    continue
                try:
                    if self.is_teams and not (ref.at or checkout.is_on_default_branch([Finding(ref)])):
                        raise InvalidError(
                            "Its file differs here from the default branch. Check it once that is merged."
                        )
                    if (full := _completed(checkout, ref, saved_at)) != ref:
                        known[ref] = full
                except KeepwellError as error:
                    reasons.setdefault(ref, str(error))
        if known and (refusal := self._refusal_to_store(entry.id, list(known.values()))):
            reasons, known = reasons | dict.fromkeys(known, refusal), {}
        self.adopted += [{"id": entry.id, "ref": ref.value} for ref in known if not ref.is_watched]
        self.unwatched += [
            {"id": entry.id, "ref": ref.value, "reason": reason}
            for ref, reason in reasons.items()
            if not (ref.is_watched or ref in known)
        ]
        return entry._replace(files=[known.get(ref, ref) for ref in entry.files])

    def _refusal_to_store(self, entry_id: int, refs: list[Ref]) -> str | None:
        """Store the references, or say why not. A server that has refused once is not asked again."""
        try:
            if not self._refusal:
                self.store(entry_id, refs)
        except (RefusedError, ForbiddenError, PlanLimitError) as error:
            self._refusal = f"Its fingerprint could not be stored. {error}"
        return self._refusal


def _completed(checkout: Checkout, ref: Ref, saved_at: float | None) -> Ref:
    anchor = Anchor.parse(ref.value)
    known = checkout.pinned_at(anchor, ref.at) if ref.at else _as_saved(checkout, anchor, saved_at)
    return replace(
        ref, at=ref.at or known.at, repo_id=ref.repo_id or checkout.identity.repo_id, fingerprint=known.fingerprint
    )


def _as_saved(checkout: Checkout, anchor: Anchor, saved_at: float | None) -> Ref:
    """Return a reference to the code that the line numbers meant when the entry was saved."""
    if saved_at and (commit := _version_at(checkout.repository, anchor.path, saved_at)):
        with suppress(GitError):
            return checkout.pinned_at(anchor, commit)
    pinned = checkout.pinned(anchor)
    # A commit is of use only if it is this repository's, and numbers the lines as the reference does.
    pinned = pinned if pinned.value == str(anchor) else replace(pinned, at=None)
    if not pinned.is_watched:
        raise InvalidError("These lines are blank.")
    return pinned


def _version_at(repository: Repository, path: str, saved_at: float) -> str | None:
    """Return the commit with the version of a file that an entry was about, or None for the working tree.

    Work that is under way when an entry is saved is taken to be committed within a day.
    """
    log = repository.text("rev-list", "--timestamp", "--ignore-missing", "HEAD", "--", path).splitlines()
    versions = [(int(moment), commit) for moment, commit in map(str.split, log)]
    if soon_after := [commit for moment, commit in versions if saved_at < moment <= saved_at + DAY]:
        return soon_after[-1]
    earlier = (commit for moment, commit in versions if moment <= saved_at)
    return next(earlier, None) if time.time() > saved_at + DAY else None
