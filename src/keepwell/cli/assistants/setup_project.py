"""The part of `keepwell setup` that is about one repository: its scope, documents, history and a first search."""

from __future__ import annotations

import secrets
import shlex
from collections.abc import Callable, Iterator
from itertools import count
from typing import TYPE_CHECKING, Literal, NamedTuple

from keepwell.cli.entries import reading
from keepwell.cli.following import as_it_stands
from keepwell.cli.history.capturing import capture_past, say_outcome
from keepwell.cli.history.places import share_tombstones
from keepwell.cli.output import counted, say, warn
from keepwell.cli.session import Session, session_on
from keepwell.client import projects
from keepwell.client.api import Api
from keepwell.client.capture import pausing, switch
from keepwell.client.choices import choices_for
from keepwell.client.code.git import Repository
from keepwell.client.connection import Connection
from keepwell.client.importing.documents import documents
from keepwell.client.installing import journal
from keepwell.client.installing.journal import Edit
from keepwell.client.local.folder import Folder
from keepwell.client.projects import Binding
from keepwell.client.target import Target, find_target, project_of, read_saved
from keepwell.domain.code.repositories import RepoIdentity
from keepwell.domain.errors import InvalidError, NotFoundError
from keepwell.domain.text import fold

if TYPE_CHECKING:
    from keepwell.dialects.native.scopes import ScopeShape

_NAME_LENGTH = 80
_SAMPLE = 100
_FIRST_SCOPES = ("work", "personal")  # Every installation starts with these, and all folders share them.


class Step(NamedTuple):
    purpose: str
    place: str
    take: Callable[[], None]
    is_needed_by_the_rest: bool = False


class Project:
    def __init__(
        self, repository: Repository, target: Target, connection: Callable[[], Connection], scope: str | None
    ) -> None:
        """`connection` is called only when needed, so that a plan for a new data folder does not make that folder."""
        self.root, self._repository, self._connection, self._target = repository.root, repository, connection, target
        self._identity = repository.identity()
        self._own = projects.bindings_of(self.root, bindings := projects.read_bindings())
        self._taken = {each.scope for each in bindings if each.place == target.place}
        is_new = not target.url and not any(Folder().path.glob("*"))
        self._scopes = [] if is_new else Api(connection()).reachable_scopes()["scopes"]
        committed = project_of(self.root)
        named = committed.scope if committed.server in (None, target.url) else None
        if scope and named and self._find(scope) != self._find(named):
            warn(f"{committed.file} names the scope {named}, and that outranks --scope. Remove its `scope` line.")
        if committed.server not in (None, target.url) and committed.server in read_saved().keys:
            raise InvalidError(
                f"binds this repository to {committed.server}. Change that file first.", str(committed.file)
            )
        own = next((each for each in self._own if each.place == target.place), None)
        bound = own and self._find(own.scope)
        self._name = (scope or named or "").strip() or (bound["uuid"] if bound else self._free_name())
        self._scope = self._find(self._name)
        if self._scopes and not (scope or named or bound):
            self._warn_of_earlier_entries()

    def _warn_of_earlier_entries(self) -> None:
        """What was saved here before the set-up lies in the usual scope, which commands here are about to leave."""
        try:
            server = session_on(self._connection(), self._target)
        except (InvalidError, NotFoundError):  # the key has no usual scope
            return
        (left,) = (each for each in self._scopes if each["id"] == server.scope_id)
        if left != self._scope and not left["personal"] and server.api.page_entries(1)["entries"]:
            warn(
                f"Until now, this repository has used the scope {server.scope_name}. Its entries stay there, and will "
                f"not be recalled here. To keep using it, run: keepwell setup --scope {shlex.quote(server.scope_name)}"
            )

    def _find(self, name: str) -> ScopeShape | None:
        keys: tuple[Literal["id", "uuid", "name"], ...] = ("id", "uuid", "name")
        return next((each for key in keys for each in self._scopes if fold(str(each[key])) == fold(name)), None)

    def _free_name(self) -> str:
        """Name the scope after the repository. A scope of that name is used too, unless it has another purpose."""
        taken = self._taken | {each["uuid"] for each in self._scopes if each["personal"]}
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

    def _is_anothers(self, scope: ScopeShape) -> bool:
        """Tell whether a scope is about other repositories only. No binding says so after an undo, or to a teammate."""
        server = session_on(self._connection(), self._target._replace(scope=scope["uuid"]))
        entries = server.api.page_entries(_SAMPLE, include_obsolete=True)["entries"]
        named = {(ref["repo"], ref["repo_id"]) for entry in entries for ref in entry["refs"] if ref["repo_id"]}
        if any(self._identity.compare(RepoIdentity.parse(*each)) == "same" for each in named):
            return False
        if named:
            return True
        captured = server.api.page_history(_SAMPLE, kind="commit")["history"]
        return bool(captured) and not any(self._repository.has(str(each["commit"])) for each in captured)

    def steps(self, *, capture: bool | None) -> Iterator[Step]:
        where = self._target.url or "on this machine"
        if self._scope is None:
            yield Step(
                f"Make the scope {self._name} for this repository, its clones and its working trees",
                where,
                self._bind,
                True,
            )
        elif self._is_moving():
            owner = f", which {self._scope['owner']} shares with you," * (self._scope["role"] != "owner")
            yield Step(f"Use the scope {self._scope['name']}{owner} for this repository", where, self._bind, True)
        if self._own and self._own[0].place != self._target.place:
            warn(
                f"This repository's entries so far stay on {self._own[0].url or 'this machine'}."
                + " `keepwell move` brings them along." * bool(self._target.url)
            )
        if not self._scope or self._scope["can_write"]:
            yield from self._import_steps()
        yield from self._capture_steps(capture)

    def _is_moving(self) -> bool:
        now = self._scope and (self._target.place, self._scope["uuid"], self._identity.repo_id is None)
        return not self._own or now != (self._own[0].place, self._own[0].scope, self._own[0].repo_id is None)

    def _capture_steps(self, asked: bool | None) -> Iterator[Step]:
        """Capture stays off where the user has turned it off, and stays in a scope that they have chosen for it."""
        is_allowed, switches = choices_for(self._repository).capture, switch.switches(self.root)
        here, is_writable = (
            switches.get(self._target.place),
            [each["uuid"] for each in self._scopes if each["can_write"]],
        )
        if asked is False and is_allowed:
            was_on = any(each.is_on for each in switches.values())
            yield Step(
                "Turn capture off for this repository", "", lambda: pausing.turn_off(self._repository, as_pause=was_on)
            )
        elif not (asked or is_allowed):
            say(("Capture is off for this repository, as you chose. To turn it on: keepwell capture", "dim"))
        elif (not self._scope or self._scope["can_write"]) and (
            self._is_moving() or not (is_allowed and here and here.is_on and here.scope in is_writable)
        ):
            purpose = "Capture this repository's conversations, for your eyes only, and its commit messages"
            yield Step(purpose, "--no-capture leaves this out", self._capture)

    def _capture(self) -> None:
        server = self._session()
        pausing.turn_on(self._repository)
        say_outcome(*capture_past(server, self._repository))
        text = switch.with_only(self.root, self._target.place, server.scope_uuid)
        journal.apply(Edit("", switch.switch_file(self.root), lambda _: text))

    def _import_steps(self) -> Iterator[Step]:
        is_teams = self._session().is_teams if self._scope else bool(self._target.url)
        if (found := documents(self._repository, on_default_branch=is_teams)) is None:
            return
        from keepwell.cli.importing import send_documents
        from keepwell.domain.transfer.provenance import BEHIND

        number = sum(1 + len(record.more) for record in found.reading.records)
        if self._scope and number:
            plan = send_documents(self._session().api, found, dry_run=True)
            number = len(plan["changes"]) or bool(plan["links_added"] or plan["links_removed"])
            if not number and (reasons := {each["reason"] for each in plan["skipped"]} & {BEHIND}):
                warn(*reasons)
        if number:
            shown = ", ".join(found.places[:5]) + (f" and {len(found.places) - 5:,} more" if found.places[5:] else "")
            purpose = f"Import {counted(number, 'entry', 'entries')} from decision records and instruction files"
            yield Step(purpose + " on the default branch" * is_teams, shown, lambda: self._import(is_teams))

    def _import(self, is_teams: bool) -> None:
        """The documents are read again, since exchanging tombstones may show that some of them were erased."""
        from keepwell.cli.importing import say_report, send_documents

        share_tombstones(self._repository)
        if found := documents(self._repository, on_default_branch=is_teams):
            say_report(send_documents(self._session().api, found), self._session().scope_name)

    def _bind(self) -> None:
        """Put the new binding first. The repository's bindings in other places stay, so that it can return to them."""
        self._scope = self._scope or Api(self._connection()).ensure_scope(self._name)
        place, scope, identity = self._target.place, self._scope["uuid"], self._identity
        mark, listed = secrets.token_hex(8), projects.read_bindings()
        # Version 0.2 marked a repository with its scope, which other repositories may be bound to as well.
        own = [each for each in self._own if each.mark != each.scope or identity.is_clone_of(each.name, each.repo_id)]
        kept = [each._replace(mark=mark) for each in own if each.place != place]
        bindings = [Binding(place, scope, identity.name, identity.repo_id, mark), *kept]
        bindings += [each for each in listed if each not in own]
        journal.apply(Edit("", projects.bindings_file(), lambda _: projects.written(bindings)))
        journal.apply(Edit("", projects.marker_file(self.root), lambda _: f"{mark}\n"))
        if (earlier := switch.switches(self.root).get(place)) and earlier.scope != scope:
            share_tombstones(self._repository)
            text = switch.with_only(self.root, place, scope, is_on=False)
            journal.apply(Edit("", switch.switch_file(self.root), lambda _: text))

    def take_over(self, earlier_place: str) -> None:
        """Bind the repository after a move. If it was captured to its earlier place, capture goes on here."""
        earlier = switch.switches(self.root).get(earlier_place)
        self._bind()
        if self._scope and earlier and earlier.is_on:
            text = switch.with_only(self.root, self._target.place, self._scope["uuid"])
            journal.apply(Edit("", switch.switch_file(self.root), lambda _: text))

    def _session(self) -> Session:
        assert self._scope
        return session_on(self._connection(), self._target._replace(scope=self._scope["uuid"]))

    def note_default_branch(self) -> None:
        """From here on, the hooks import the records that change on the default branch."""
        as_it_stands(self._repository, find_target(self.root)).save(self.root)

    def show_a_search(self) -> None:
        """Ask about something that the scope holds, in the words of its title."""
        server = self._session()
        latest = server.api.page_entries(200)["entries"]
        latest.sort(key=lambda entry: (bool(entry["title"]), len(entry["text"]) > 200), reverse=True)
        question = " ".join(reading.label(latest[0]).split()[:8]) if latest else "why"
        say((f"\n$ keepwell search {shlex.quote(question)}", "bold"))
        reading.say_hits(server, server.api.search_entries(question, 3))
        if not latest:
            say('Save the first entry with: keepwell add "We chose X because Y."')
