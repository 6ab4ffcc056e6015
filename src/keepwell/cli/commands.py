"""The command tree. A run imports only the module of its own command, so that it starts quickly."""

import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Any

import typer

from keepwell.cli.output import tolerate_any_encoding
from keepwell.cli.quick import QuickCommand
from keepwell.domain.errors import KeepwellError
from keepwell.domain.terminal_text import harmless
from keepwell.version import VERSION

# Each heading of the help has its commands, by the module that defines them.
_PANELS = {
    "Get started": {"assistants.setup": "setup", "doctor": "doctor"},
    "Remember and find": {
        "entries.adding": "add replace",
        "entries.reading": "search list show",
        "entries.changes": "edit link delete restore",
        "entries.review": "review",
        "scopes": "scopes",
        "entries.scanning": "scan",
        "importing": "import",
        "exporting": "export",
    },
    "History and code": {
        "history.capturing": "capture",
        "history.records": "history",
        "history.forgetting": "forget",
        "history.why": "why",
        "code": "check",
    },
    "Assistants": {"assistants.connecting": "connect hook", "assistants.mcp_command": "mcp"},
    "With a team": {"login": "login logout", "moving": "move"},
    "Server": {"installation.status": "status stop open", "installation.serve": "serve", "installation.admin": "admin"},
}
_COMMANDS = {
    name: (panel, module)
    for panel, modules in _PANELS.items()
    for module, names in modules.items()
    for name in names.split()
}
_STYLE: dict[str, Any] = {"pretty_exceptions_enable": False, "rich_markup_mode": "markdown"}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"keepwell {VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A memory for AI assistants and the teams who use them."""


def _register(app: typer.Typer, name: str) -> None:
    panel, module = _COMMANDS[name]
    defined = vars(import_module(f"keepwell.cli.{module}"))
    if name == "admin":
        app.add_typer(defined["app"], name=name, rich_help_panel=panel)
    else:  # a function whose name Python has taken ends with an underscore
        app.command(name, cls=QuickCommand, rich_help_panel=panel)(defined.get(name) or defined[f"{name}_"])


def tree(names: Iterable[str] = _COMMANDS) -> typer.Typer:
    app = typer.Typer(callback=_options, no_args_is_help=True, **_STYLE)
    for name in names:
        _register(app, name)
    return app


def run() -> None:
    tolerate_any_encoding()
    try:
        if (name := "".join(sys.argv[1:2])) in _COMMANDS and name != "admin":
            _register(alone := typer.Typer(add_completion=False, **_STYLE), name)
            del sys.argv[1]
            alone(prog_name=f"keepwell {name}")
        else:
            tree([name] if name == "admin" else _COMMANDS)(prog_name="keepwell")
    except (KeepwellError, OSError) as error:
        sys.exit(harmless(f"keepwell: {error}"))
