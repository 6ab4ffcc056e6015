"""The part of `keepwell setup` that is about one repository: its scope, documents, history and a first search."""

import shlex
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

from keepwell.cli import transfer
from keepwell.cli.entries import reading
from keepwell.cli.history.capturing import capture_past
from keepwell.cli.output import counted, say, warn
from keepwell.cli.session import Session
from keepwell.client import projects
from keepwell.client.assistants import journal
from keepwell.client.assistants.journal import Edit
from keepwell.client.capture import switch
from keepwell.client.capture.switch import Switch
from keepwell.client.code.documents import documents
from keepwell.client.code.git import Repository
from keepwell.client.connection import Connection
from keepwell.client.local.folder import Folder
from keepwell.client.projects import Binding
from keepwell.client.target import Target, project_of
from keepwell.domain.code.repositories import RepoIdentity
from keepwell.domain.errors import InvalidError, NotFoundError
from keepwell.domain.text import fold

API = "/api/keepwell"
_NAME_LENGTH = 80
_SAMPLE = 100
_FIRST_SCOPES = ("work", "personal")  # Every installation starts with these, and all folders share them.
_CHANGES = ("added", "updated", "removed", "links_added", "links_removed")


class Step(NamedTuple):
    purpose: str
    place: str
    take: Callable[[], None]


class Project:
    def __init__(
        self, repository: Repository, target: Target, connection: Callable[[], Connection], scope: str | None
    ) -> None:
        """`connection` is called only when needed, so that a plan for a new data folder does not make that folder."""
        self.root, self._repository, self._connection, self._place = (
            repository.root,
            repository,
            connection,
            target.place,
        )
        self._identity = repository.identity()
        self._bindings = [binding for binding in projects.read_bindings() if binding.place == self._place]
        is_new = not target.url and not any(Folder().path.glob("*"))
        self._scopes: list[dict[str, Any]] = [] if is_new else connection().call("GET", f"{API}/scopes")["scopes"]
        committed = project_of(self.root)
        named = committed.scope if committed.server in (None, target.url) else None
        if scope and named and self._find(scope) != self._find(named):
            warn(f"{committed.file} names the scope {named}, and that outranks --scope. Remove its `scope` line.")
        own = projects.binding_of(self.root, self._bindings)
        bound = own and self._find(own.scope)
        self._name = (scope or named or "").strip() or (bound["uuid"] if bound else self._free_name())
        self._scope = self._find(self._name)
        if self._scopes and not (scope or named or bound):
            self._warn_of_earlier_entries()

    def _warn_of_earlier_entries(self) -> None:
        """What was saved here before the set-up lies in the usual scope, which commands here are about to leave."""
        try:
            usual = self._connection().call("GET", f"{API}/scope")
        except (InvalidError, NotFoundError):  # the key has no usual scope
            return
        server = Session(self._connection(), usual["scope_id"], usual["scope_name"])
        (left,) = (each for each in self._scopes if each["id"] == server.scope_id)
        if left != self._scope and not left["personal"] and server.call("GET", f"{API}/entries", limit=1)["entries"]:
            warn(
                f"Until now, this repository has used the scope {server.scope_name}. Its entries stay there, and will "
                f"not be recalled here. To keep using it, run: keepwell setup --scope {shlex.quote(server.scope_name)}"
            )

    def _find(self, name: str) -> dict[str, Any] | None:
        keys = ("id", "uuid", "name")
        return next((each for key in keys for each in self._scopes if fold(str(each[key])) == fold(name)), None)

    def _free_name(self) -> str:
        """Name the scope after the repository. A scope of that name is used too, unless it has another purpose."""
        taken = {binding.scope for binding in self._bindings}
        taken |= {each["uuid"] for each in self._scopes if each["personal"]}
        name = (self._identity.name or self.root.name)[:_NAME_LENGTH]
        if name.isdecimal() or fold(name) in _FIRST_SCOPES:  # a number would be taken for an id
            name = f"repository {name}"
        longer = ["/".join(address.split("/")[-2:])[-_NAME_LENGTH:] for address in self._identity.addresses[:1]]
        names = (each for group in ([name], longer, (f"{name} {number}" for number in count(2))) for each in group)
        return next(
            each
            for each in names
            if not (found := self._find(each)) or not (found["uuid"] in taken or self._is_anothers(found))
        )

    def _is_anothers(self, scope: dict[str, Any]) -> bool:
        """Tell whether a scope is about other repositories only. No binding says so after an undo, or to a teammate."""
        server = Session(self._connection(), scope["id"], scope["name"])
        entries = server.call("GET", f"{API}/entries", limit=_SAMPLE, include_obsolete=True)["entries"]
        named = {(ref["repo"], ref["repo_id"]) for entry in entries for ref in entry["refs"] if ref["repo_id"]}
        if any(self._identity.compare(RepoIdentity.parse(*each)) == "same" for each in named):
            return False
        if named:
            return True
        captured = server.call("GET", f"{API}/history", kind="commit", limit=_SAMPLE)["history"]
        return bool(captured) and not any(self._repository.has(each["commit"]) for each in captured)

    def steps(self, *, capture: bool) -> Iterator[Step]:
        if self._scope is None:
            yield Step(
                f"Make the scope {self._name} for this repository, its clones and its working trees", "", self._bind
            )
        elif self._binding() not in self._bindings:
            yield Step(f"Use the scope {self._scope['name']} for this repository", "", self._bind)
        if not self._scope or self._scope["can_write"]:
            yield from self._import_steps()
            yield from self._capture_steps() if capture else ()
        if not capture and switch.switch_of(self.root, self._place):
            warn("Capture is already on for this repository, and stays on. To stop it, run: keepwell capture --off")

    def _capture_steps(self) -> Iterator[Step]:
        """Capture stays off where the user has turned it off."""
        on = switch.switch_of(self.root, self._place)
        is_current = on and self._scope and on.scope == self._scope["uuid"]
        if not is_current and not switch.is_turned_off(self.root, self._place):
            purpose = "Capture this repository's conversations, for your eyes only, and its commit messages"
            yield Step(purpose, "--no-capture leaves this out", lambda: self._capture(commits=not on or on.commits))

    def _capture(self, *, commits: bool) -> None:
        assert self._scope
        on = Switch(self._scope["uuid"], commits)
        journal.apply(Edit("", switch.switch_file(self.root), lambda _: switch.written(self.root, self._place, on)))
        capture_past(self._session(), self._repository, on)

    def _import_steps(self) -> Iterator[Step]:
        if not (paths := documents(self._repository)):
            return
        reading = transfer.read(paths)
        number = len(reading.records)
        if self._scope and number:
            plan = transfer.send(self._session(), f"{API}/import", records=reading.records, dry_run=True)
            number = sum(plan[name] for name in _CHANGES[:3]) or any(plan[name] for name in _CHANGES)
        if number:
            places = [path.relative_to(self.root).as_posix() for path in paths]
            shown = ", ".join(places[:5]) + (f" and {len(places) - 5:,} more" if places[5:] else "")
            purpose = f"Import {counted(number, 'entry', 'entries')} from decision records and instruction files"
            yield Step(purpose, shown, lambda: self._import(reading))

    def _import(self, reading: Any) -> None:
        report = transfer.send(self._session(), f"{API}/import", records=reading.records)
        transfer.say_report(
            {"dry_run": False, "complete": True, **transfer.summed(reading, [report])}, self._session().scope_name
        )

    def _binding(self) -> Binding:
        assert self._scope
        own = projects.binding_of(self.root, self._bindings)
        if own and own.scope == self._scope["uuid"] and (own.repo_id or not self._identity.repo_id):
            return own
        return Binding(self._place, self._scope["uuid"], self._identity.name, self._identity.repo_id)

    def _bind(self) -> None:
        self._scope = self._scope or self._connection().call("POST", f"{API}/scopes", name=self._name)
        new, here = self._binding(), {binding.scope for binding in self._bindings}
        marked = [scope for scope in projects.marked(self.root) if scope not in here]
        listed = [new, *(binding for binding in projects.read_bindings() if binding != new)]
        journal.apply(Edit("", projects.bindings_file(), lambda _: projects.written(listed)))
        journal.apply(Edit("", projects.marker_file(self.root), lambda _: "\n".join([*marked, new.scope, ""])))

    def _session(self) -> Session:
        assert self._scope
        return Session(self._connection(), self._scope["id"], self._scope["name"], "project")

    def show_a_search(self) -> None:
        """Ask about something that the scope holds, in the words of its title."""
        server = self._session()
        latest = server.call("GET", f"{API}/entries", limit=200)["entries"]
        latest.sort(key=lambda entry: (bool(entry["title"]), len(entry["text"]) > 200), reverse=True)
        question = " ".join(reading.label(latest[0]).split()[:8]) if latest else "why"
        say((f"\n$ keepwell search {shlex.quote(question)}", "bold"))
        reading.say_hits(server, server.call("POST", f"{API}/search", question=question, limit=3))
        if not latest:
            say('Save the first entry with: keepwell add "We chose X because Y."')
