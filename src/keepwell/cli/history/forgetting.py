"""`keepwell forget` and `keepwell history --erase`."""

from typing import Annotated

import typer

from keepwell.cli.history.places import earlier_places, repository_here, share_tombstones
from keepwell.cli.output import counted, say, say_json
from keepwell.cli.session import JsonOption, ScopeOption, connected, current_target, session
from keepwell.client import choices
from keepwell.client.api import Api
from keepwell.domain.errors import NotFoundError, UnavailableError


def forget(
    conversation: Annotated[str, typer.Argument(help="Its id, as `keepwell history` shows it, or the start of that.")],
    scope: ScopeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove one of your conversations from the history for good. It is never captured again."""
    target, repository = current_target(), repository_here()
    missing = []
    for place in [target._replace(scope=scope), *earlier_places(repository)]:
        try:
            with connected(place) as connection:
                answer = Api(connection, place.scope).forget_conversation(conversation)
            break
        except NotFoundError as error:
            missing.append(error)
    else:
        raise missing[0]
    _remove_everywhere(answer["tombstones"])
    if as_json:
        say_json({name: value for name, value in answer.items() if name != "tombstones"})
    elif answer["forgotten"]:
        say(f"Forgot {counted(answer['forgotten'], 'exchange')} of conversation {answer['conversation']}.")
        for fork in answer["forks"]:
            say(f"A fork began with the same turns, and keeps the rest. To forget it too: keepwell forget {fork}")
        say(("The assistant's own transcript is untouched, and so are entries that were made from it.", "dim"))
    else:
        say("That conversation was forgotten already.")


def erase_record(name: str, scope: str | None, as_json: bool) -> None:
    with session(scope) as server:
        answer = server.api.erase_record(name.strip().removeprefix("#"))
    _remove_everywhere(answer["tombstones"])
    if as_json:
        return say_json({"record_id": answer["record_id"]})
    say(f"Erased record {answer['record_id']} from {server.scope_name}. It is never captured again.")
    return say(("Git's own history and the assistant's own transcript are untouched.", "dim"))


def _remove_everywhere(tombstones: list[str]) -> None:
    """Remember a removal on this machine, and repeat it wherever this repository has been captured to."""
    choices.bury(repository := repository_here(), tombstones)
    if failures := share_tombstones(repository):
        raise UnavailableError(" ".join(["It is not yet gone everywhere.", *failures, "Run `keepwell capture` later."]))
