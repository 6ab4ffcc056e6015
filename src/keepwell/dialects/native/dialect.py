"""What all of Keepwell's own routes share."""

from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from keepwell.access import Caller, ReadScope
from keepwell.domain.errors import InvalidError, KeepwellError
from keepwell.operations.identity import scopes
from keepwell.transport.actions.arguments import NumberAsText, text_of
from keepwell.transport.actions.declarations import Dialect

API = "/api/keepwell"

ScopeName = Annotated[str, NumberAsText, text_of(200), Field(description="Its id or name; else the usual one.")]


class Problem(TypedDict):
    code: str
    message: str
    field: str | None  # the argument at fault


class Refusal(TypedDict):
    error: Problem


def problem(error: KeepwellError) -> Problem:
    return {
        "code": error.code,
        "message": str(error),
        "field": error.field if isinstance(error, InvalidError) else None,
    }


def _locate(caller: Caller, /, **scope_arguments: Any) -> ReadScope:
    return scopes.named_scope(caller, scope_arguments["scope"])


native = Dialect(
    name="keepwell",
    toolset="core",
    locate=_locate,
    has_author_rule=False,
    scope_arguments={"scope": (ScopeName, "")},
    refusal=lambda error: Refusal(error=problem(error)),
)
