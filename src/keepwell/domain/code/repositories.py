"""What makes two git repositories the same.

Two things identify a repository: its root commit and its address. Each can mislead. A move changes the address, a
rewritten history changes the root, and forks and copies of a template share one. So two repositories are the same when
all that can be compared agrees, and different when none of it does. Otherwise the caller needs more evidence.
"""

import re
from typing import Literal, NamedTuple

MAX_ADDRESSES = 4
MAX_ADDRESS_LENGTH = 200
MAX_IDENTITY_LENGTH = 1_000

Likeness = Literal["same", "different", "unsure"]

_ROOT = re.compile(r"[0-9a-f]{7,64}")
_LOCAL = re.compile(r"file:|[./~\\]|[a-z]:[/\\]")
_URL = re.compile(r"[a-z][a-z0-9+]*://(?:.*@)?([^/]+?)(?::\d*)?(/.*)")


class RepoIdentity(NamedTuple):
    name: str | None = None
    """This is the short name, such as `api`. It decides only when nothing else can be compared."""
    root: str | None = None
    """This is the first commit of the trunk. A shallow clone and a repository without commits have none."""
    addresses: tuple[str, ...] = ()
    """These are the remotes' addresses, as `normal_address` writes them. The origin's comes first."""

    @classmethod
    def parse(cls, name: str | None, repo_id: str | None = None) -> "RepoIdentity":
        """Read what `repo_id` wrote. Without it, the name may hold an address, as `billing/api` does."""
        if not repo_id:
            address = normal_address(name or "")
            return cls(name, None, (address,) if address else ())
        words = repo_id.split()
        return cls(name, next(filter(_ROOT.fullmatch, words), None), tuple(word for word in words if "/" in word))

    @property
    def repo_id(self) -> str | None:
        """Return the root and the addresses as one text, to store or send. Compare two of them only with `compare`."""
        return " ".join(filter(None, [self.root, *self.addresses[:MAX_ADDRESSES]])) or None

    def compare(self, other: "RepoIdentity") -> Likeness:
        agreements = set()
        if self.root and other.root:
            agreements.add(self.root == other.root)
        if self.addresses and other.addresses:
            # A fork lists the original among its remotes. Two copies of a template list it, but not each other.
            agreements.add(self._has_remote(other.addresses[0]) or other._has_remote(self.addresses[0]))
        if not agreements:
            agreements.add(same_name(self.name, other.name))
        return "same" if all(agreements) else "unsure" if any(agreements) else "different"

    def is_clone_of(self, name: str | None, repo_id: str | None) -> bool:
        """Tell whether this is surely that repository. A name alone proves nothing, and neither does a root alone."""
        other = RepoIdentity.parse(name, repo_id)
        is_provable = (self.addresses and other.addresses) or (self.root and other.root and same_name(self.name, name))
        return bool(is_provable) and self.compare(other) == "same"

    def _has_remote(self, address: str) -> bool:
        return any(f"/{own}".endswith(f"/{address}") for own in self.addresses)


def normal_address(url: str) -> str | None:
    """Return `host/owner/name` for any way of writing a remote's URL, without its credentials and port.

    A folder on this machine means nothing to anyone else, so it has no address.
    """
    url = url.strip().lower()
    if _LOCAL.match(url):
        return None
    if found := _URL.fullmatch(url):
        url = found[1] + found[2].partition("?")[0]
    address = re.sub("[:/]+", "/", url.rpartition("@")[2]).strip("/").removesuffix(".git").replace(" ", "%20")
    return address if "/" in address and address.isprintable() and len(address) <= MAX_ADDRESS_LENGTH else None


def same_name(one: str | None, other: str | None) -> bool:
    """Tell whether two names agree, leaving aside host and owner. A missing name agrees with any."""
    return not (one and other) or _last_name(one) == _last_name(other)


def _last_name(repo: str) -> str:
    return re.split("[/:]", repo.lower().rstrip("/"))[-1].removesuffix(".git")
