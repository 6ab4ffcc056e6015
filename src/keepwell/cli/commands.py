"""The command tree. Commands import the server only when they run, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from keepwell import __version__
from keepwell.cli import assistants, code, doctor, entries, transfer
from keepwell.cli.installation import admin, serve
from keepwell.cli.output import tolerate_any_encoding
from keepwell.domain.errors import KeepwellError
from keepwell.domain.terminal_text import harmless

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for panel, commands in {
    "Remember and find": (entries.add, entries.search, entries.show, transfer.import_, transfer.export),
    "Code": (code.why, code.check),
    "Assistants": (assistants.connect, assistants.hook, assistants.mcp, doctor.doctor),
    "Server": (serve.serve,),
}.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)
app.add_typer(admin.app, name="admin", rich_help_panel="Server")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"keepwell {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A memory for AI assistants and the teams who use them."""


def run() -> None:
    tolerate_any_encoding()
    try:
        app(prog_name="keepwell")
    except KeepwellError as error:
        sys.exit(harmless(f"keepwell: {error}"))
