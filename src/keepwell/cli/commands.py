"""The command tree. Commands import the server only when they run, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from keepwell import __version__
from keepwell.cli import admin, serve
from keepwell.domain.errors import KeepwellError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(serve.serve)
app.add_typer(admin.app, name="admin")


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
    try:
        app(prog_name="keepwell")
    except KeepwellError as error:
        sys.exit(f"keepwell: {error}")
