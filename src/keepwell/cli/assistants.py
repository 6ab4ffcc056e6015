"""`keepwell connect`, `hook` and `mcp`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from keepwell.cli.output import say, warn
from keepwell.cli.session import current_target, remote
from keepwell.client import assistants
from keepwell.client.code.git import GitError, Repository
from keepwell.client.connection import Remote
from keepwell.client.relay import relay
from keepwell.client.target import find_target, key_for, normal_key, normal_url, read_saved, remember
from keepwell.formats.assistants.settings import HttpServer, Server, StdioServer, assistant_named, snippet

_STDIO = ("-P", "-m", "keepwell", "mcp")  # -P keeps the files of the open project off the import path
_FOLDER_VARIABLES = ("KEEPWELL_DATA_DIR", "XDG_DATA_HOME")

Assistant = Literal["claude", "cursor", "vscode", "codex", "gemini"]


def _local_server() -> StdioServer:
    """Return the command that serves this shell's memory, also to an assistant that starts with other variables."""
    inherited = sorted(name for name in os.environ if name.startswith(("KEEPWELL_", "XDG_CONFIG_HOME", "HF_HOME")))
    env = {}
    if any(map(os.environ.get, _FOLDER_VARIABLES)):
        from keepwell.runtime import read_settings

        env["KEEPWELL_DATA_DIR"] = str(read_settings().data_dir)
    return StdioServer(sys.executable, _STDIO, env, tuple(name for name in inherited if name not in env))


def connect(
    client: Annotated[Assistant, typer.Argument(case_sensitive=False, help="The assistant to set up.")],
    url: Annotated[
        str | None, typer.Option(help="A server to use from now on.", show_default="the usual one, or this machine")
    ] = None,
    key: Annotated[str | None, typer.Option(help="Its API key. Without one, the assistant signs in by itself.")] = None,
    only_print: Annotated[bool, typer.Option("--print", help="Print the settings, and change nothing.")] = False,
) -> None:
    """Add Keepwell to an assistant's settings, and keep all else in them."""
    given = normal_key(key or "", "--key")
    if url:
        url = normal_url(url, "--url")
        given = given or key_for(url, read_saved())
    else:
        target = find_target(Path.cwd())
        if target.ignored:
            warn(target.ignored)
        if given and not target.url:
            raise typer.BadParameter("needs --url, to say which server it is for.", param_hint="--key")
        url, given = target.url, given or target.key
    server: Server = HttpServer(f"{url}/mcp", given) if url else _local_server()
    if only_print:
        print(snippet(client, server), end="")
        return
    if url:
        # A wrong address or key is refused here, before anything is written.
        Remote(url, given, timeout=20).call("GET", "/api/keepwell/scope" if given else "/readyz")
        remember(url, given)
    project = Path.cwd()
    with suppress(GitError):
        project = Repository.find(project).root
    done = assistants.connect(client, server, project)
    what = url or "the data folder on this machine"
    say(
        f"{done.path} {'now uses' if done.changed else 'already uses'} {what}.",
        " Restart the assistant." * done.changed,
    )
    if done.key_from_environment and assistant_named(client).asks_for_key:
        warn("That file is in a repository, so the key is not in it. The assistant will ask you for it once.")
    elif done.key_from_environment:
        warn("That file is in a repository, so the key is not in it. Set KEEPWELL_KEY where the assistant runs.")
    if not url and os.environ.get("KEEPWELL_DATABASE_URL"):  # it may hold a password, so it is not written down
        warn("Set KEEPWELL_DATABASE_URL where the assistant runs too, or it will use another memory than this one.")
    for place, remedy in assistants.overrides(client, project):
        warn(f"In this project, another entry outranks that one: {place}. To use the new one here, {remedy}.")
    if url and not given:
        warn("The assistant will ask you to sign in. Commands and hooks need a key: connect again with --key.")


def hook(
    event: Annotated[Literal["session-start", "prompt"], typer.Argument(help="A brief, or what bears on a prompt.")],
    scope: Annotated[str | None, typer.Option(help="The scope's id or name.")] = None,
    tokens: Annotated[int, typer.Option(help="The budget, up to 3,000.")] = 1_500,
) -> None:
    """Print memories for an assistant's hook, given its JSON on standard input. Needs a server; always exits with 0."""
    from keepwell.client import hooks

    hooks.run([event, f"--tokens={tokens}", *([f"--scope={scope}"] if scope else [])])


def mcp(
    tools: Annotated[
        Literal["core", "memoryvault", "all"] | None, typer.Option(case_sensitive=False, help="Which tools are listed.")
    ] = None,
) -> None:
    """Serve MCP on standard input and output: from the data folder, or from the server if one is named."""
    target = current_target()
    if target.url:
        relay(remote(target), f"/mcp?tools={tools or ''}")
    else:
        from keepwell.cli.stdio import serve_stdio

        serve_stdio(tools or "core")
