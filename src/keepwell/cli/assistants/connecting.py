"""`keepwell connect` and `hook`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from keepwell.assistants import ASSISTANTS, assistant_named
from keepwell.assistants.base import HttpServer, Server
from keepwell.assistants.settings import snippet
from keepwell.cli.output import say, warn
from keepwell.client import projects
from keepwell.client.api import Api
from keepwell.client.code.git import GitError, Repository
from keepwell.client.installing import connecting, launch
from keepwell.client.remote import Remote
from keepwell.client.target import key_for, normal_key, normal_url, read_saved, remember, url_in_environment

CLIENTS = ", ".join(ASSISTANTS)


def with_key(url: str | None, key: str | None) -> tuple[str | None, str | None]:
    """Return a server with its key, which is the given one or a known one. No URL means this machine's data folder."""
    key = normal_key(key or "", "--key")
    if key and not url:
        raise typer.BadParameter("needs --url, to say which server it is for.", param_hint="--key")
    url = url and normal_url(url, "--url")
    return url, key or (key_for(url, read_saved()) if url else None)


def connect(
    client: Annotated[str, typer.Argument(help=f"The assistant to set up: {CLIENTS}.")],
    url: Annotated[
        str | None,
        typer.Option(help="A server for every folder that is bound to no other.", show_default="as before"),
    ] = None,
    key: Annotated[str | None, typer.Option(help="Its API key. Without one, the assistant signs in by itself.")] = None,
    only_print: Annotated[bool, typer.Option("--print", help="Print the settings, and change nothing.")] = False,
) -> None:
    """Add Keepwell to an assistant's settings, and keep all else in them."""
    assistant = assistant_named(client, "CLIENT")
    url, given = with_key(url or url_in_environment() or read_saved().usual, key)
    # An assistant that calls the server itself would send it the words of repositories that are bound elsewhere.
    has_others = any(each.url != url for each in projects.read_bindings()) and not only_print
    server: Server = HttpServer(f"{url}/mcp", given) if url and not has_others else launch.stdio_server(assistant)
    if only_print:
        print(snippet(assistant, server), end="")
        return
    if url and has_others and not given:
        raise typer.BadParameter("is needed, since some repositories are bound to another place.", param_hint="--key")
    if url:
        # A wrong address or key is refused here, before anything is written.
        connection = Remote(url, given, timeout=20)
        Api(connection).reachable_scopes() if given else connection.call("GET", "/readyz")
        remember(url, given)
    project = Path.cwd()
    with suppress(GitError):
        project = Repository.find(project).root
    done = connecting.connect(assistant, server, project)
    what = (url or "the data folder on this machine") + ", except in repositories that are bound elsewhere" * has_others
    say(
        f"{done.path} {'now uses' if done.changed else 'already uses'} {what}.",
        " Restart the assistant." * done.changed,
    )
    if done.key_from_environment:
        warn(f"That file is in a repository, so the key is not in it. {assistant.key_advice}")
    if not url and os.environ.get("KEEPWELL_DATABASE_URL"):  # it may hold a password, so it is not written down
        warn("Set KEEPWELL_DATABASE_URL where the assistant runs too, or it will use another memory than this one.")
    for place, remedy in connecting.overrides(assistant, project):
        warn(f"In this project, another entry outranks that one: {place}. To use the new one here, {remedy}.")
    if url and not given:
        warn("The assistant will ask you to sign in. Commands need a key: connect again with --key.")


def hook(
    event: Annotated[
        Literal["session-start", "prompt", "file", "turn-end"],
        typer.Argument(help="Give a brief, recall for a prompt or for a file, or capture the turn."),
    ],
    scope: Annotated[str | None, typer.Option(help="The scope's id or name.")] = None,
    tokens: Annotated[int, typer.Option(help="The budget, up to 3,000.")] = 1_500,
    client: Annotated[
        str | None, typer.Option(help=f"Answer in this assistant's JSON: {CLIENTS}.", show_default="plain text")
    ] = None,
    data_dir: Annotated[Path | None, typer.Option(help="The data folder, in place of KEEPWELL_DATA_DIR.")] = None,
) -> None:
    """Print memories for an assistant's hook, given its JSON on standard input. It always exits with 0."""
    from keepwell.client.hooks.running import run

    options = {"client": client, "scope": scope, "tokens": tokens, "data-dir": data_dir}
    run([event, *(f"--{name}={value}" for name, value in options.items() if value)])
