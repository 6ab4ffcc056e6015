"""`keepwell scopes`."""

from collections import Counter
from contextlib import suppress
from typing import Annotated

import typer

from keepwell.cli.output import say, say_json
from keepwell.cli.session import JsonOption, ScopeOption, connected, current_target
from keepwell.client.api import Api
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError

_SECRETS = {"warn": "stores secrets", "refuse": "refuses secrets"}


def scopes(
    secrets: Annotated[
        str | None,
        typer.Option(metavar="warn|redact|refuse", help="Choose what the scope does with a secret in a save."),
    ] = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the scopes that you can reach. A star marks the one that commands use here."""
    target, current = current_target(), None
    with connected(target) as connection:
        api = Api(connection, scope or target.scope)
        if secrets is not None:
            api.set_secrets_policy(secrets)
        reached = api.reachable_scopes()["scopes"]
        with suppress(ForbiddenError, InvalidError, NotFoundError):  # The list helps most when the scope is wrong.
            current = api.find_scope()["scope_id"]
    if as_json:
        return say_json({"scopes": [{**each, "current": each["id"] == current} for each in reached]})
    names = Counter(each["name"].casefold() for each in reached)
    for each in reached:
        has_namesake = names[each["name"].casefold()] > 1
        owner = "yours" * has_namesake if each["role"] == "owner" else f"shared by {each['owner']}"
        notes = ["personal" * each["personal"], owner]
        about = ", ".join(filter(None, [*notes, "read-only" * (not each["can_write"]), _SECRETS.get(each["secrets"])]))
        mark, name = ("* ", "bold") if each["id"] == current else ("  ", "")
        say(mark, (f"{each['id']:>4} ", "cyan"), (each["name"], name), (f"  {about}" * bool(about), "dim"))
    return None
