"""A throwaway home folder with a repository, in which commands and hooks run as whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub.constants import HF_HOME

KEEPWELL = str(Path(sys.executable).with_name("keepwell"))


class Laptop:
    """The model is already on its disk."""

    def __init__(self, home: Path) -> None:
        self.home, self.repository = home, home / "shop"
        self.repository.mkdir()
        self.environment = {"PATH": os.defpath, "HOME": str(home), "HF_HOME": HF_HOME}
        self.run("git", "init", "--initial-branch=main")
        self.run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "Start")

    def run(self, *command: str | Path, sent: str = "") -> bytes:
        options = {"cwd": self.repository, "env": self.environment, "capture_output": True}
        return subprocess.run(command, input=sent.encode(), check=True, **options).stdout

    def peak_of(self, *command: str | Path, sent: str = "", succeeds: bool = True) -> float:
        """Run a command, and return its peak memory in megabytes. GNU time measures that."""
        options = {"cwd": self.repository, "env": self.environment, "capture_output": True, "text": True}
        done = subprocess.run(["/usr/bin/time", "--format=\n%M", *command], input=sent, check=False, **options)
        if succeeds and done.returncode:
            raise RuntimeError(done.stderr)
        return int(done.stderr.split()[-1]) / 1024

    def hook(self, event: str, sent: Mapping[str, object]) -> float:
        """Run the very line that `keepwell setup` wrote, in a shell, as an assistant does."""
        hooks = json.loads((self.home / ".claude/settings.json").read_text())["hooks"]
        return self.peak_of("sh", "-c", hooks[event][0]["hooks"][0]["command"], sent=json.dumps(sent))

    def await_capture(self) -> None:
        """Wait for the process that a hook leaves behind, which would slow down whatever is timed next."""
        time.sleep(0.3)
        self.run("flock", ".git/keepwell-capture.lock", "true")


@contextmanager
def laptop() -> Iterator[Laptop]:
    with tempfile.TemporaryDirectory() as home:
        machine = Laptop(Path(home))
        try:
            yield machine
        finally:
            machine.await_capture()
            machine.run(KEEPWELL, "stop")
