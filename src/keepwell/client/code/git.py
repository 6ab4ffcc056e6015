"""A repository, as the `git` command shows it."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from keepwell.domain.code.repositories import RepoIdentity, normal_address
from keepwell.domain.errors import InvalidError, KeepwellError

# Output is parsed, so the user's own settings must not shape it.
_SETTINGS = (
    "color.ui=never",
    "diff.ignoreSubmodules=dirty",
    "diff.submodule=short",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_GLOB_PATHSPECS": "0",
    "GIT_ICASE_PATHSPECS": "0",
    "GIT_DIFF_OPTS": "",
}
# Git sets these for its hooks. They describe the outer repository, and would lead git astray in a submodule.
_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1"}  # A partial clone would otherwise ask its remote for every object that it lacks.
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_TRUNKS = ("origin/HEAD", "origin/main", "origin/master", *_USUAL_DEFAULTS)
_ROOT_FILE = "keepwell-root"


class GitError(KeepwellError):
    """Git could not answer."""


class GitMissingError(GitError):
    def __init__(self) -> None:
        super().__init__("The git command was not found. Install git, or put it on the PATH.")


class NotARepositoryError(GitError):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"{folder} is not in a git repository. Run this inside the project's checkout.")


class ShallowCloneError(GitError):
    def __init__(self, missing: str) -> None:
        super().__init__(
            f"This is a shallow clone, so {missing} is missing. "
            "Run `git fetch --unshallow`, or in GitHub Actions check out with `fetch-depth: 0`."
        )


class UnknownCommitError(GitError):
    def __init__(self, commit: str) -> None:
        super().__init__(
            f"The commit {commit!r} is not in this repository. "
            "Check its name, or run `git fetch`. If it was rebased or squashed away, name a commit that exists."
        )


class Repository:
    def __init__(self, root: Path, *, nested: bool = False) -> None:
        self.root = root
        self._unset = _LOCATION if nested else ()

    @classmethod
    def find(cls, folder: Path) -> "Repository":
        """Return the repository whose working tree holds the folder."""
        result = _git(folder, "rev-parse", "--show-toplevel")
        if result.returncode == 0:
            return cls(Path(os.fsdecode(result.stdout).removesuffix("\n")))
        # Git refuses a repository of another user's, and its message says how to allow it.
        if b"safe.directory" in result.stderr:
            raise _failure(result)
        raise NotARepositoryError(folder)

    def run(
        self,
        *arguments: str,
        stdin: str = "",
        succeeds_with: tuple[int, ...] = (0,),
        environment: Mapping[str, str] | None = None,
    ) -> bytes:
        """Run git and return its output. Callers put paths after `--`, and pass commits through `commit` first."""
        changed = {**dict.fromkeys(self._unset), **(environment or {})}
        result = _git(self.root, *arguments, stdin=stdin, changed=changed)
        if result.returncode not in succeeds_with:
            raise _failure(result)
        return result.stdout

    def text(self, *arguments: str, stdin: str = "") -> str:
        return self.run(*arguments, stdin=stdin).decode(errors="replace").strip()

    def fields(self, *arguments: str, stdin: str = "") -> list[str]:
        """Return the output of a command that was given `-z`."""
        return [os.fsdecode(field) for field in self.run(*arguments, stdin=stdin).split(b"\0") if field]

    def with_renames(self, command: str, *arguments: str, stdin: str = "") -> list[str]:
        """Return the `fields` of a command that follows renames.

        To find a file that was renamed and edited, git reads unrelated files, which a partial clone may be unable
        to fetch. It can still follow the files that were only renamed.
        """
        try:
            return self.fields(command, "-M", *arguments, stdin=stdin)
        except GitError:
            return self.fields(command, "-M100%", *arguments, stdin=stdin)

    def head(self) -> str | None:
        """Return the current commit, or None before the first one."""
        return self._lookup("HEAD")

    def branch(self) -> str:
        """Return the name of the branch that is checked out, or `HEAD` if none is. It seldom has to run git."""
        file = self.root / ".git" / "HEAD"  # a linked working tree has none, and a reftable's names no real branch
        written = file.read_text("utf-8", "replace").strip() if file.is_file() else ""
        if written.startswith("ref: refs/heads/") and not written.endswith("/.invalid"):
            return written.removeprefix("ref: refs/heads/")
        return self.text("branch", "--show-current").strip() or "HEAD"

    def branches(self) -> dict[str, str]:
        """Return the commit of every local and remote branch, by its full name."""
        listed = self.text("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes")
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def default_branch(self) -> str | None:
        """Return the full name of the remote's default branch or, if no remote has a branch, of the local one.

        It is None if it cannot be told, as in a clone that has fetched only a feature branch.
        """
        names = self.branches()
        remotes = {name.split("/")[2] for name in names if name.startswith("refs/remotes/")}
        if remotes:
            remote = min(remotes, key=lambda name: (name != "origin", name != "upstream", name))
            candidates = [f"refs/remotes/{remote}/{name}" for name in ("HEAD", *_USUAL_DEFAULTS)]
        else:
            candidates = [*(f"refs/heads/{name}" for name in _USUAL_DEFAULTS), *(names if len(names) == 1 else ())]
        return next((name for name in candidates if name in names), None)

    def default_commit(self) -> str | None:
        return self._lookup(name) if (name := self.default_branch()) else None

    def unpushed(self, *tips: str) -> set[str]:
        """Return the commits up to these tips that the remote lacks. With none, the local default branch stands in."""
        default = self.default_branch() or "refs/remotes/"
        published = f"--glob={default.rpartition('/')[0]}/*" if default.startswith("refs/remotes/") else default
        return set(self.text("rev-list", "--ignore-missing", *tips, "--not", published, "--").split())

    def existing(self, commits: Iterable[str]) -> list[str]:
        """Return those of the full ids that this clone has, whether or not a branch holds them."""
        asked = "".join(f"{commit}\n" for commit in commits if commit.isalnum())
        answers = self.run("cat-file", "--batch-check", stdin=asked, environment=_OFFLINE).decode().splitlines()
        return [id for id, kind, *_ in map(str.split, answers) if kind == "commit"]

    def commit(self, revision: str) -> str:
        """Return the full id of a commit."""
        if found := self._lookup(revision):
            return found
        raise ShallowCloneError(f"the commit {revision!r}") if self.is_shallow() else UnknownCommitError(revision)

    def has(self, commit: str) -> bool:
        return self._lookup(commit) is not None

    def is_in_branch(self, commit: str) -> bool:
        commit, head = self.commit(commit), self.head()
        return head is not None and self._common_ancestor(head, commit) == commit

    def is_yet_to_get(self, commit: str, path: str) -> bool:
        """Tell whether the commit is not in this branch, and nothing here has touched the path since they parted.

        A squash or a rebase also leaves a commit out of the branch, but touches the path.
        """
        commit, head = self.commit(commit), self.head()
        base = head and self._common_ancestor(head, commit)
        if not base or base == commit:
            return False
        committed = self.run("rev-list", "-1", f"{base}..{head}", "--", path)
        return not (committed or self.run("status", "--porcelain", "--untracked-files=all", "--", path))

    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def name(self) -> str:
        """Return the name that the origin has for the repository, or else its folder's name."""
        url = self.run("config", "--get", "remote.origin.url", succeeds_with=(0, 1)).decode(errors="replace")
        return re.split(r"[/:\\]", url.strip().rstrip("/"))[-1].removesuffix(".git") or self._main_folder().name

    def identity(self) -> RepoIdentity:
        """Return what tells this repository from others. Its clones and working trees have the same identity."""
        remotes = dict(re.findall(r"^(.+)\t(.+) \(fetch\)", self.text("remote", "-v"), re.MULTILINE))
        urls = (remotes[name] for name in sorted(remotes, key=lambda name: (name != "origin", name != "upstream")))
        addresses = dict.fromkeys(filter(None, map(normal_address, urls)))
        return RepoIdentity(self.name(), self._root_commit(), tuple(addresses))

    def recent_commits(self, count: int) -> list[str]:
        return self.text("rev-list", f"--max-count={count}", "--ignore-missing", "HEAD", "--").split()

    def _root_commit(self) -> str | None:
        """Return the trunk's first commit. Following first parents leaves out other projects that were merged in."""
        head, trunk = self._head_and_trunk()
        tip = trunk or head
        if tip is None or ((shared := self._git_folder()) / "shallow").exists():
            return None
        # Walking a long history takes too long for a hook, so a file remembers a commit and the root that it led to.
        file, walked, root = shared / _ROOT_FILE, [], None
        with suppress(OSError):
            if known := re.fullmatch(rb"([0-9a-f]{40,64}) ([0-9a-f]{16})\n", file.read_bytes()):
                walked, root = [f"^{known[1].decode()}"], known[2].decode()
        if walked != [f"^{tip}"]:
            options = ("--first-parent", "--max-parents=0", "--ignore-missing")
            root = self.text("--no-replace-objects", "rev-list", *options, tip, *walked, "--")[:16] or root
            with suppress(OSError):
                file.write_bytes(f"{tip} {root}\n".encode())
        return root

    def relative(self, path: Path) -> str:
        """Return a path that the user typed as a path from the repository's root."""
        absolute = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not absolute.is_relative_to(self.root.resolve()):
            raise InvalidError(f"{path} is outside the repository at {self.root}.")
        return absolute.relative_to(self.root.resolve()).as_posix()

    def untracked(self) -> list[str]:
        return self.fields("ls-files", "-z", "--others", "--exclude-standard")

    def submodules(self) -> list[str]:
        """Return the paths of the submodules that are checked out."""
        if not (self.root / ".gitmodules").is_file():
            return []
        entries = (entry.partition("\t") for entry in self.fields("ls-files", "-z", "--stage"))
        linked = {path for mode, _, path in entries if mode.startswith("160000")}
        return sorted(path for path in linked if (self.root / path / ".git").exists())

    def changed_on_branch(self) -> list[str]:
        """List the files changed since this branch left the trunk, committed or not. A rename gives both names."""
        base = self.fork_point()
        if base is None:
            return sorted({*self.fields("ls-files", "-z"), *self.untracked()})
        return sorted({*self.fields("diff", "--name-only", "--no-renames", "-z", base, "--"), *self.untracked()})

    def _head_and_trunk(self) -> tuple[str | None, str | None]:
        answers = self.text("cat-file", "--batch-check=%(objectname)", stdin="\n".join(("HEAD", *_TRUNKS)) + "\n")
        head, *trunks = (None if " " in line else line for line in answers.split("\n"))
        return head, next(filter(None, trunks), None)

    def fork_point(self, commit: str | None = None) -> str | None:
        """Return the last commit that the trunk shares with this one, or with the current one."""
        head, trunk = self._head_and_trunk()
        commit = commit or head
        if commit is None or trunk is None or trunk == commit:
            return commit
        return self._common_ancestor(commit, trunk) or commit

    def _common_ancestor(self, one: str, other: str) -> str:
        return self.run("merge-base", one, other, succeeds_with=(0, 1)).decode().strip()

    def _git_folder(self) -> Path:
        """Return the folder that all working trees of this repository share."""
        if (self.root / ".git" / "objects").is_dir():
            return (self.root / ".git").resolve()
        return (self.root / os.fsdecode(self.run("rev-parse", "--git-common-dir")).removesuffix("\n")).resolve()

    def _main_folder(self) -> Path:
        """Return the root, or for a linked working tree the root of the checkout that it was made from."""
        shared = self._git_folder()
        return shared.parent if shared.name == ".git" else self.root

    def _lookup(self, revision: str) -> str | None:
        if not re.fullmatch(r"\w[\w./~^-]*", revision):
            return None
        arguments = ("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        answer = self.run(*arguments, succeeds_with=(0, 1), environment=_OFFLINE)
        commit = answer.decode().strip()
        return commit if commit.isalnum() else None


def _git(
    folder: Path, *arguments: str, stdin: str = "", changed: Mapping[str, str | None] | None = None
) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-C", str(folder), *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    variables = {**os.environ, **_ENVIRONMENT, **(changed or {})}
    environment = {name: value for name, value in variables.items() if value is not None}
    try:
        return subprocess.run(command, input=os.fsencode(stdin), capture_output=True, env=environment)
    except FileNotFoundError:
        raise GitMissingError from None


def _failure(result: subprocess.CompletedProcess[bytes]) -> GitError:
    return GitError(f"git failed: {result.stderr.decode(errors='replace').strip()}")
