"""`keepwell connect` and `hook`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from keepwell.cli.output import say, warn
from keepwell.client.assistants import connecting, launch
from keepwell.client.code.git import GitError, Repository
from keepwell.client.remote import Remote
from keepwell.client.target import find_target, key_for, normal_key, normal_url, read_saved, remember
from keepwell.formats.assistants.settings import HttpServer, Server, assistant_named, snippet

Assistant = Literal["claude", "cursor", "vscode", "codex", "gemini"]
UrlOption = Annotated[
    str | None, typer.Option(help="A server to use from now on.", show_default="the usual one, or this machine")
]


def server_and_key(url: str | None, key: str | None) -> tuple[str | None, str | None]:
    """Complete the options `--url` and `--key` from what is known. No URL means the data folder on this machine."""
    key = normal_key(key or "", "--key")
    if url:
        url = normal_url(url, "--url")
        return url, key or key_for(url, read_saved())
    target = find_target(Path.cwd())
    if target.ignored:
        warn(target.ignored)
    if key and not target.url:
        raise typer.BadParameter("needs --url, to say which server it is for.", param_hint="--key")
    return target.url, key or target.key


def connect(
    client: Annotated[Assistant, typer.Argument(case_sensitive=False, help="The assistant to set up.")],
    url: UrlOption = None,
    key: Annotated[str | None, typer.Option(help="Its API key. Without one, the assistant signs in by itself.")] = None,
    only_print: Annotated[bool, typer.Option("--print", help="Print the settings, and change nothing.")] = False,
) -> None:
    """Add Keepwell to an assistant's settings, and keep all else in them."""
    url, given = server_and_key(url, key)
    server: Server = HttpServer(f"{url}/mcp", given) if url else launch.stdio_server()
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
    done = connecting.connect(client, server, project)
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
    for place, remedy in connecting.overrides(client, project):
        warn(f"In this project, another entry outranks that one: {place}. To use the new one here, {remedy}.")
    if url and not given:
        warn("The assistant will ask you to sign in. Commands and hooks need a key: connect again with --key.")


def hook(
    event: Annotated[
        Literal["session-start", "prompt", "turn-end"],
        typer.Argument(help="Give a brief, recall, or capture the turn."),
    ],
    scope: Annotated[str | None, typer.Option(help="The scope's id or name.")] = None,
    tokens: Annotated[int, typer.Option(help="The budget, up to 3,000.")] = 1_500,
    client: Annotated[
        Literal["claude", "codex", "gemini", "cursor"] | None,
        typer.Option(case_sensitive=False, help="Answer in this assistant's JSON.", show_default="plain text"),
    ] = None,
    data_dir: Annotated[Path | None, typer.Option(help="The data folder, in place of KEEPWELL_DATA_DIR.")] = None,
) -> None:
    """Print memories for an assistant's hook, given its JSON on standard input. It always exits with 0."""
    from keepwell.client.hooks.running import run

    options = {"client": client, "scope": scope, "tokens": tokens, "data-dir": data_dir}
    run([event, *(f"--{name}={value}" for name, value in options.items() if value)])
