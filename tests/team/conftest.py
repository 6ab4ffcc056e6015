"""A team's server, and two people with a laptop each. Both have a clone of the repository `shop`."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from keepwell.cli.history import catching_up
from tests.cli.conftest import Command, home
from tests.support.checkout import Checkout, function
from tests.support.people import Person
from tests.support.servers import serving
from tests.support.transcripts import Claude

__all__ = ["home"]

RECORD = "# {}. {}\n\nDate: 2026-01-03\n\n## Status\n\n{}\n\n## Context\n\nWe must choose.\n\n## Decision\n\n{}\n"


def everything_in(*folders):
    return b"".join(file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file())


class Laptop:
    def __init__(self, person, folder, remote, command, monkeypatch):
        self.person, self.folder, self._command, self._monkeypatch = person, folder, command, monkeypatch
        self.home, self.data = folder / "home", folder / "data"
        self.home.mkdir(parents=True)
        subprocess.run(["git", "clone", "-q", remote, folder / "shop"], check=True)
        self.shop = Checkout(folder / "shop")

    def repository(self, name):
        repository = Checkout(self.folder / name)
        repository.commit("wip", {"README.md": str(repository.root)})
        return repository

    def at(self, repository):
        """Sit down at this laptop, in a repository, and return its `keepwell` command."""
        for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME"):
            self._monkeypatch.setenv(name, str(self.home))
        self._monkeypatch.setenv("KEEPWELL_DATA_DIR", str(self.data))
        self._monkeypatch.chdir(repository.root)
        return self._command

    def join(self, *options):
        server = ("--url", self.person.server.url, "--key", self.person.key)
        done = self.at(self.shop)("setup", "--yes", *server, *options)
        assert done.code == 0, done
        return done

    def talk(self, repository, prompt):
        return Claude(self.home, repository.root).ask(prompt, "I see.")

    def end_turn(self, repository):
        """Do what the process that the hook starts does."""
        self.at(repository)
        catching_up.catch_up(repository.root, repository.root, "")

    def hook(self, repository, event, **sent):
        self.at(repository)
        command = [sys.executable, "-m", "keepwell", "hook", event]
        return subprocess.run(command, input=json.dumps(sent), capture_output=True, text=True, check=True).stdout

    def reads(self):
        """Return all that this person can read on the server."""
        http = self.person.http
        return "".join(
            http.get(f"/api/keepwell/{route}", params={"scope": scope["id"], "limit": 1000}).text
            for scope in http.get("/api/keepwell/scopes").json()["scopes"]
            for route in ("entries", "history")
        )


class Team:
    def __init__(self, server, folder, command, monkeypatch, lead, bob):
        self.server, self.data, self.requests = server, folder / "server", server.app.requests
        first = Checkout(folder / "first")
        records = {
            "docs/adr/0001-retries.md": RECORD.format(1, "Retry payments", "Accepted", "Retry three times."),
            "docs/adr/0002-queue.md": RECORD.format(2, "Queue orders", "Accepted", "Orders wait in Redis."),
        }
        first.commit("wip", {"pay.py": function("pay"), **records})
        first.git("clone", "-q", "--bare", ".", str(remote := folder / "shop.git"))
        lead.scope_id = self.scope_id = lead.add_scope("shop")
        lead.share_with(bob, "writer")
        self.lead, self.bob = (Laptop(each, folder / each.name, remote, command, monkeypatch) for each in (lead, bob))


@pytest.fixture
def team(tmp_path, monkeypatch, capsys):
    """No model is loaded, since these tests are about where words go."""

    def recording(app):
        async def record(scope, receive, send):
            async def listen():
                if (message := await receive())["type"] == "http.request":
                    app.requests.append(scope["path"].encode() + b" " + message["body"])
                return message

            await app(scope, listen, send)

        app.requests = []
        return record

    monkeypatch.setenv("KEEPWELL_EMBEDDING_MODEL", "none")
    monkeypatch.setattr(catching_up, "LAG_SECONDS", 0)
    with (
        serving(tmp_path / "server", wrap=recording, embedding_model="none") as server,
        closing(Person(server, "Lead")) as lead,
        closing(Person(server, "Bob")) as bob,
    ):
        yield Team(server, tmp_path, Command(monkeypatch, capsys), monkeypatch, lead, bob)
