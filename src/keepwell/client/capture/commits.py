"""The commits that are worth remembering: those in which a person says something."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from keepwell.client.code.git import Repository
from keepwell.domain.history import LATEST_MOMENT

MAX_COMMITS = 200_000  # the latest of a longer history
_AT_ONCE = 2_000
_BOT = re.compile(
    r"(?i)\[bot\]|\bbot\b|dependabot|renovate|greenkeeper|github[- ]actions?|pre-commit-ci|semantic-release|weblate"
    r"|transifex|crowdin|jenkins|\bbors\b"
)
_TRAILER = re.compile(
    r"(?im)^(?:[a-z-]+-(?:by|id|to)|change-id): .*$|^.*Generated with \[.*$|^\(cherry picked from .*$"
)
_ROUTINE = re.compile(
    r"(?i)merge (?:pull request|branch|remote-tracking|tag|commit|[0-9a-f]{7,}) .*|(?:fixup|squash|amend)! .*"
    r"|(?:bump|release|prepare)(?: (?:the )?(?:version|release))?(?: to| for)? v?[\d.]+\S*"
    r"|(?:update|create|delete|add) [\w./-]+\.\w+|add files via upload"
)
_EMPTY_WORD = re.compile(
    r"a|add(?:ed)?|again|and|bugs?|bump|changes?|chore|cleanup|code|comments|commit|done|feedback|files?|fix(?:e[ds])?"
    r"|fmt|format(?:ting)?|in|initial|lint(?:ing)?|minor|misc|more|of|oops|pr|progress|refactor|review|small|some|stuff"
    r"|te?mp|tests?|the|things|to|tweaks?|typos?|update[ds]?|version|wip|work"
)


class Commit(NamedTuple):
    id: str
    author: str
    email: str
    at: float
    message: str
    files: list[str]


def says_something(commit: Commit) -> bool:
    if _BOT.search(f"{commit.author} {commit.email.partition('@')[0]}"):
        return False
    subject, _, body = _TRAILER.sub("", commit.message).strip().partition("\n")
    said = body if _ROUTINE.fullmatch(subject) else f"{subject} {body}"
    words = re.findall(r"[^\W\d_]+", said.lower())
    first = next((word for word in words if not _EMPTY_WORD.fullmatch(word)), "")
    return bool(first) and (len(words) > 1 or (len(first) > 3 and not said.isascii()))  # Some scripts have no spaces.


def listed(repository: Repository, head: str, since: str | None) -> list[str]:
    """Return the ids of the commits up to `head`, the oldest first, without those that `since` has."""
    options = ("--reverse", f"--max-count={MAX_COMMITS}", "--ignore-missing")
    return repository.text("rev-list", *options, head, *([f"^{since}"] if since else ()), "--").split()


def telling(repository: Repository, ids: list[str]) -> Iterator[Commit]:
    """Yield those of the commits that say something."""
    for start in range(0, len(ids), _AT_ONCE):
        yield from filter(says_something, read(repository, ids[start : start + _AT_ONCE]))


def read(repository: Repository, ids: list[str]) -> list[Commit]:
    """A commit lists no files if it would take the network to learn them, or if a shallow clone lacks its parent."""
    if not ids:
        return []
    filters = repository.run("config", "--get-regexp", r"^remote\..*\.partialclonefilter$", succeeds_with=(0, 1))
    files = () if b"tree:" in filters else ("--no-renames", "--name-only")
    root = f"log.showRoot={not repository.is_shallow()}"
    # The address is part of a commit's key, so it is the one in the commit, which no .mailmap changes.
    command = "-c", root, "log", "--no-walk=unsorted", "--stdin", *files, "-z", "--format=%x00//%H%n%aN%n%ae%n%at%n%B"
    found: list[Commit] = []
    for field in repository.run(*command, stdin="\n".join([*ids, ""])).decode(errors="replace").split("\0"):
        if field.startswith("//"):  # no path starts with a slash
            id, author, email, at, message = field[2:].split("\n", 4)
            found.append(Commit(id, author, email, min(max(float(at or 0), 0), LATEST_MOMENT), message.strip(), []))
        elif path := field.removeprefix("\n"):
            found[-1].files.append(path)
    return found
