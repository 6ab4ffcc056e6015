"""`keepwell scopes`."""

from contextlib import suppress

from keepwell.cli.output import say, say_json
from keepwell.cli.session import JsonOption, connected, current_target
from keepwell.domain.errors import InvalidError, NotFoundError


def scopes(as_json: JsonOption = False) -> None:
    """List the scopes that you can reach. A star marks the one that commands use here."""
    target, current = current_target(), None
    with connected(target) as connection:
        reached = connection.call("GET", "/api/keepwell/scopes")["scopes"]
        with suppress(InvalidError, NotFoundError):  # the list helps most when the chosen scope is wrong
            current = connection.call("GET", "/api/keepwell/scope", scope=target.scope)["scope_id"]
    if as_json:
        return say_json({"scopes": [scope | {"current": scope["id"] == current} for scope in reached]})
    for scope in reached:
        notes = ["personal" * scope["personal"], f"shared by {scope['owner']}" * (scope["role"] != "owner")]
        about = ", ".join(filter(None, [*notes, "read-only" * (not scope["can_write"])]))
        mark, name = ("* ", "bold") if scope["id"] == current else ("  ", "")
        say(mark, (f"{scope['id']:>4} ", "cyan"), (scope["name"], name), (f"  {about}" * bool(about), "dim"))
    return None
