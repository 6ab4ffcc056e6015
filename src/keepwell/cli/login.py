"""`keepwell login` and `logout`."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from keepwell.cli.output import say, warn
from keepwell.client import projects, signing_in
from keepwell.client.api import Api
from keepwell.client.remote import Remote
from keepwell.client.target import normal_url, project_of, read_saved, remember, url_in_environment
from keepwell.domain.errors import InvalidError, KeepwellError, UnauthorizedError
from keepwell.domain.identity.accounts import TERMINAL_KEY_PREFIX


def _has_browser() -> bool:
    """Tell whether a browser would open in front of the person. A text browser would take over the terminal."""
    is_set = os.environ.get
    has_screen = sys.platform in ("darwin", "win32") or is_set("DISPLAY") or is_set("WAYLAND_DISPLAY")
    return bool(is_set("BROWSER") or (has_screen and not is_set("SSH_CONNECTION")))


def _show(link: str, code: str) -> None:
    say("To sign in, open this link in a browser on any machine:")
    say((f"  {link}", "cyan"))
    say("Check that the page shows the code ", (code, "bold"), ". Waiting for your approval…")
    if _has_browser():  # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def sign_in(url: str) -> str:
    """Sign this terminal in, keep its key in place of any earlier one, and return the key."""
    earlier = read_saved().keys.get(url)
    email, key = signing_in.sign_in(url, _show)
    remember(url, key, as_usual=False)
    if earlier and earlier.startswith(TERMINAL_KEY_PREFIX):
        with suppress(KeepwellError):
            signing_in.sign_out(url, earlier)
    say(f"Signed in to {url} as {email}.")
    return key


def working_key(url: str, key: str | None) -> str:
    """Return the known key for a server that the person has chosen if it works, or else sign in for a new one."""
    if key:
        try:
            Api(Remote(url, key)).reachable_scopes()
        except UnauthorizedError:
            if key != read_saved().keys.get(url):  # It comes from KEEPWELL_KEY, which a sign-in would not replace.
                raise
        else:
            return key
    return sign_in(url)


def _server_here() -> str:
    """Return the server of this folder, or else the only one that the person has connected to."""
    saved, folder = read_saved(), Path.cwd()
    named = (project_of(folder).server, *(each.url for each in projects.bindings_at(folder)[:1]), saved.usual)
    signed_in = [url for url, key in saved.keys.items() if key]
    known = [url for url in named if url in saved.keys] + signed_in * (len(signed_in) == 1)
    if url := url_in_environment() or next(iter(known), None):
        return url
    raise InvalidError("is needed here, like https://memory.example.com", "URL")


Url = Annotated[str | None, typer.Argument(help="The server's address.", show_default="this folder's server")]


def login(url: Url = None) -> None:
    """Sign this terminal in to a server, through a browser on this machine or another."""
    url = normal_url(url, "URL") if url else _server_here()
    sign_in(url)
    if not any(each.url == url for each in projects.bindings_at(Path.cwd())[:1]):
        say((f"To use that server in a repository, run there: keepwell setup --url {url}", "dim"))


def logout(url: Url = None) -> None:
    """Revoke the key that `login` made, and forget it. Repositories stay bound to the server."""
    url = normal_url(url, "URL") if url else _server_here()
    if not (key := read_saved().keys.get(url)):
        return say(f"This terminal is not signed in to {url}.")
    remember(url, None, as_usual=False)
    if not key.startswith(TERMINAL_KEY_PREFIX):
        return say(
            f"The key for {url} is forgotten. It was made by hand, so it works until you revoke it at {url}/api-keys"
        )
    try:
        signing_in.sign_out(url, key)
    except KeepwellError as error:
        warn(f"The key is forgotten, but was not revoked: {error} Revoke it at {url}/api-keys")
        raise typer.Exit(1) from None
    return say(f"Signed out of {url}.")
