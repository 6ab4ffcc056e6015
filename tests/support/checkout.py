import subprocess
from pathlib import Path

from keepwell.client.code.git import Repository


class Checkout:
    """A real repository for a test to work in."""

    def __init__(self, root: Path) -> None:
        self.root = root
        if not root.exists():
            root.mkdir(parents=True)
            self.git("init", "-b", "main")
        self.repository = Repository.find(root)

    def git(self, *arguments: str) -> str:
        command = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode())

    def move(self, old: str, new: str) -> None:
        (self.root / new).parent.mkdir(parents=True, exist_ok=True)
        (self.root / old).rename(self.root / new)

    def commit(self, message: str = "Work", files: dict[str, str] | None = None) -> str:
        for path, text in (files or {}).items():
            self.write(path, text)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def clone(self, folder: str, *options: str, origin: str | None = None) -> "Checkout":
        """Clone as over a network, so that commits which no branch holds stay behind."""
        self.git("clone", *options, self.root.as_uri(), f"../{folder}")
        clone = Checkout(self.root.parent / folder)
        if origin:
            clone.git("remote", "set-url", "origin", origin)
        return clone

    def shallow_clone(self) -> Repository:
        return self.clone("shallow", "--depth=1").repository

    def squash(self, branch: str) -> None:
        self.git("switch", "main")
        self.git("merge", "--squash", branch)
        self.commit(f"Squash {branch}")
        self.git("branch", "-D", branch)


def function(name: str) -> str:
    """Four lines of code that resemble no other function's."""
    return f"def {name}({name}_input):\n    {name}_a = {name}_load()\n    {name}_b = 30\n    return {name}_a\n"
