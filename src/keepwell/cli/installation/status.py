"""`keepwell status`, `stop` and `open`."""

import webbrowser
from contextlib import suppress
from typing import Annotated, Any

import typer

from keepwell.cli.output import counted, say, say_json, warn
from keepwell.cli.session import JsonOption, ScopeOption, current_target, remote, session
from keepwell.client.api import Api
from keepwell.client.local import background
from keepwell.client.local.background import Background
from keepwell.client.local.folder import Folder
from keepwell.client.target import Target
from keepwell.domain.errors import KeepwellError, UnavailableError


def _of_server(target: Target) -> tuple[dict[str, Any], str]:
    facts = {"mode": "server", "url": target.url}
    try:
        version = Api(remote(target), target.scope).find_scope()["version"]
    except KeepwellError as error:
        return facts | {"running": False}, str(error)
    return facts | {"running": True, "version": version}, f"Commands use {target.url}, which is version {version}."


def _of_folder(folder: Folder) -> tuple[dict[str, Any], str]:
    facts = {"mode": "background", "running": False, "data_dir": str(folder.path), "log": str(folder.log)}
    if server := folder.server():
        facts |= {"running": True, "url": server.url, "pid": server.pid, "version": server.version}
        who = "The background server" if server.background else "`keepwell serve`"
        finding = f"{who} is running at {server.url}, as process {server.pid} of version {server.version}."
        return facts | {"mode": "background" if server.background else "serve"}, finding
    if not background.is_wanted():
        return facts | {"mode": "off"}, "The background server is off, so each command opens the data folder itself."
    if folder.is_served():
        return facts, "The background server is starting."
    return facts, "The background server is not running. The next command or hook will start it."


def status(scope: ScopeOption = None, as_json: JsonOption = False) -> None:
    """Say which server commands use, and whether it is running. This starts nothing."""
    target = current_target()
    target = target._replace(scope=scope or target.scope)
    facts, finding = _of_server(target) if target.url else _of_folder(Folder())
    if facts["running"]:
        with suppress(KeepwellError):  # `keepwell doctor` tells what is wrong with a scope
            connection = remote(target) if target.url else Background(waits=False)
            facts["scope"] = (api := Api(connection, target.scope)).find_scope()["scope_name"]
            finding += f" Here, commands work in the scope {facts['scope']}."
            facts["awaiting_embedding"] = waiting = api.count_backlog()
            if waiting["entries"] or waiting["history"]:
                both = f"{counted(waiting['entries'], 'entry', 'entries')} and {counted(waiting['history'], 'record')}"
                finding += f" {both} of history still await embedding, and are found only by their words until then."
    if as_json:
        say_json(facts)
    else:
        say(finding)
        if not target.url:
            say((f"The data folder is {facts['data_dir']}.", "dim"))
    raise typer.Exit(bool(target.url) and not facts["running"])


def stop(scope: Annotated[str | None, typer.Option(hidden=True)] = None, as_json: JsonOption = False) -> None:
    """Stop the background server. The next command or hook starts it again."""
    connection = Background()
    stopped = connection.stop()
    served = None if stopped else connection.folder.server()
    if as_json:
        say_json({"stopped": stopped is not None, "pid": (server := stopped or served) and server.pid})
    elif served:
        say(f"`keepwell serve` has the data folder, as process {served.pid}. Stop it where you started it.")
    else:
        say(f"Stopped the background server, process {stopped.pid}." if stopped else "No background server is running.")
    raise typer.Exit(served is not None)


def _signed_in_link() -> str:
    from keepwell.cli import local
    from keepwell.operations.identity import accounts, sessions

    connection = Background()
    if not (background.is_wanted() or connection.folder.server()):
        raise UnavailableError("The web app needs a server. Run `keepwell serve`, or unset KEEPWELL_BACKGROUND.")
    url = connection.server(same_settings=True).url
    with local.opened() as runtime:
        return url + sessions.sign_in_link(runtime, accounts.owner(runtime))


def open_(
    only_print: Annotated[bool, typer.Option("--print", help="Print the link, and start no browser.")] = False,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Open the web app in your browser. On this machine's own server, you are signed in as its owner."""
    target = current_target()
    link = target.url or f"{_signed_in_link()}?next="
    with session(scope) as server:
        link += f"/scopes/{server.scope_id}"
    if as_json:
        say_json({"url": link})
    elif only_print or not webbrowser.open(link):
        print(link)
        if not target.url:
            warn("This link signs you in once, within two minutes.")
    else:
        say(f"{server.scope_name} is open in your browser.")
