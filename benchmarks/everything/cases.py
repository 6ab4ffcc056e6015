"""A case for every command, hook, page, tool and route, found from their declarations."""

import itertools
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple
from uuid import uuid4

from typer.main import get_command

from benchmarks.everything.store import SCOPE, Store
from benchmarks.support.laptop import KEEPWELL
from keepwell.app import REGISTRY
from keepwell.assistants.base import Assistant
from keepwell.cli.commands import tree
from keepwell.transport.actions.declarations import Action
from keepwell.web.routing import PAGES, Page
from tests.support.calls import call
from tests.support.sample_calls import arguments_for, name_of

QUESTION = "How is the connection closed when the server times out?"

Floor = Literal["request", "encoding", "copying", "python", "reading"]
Run = Callable[[], object]


class Case(NamedTuple):
    name: str
    floor: Floor
    prepare: Callable[[Store], Run]  # What it returns is timed.
    is_process: bool = False


# A command's arguments, in which {one} and the like stand for things of the store's.
COMMANDS = {
    "doctor": "",
    "add": "{text}",
    "replace": "{one} {text}",
    "search": "{question}",
    "list": "",
    "show": "{one}",
    "edit": "{one} --add-tag books",
    "link": "{one} supports {other}",
    "delete": "{one}",
    "restore": "{trashed}",
    "review": "",
    "scopes": "",
    "scan": "",
    "export": "{new}.zip",
    "import": "{archive}",
    "capture": "",
    "history": "",
    "forget": "{conversation}",
    "why": "src/part0.py:2",
    "check": "",
    "connect": "codex --print",
    "status": "",
    "admin backup": "{new}.db",
    "admin audit": "",
    "admin add-user": "{name}@example.com",
    "admin add-scope": "owner@localhost {name}",
    "admin add-key": "owner@localhost",
    "admin reset-password": "owner@localhost",
    "admin set-plan": "owner@localhost unlimited",
    "admin scrub": "",
}
NOT_TIMED = {
    "have cases of their own": {"setup", "hook", "mcp"},
    "wait for a person or a signal": {"login", "logout", "open", "serve", "stop"},
    "need a second installation, as benchmarks.organisation has": {"move", "admin move-to", "admin restore"},
    "only start background work": {"admin reindex", "admin draw-facts"},
    "need a second account": {"admin disable-user", "admin enable-user", "admin remove-user", "admin unlink-user"},
    "need a shared server": {"admin add-operator", "admin add-owner"},
}
USING_UP = {"replace", "edit", "link", "delete", "restore", "forget"}  # These need fresh things for each run.
WHOLE_STORE = {"scan", "export", "import", "admin backup", "admin scrub"}
# These calls would empty the store for the cases after them.
DESTRUCTIVE = ("purge", "retention", "delete_all")


def _command(name: str, arguments: str, store: Store) -> Run:
    stock, machine = store.stock() if name in USING_UP else store.standing, store.machine
    if not (archive := machine.home / "all.zip").exists() and name == "import":
        machine.run(KEEPWELL, "export", archive)
    things = {
        **dict(zip(("one", "other"), (entry.id for entry in stock.entries), strict=True)),
        "trashed": stock.trashed_id,
        "conversation": stock.conversation,
        "question": QUESTION,
        "archive": archive,
        "name": (new := uuid4().hex),
        "new": machine.home / new,
        "text": f"Ledgers close on day {new}.",
    }
    words = [word.format(**things) for word in arguments.split()]
    return partial(machine.peak_of, KEEPWELL, *name.split(), *words, succeeds=name not in ("doctor", "scan"))


def _diff(store: Store) -> Run:
    for file in store.machine.repository.glob("src/*.py"):
        file.write_text(file.read_text().replace("first_", "changed_"))
    return partial(store.machine.peak_of, KEEPWELL, "why", "--diff", "main")


def _hook(event: str, store: Store) -> Run:
    machine = store.machine
    machine.await_capture()
    sent = {"session_id": uuid4().hex, "cwd": str(machine.repository), "prompt": QUESTION, "tool_name": "Read"}
    if event == "PostToolUse":  # A conversation's first hook also asks git about the repository.
        machine.hook(event, sent | {"tool_input": {"file_path": "src/part1.py"}})
    return partial(machine.hook, event, sent | {"tool_input": {"file_path": "src/part0.py"}})


def _relay(store: Store) -> Run:
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
    sent = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}) + "\n"
    return partial(store.machine.peak_of, KEEPWELL, "mcp", sent=sent)


def _setup(store: Store) -> Run:
    return partial(store.machine.peak_of, KEEPWELL, "setup", "--yes", "--client", "claude", "--scope", SCOPE)


SETUP = Case("keepwell setup", "reading", _setup, is_process=True)


def _processes() -> Iterator[Case]:
    commands = get_command(tree()).commands
    declared = {*commands, *(f"admin {name}" for name in commands["admin"].commands)} - {"admin"}
    if unknown := declared - COMMANDS.keys() - set().union(*NOT_TIMED.values()):
        raise SystemExit(f"Add these commands to COMMANDS in {__name__}: {unknown}")
    for event, theirs in Assistant.events.items():
        yield Case(f"keepwell hook {event}", "python", partial(_hook, theirs), is_process=True)
    yield Case("keepwell mcp, one greeting", "python", _relay, is_process=True)
    for name, arguments in COMMANDS.items():
        floor: Floor = "copying" if name in WHOLE_STORE else "python"
        yield Case(f"keepwell {name}", floor, partial(_command, name, arguments), is_process=True)
    yield Case("keepwell why --diff, of 200 files", "python", _diff, is_process=True)


def _page(page: Page, query: dict[str, str], store: Store) -> Run:
    stock = store.standing
    path = page.path.format(**stock._asdict(), entry_id=stock.entries[0].id)
    sent = {"params" if page.method == "GET" else "data": query}
    return lambda: store.browser.request(page.method, path, **sent).raise_for_status()


def _pages() -> Iterator[Case]:
    for page in PAGES:
        if not (page.public or page.writes or "{group_id}" in page.path):
            asks = {"question": QUESTION} if page.method == "POST" else {}
            floor: Floor = "copying" if page.bulk else "encoding" if asks and "ask" in page.path else "request"
            yield Case(f"Page {page.method} {page.path}", floor, partial(_page, page, asks))
            if page.path in ("/scopes/{scope_id}", "/scopes/{scope_id}/history"):
                yield Case(f"Page GET {page.path}?q=", "encoding", partial(_page, page, {"q": QUESTION}))


def _asking(action: Action) -> dict[str, str]:
    return {name: QUESTION for name in ("question", "query", "prompt") if name in action.schema["properties"]}


def _changes(action: Action) -> bool:
    """A reader may remove their own history, so those calls are not declared as writing."""
    return action.writes or action.name.startswith(("erase", "forget"))


def _call(action: Action, store: Store) -> Run:
    """Use the first of the sample arguments that the call accepts. They are those of the tests of isolation."""

    def choices() -> Iterator[dict[str, object]]:
        stock = store.stock() if _changes(action) else store.standing
        event = {"event_id": store.event_id} if action.name == "mem0_event" else {}
        return (each | _asking(action) | event for each in arguments_for(action, store.scope.id, stock, stock))

    def run(arguments: dict[str, object]) -> None:
        refused, answer = call(store.http, action, arguments)
        if refused:
            raise RuntimeError(answer[:200])

    if action not in _ACCEPTED:
        tried = (number for number, each in enumerate(choices()) if not call(store.http, action, each)[0])
        _ACCEPTED[action] = next(tried, 0)
    return partial(run, next(itertools.islice(choices(), _ACCEPTED[action], None)))


_ACCEPTED: dict[Action, int] = {}


def _calls(*, writing: bool) -> Iterator[Case]:
    actions = [action for dialect in REGISTRY.dialects for action in (*dialect.tools, *dialect.endpoints)]
    for action in (action for action in actions if _changes(action) == writing):
        if not any(word in f"{action.name} {name_of(action)}" for word in DESTRUCTIVE):
            floor: Floor = "copying" if action.bulk else "encoding" if _asking(action) else "request"
            yield Case(name_of(action), floor, partial(_call, action))


def cases() -> list[Case]:
    """Calls that read come before the commands, since all that writes makes the small store grow."""
    return [*_pages(), *_calls(writing=False), *_processes(), *_calls(writing=True)]
