"""What all of MemoryVault's calls share."""

from typing_extensions import TypedDict

from keepwell.domain.errors import KeepwellError
from keepwell.operations.identity import scopes
from keepwell.transport.actions.declarations import Dialect
from keepwell.version import VERSION

SERVER = {"name": "keepwell", "version": VERSION}


class Refusal(TypedDict):
    error: str


def _refusal(error: KeepwellError) -> Refusal:
    return {"error": str(error)}


memoryvault = Dialect(
    name="memoryvault",
    toolset="memoryvault",
    locate=lambda caller, /, **_: scopes.named_scope(caller, "") if caller.project_scope else caller.default_scope(),
    refusal=str,
    names_ignored=False,  # its results keep MemoryVault's shapes and sentences
    route_refusal=_refusal,
)
