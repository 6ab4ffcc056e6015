"""What all of mem0's routes share."""

from typing import Any

from typing_extensions import TypedDict

from keepwell.access import Caller, ReadScope
from keepwell.transport.actions.declarations import Dialect


class Refusal(TypedDict):
    detail: str


def _locate(caller: Caller, /, **_: Any) -> ReadScope:
    return caller.default_scope()


mem0 = Dialect(
    name="mem0",
    toolset="mem0",
    locate=_locate,
    has_author_rule=False,
    refusal=lambda error: Refusal(detail=str(error)),
)
