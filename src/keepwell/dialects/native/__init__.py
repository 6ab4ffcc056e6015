"""Keepwell's own API. The `keepwell` command, the hooks and `keepwell.Memory` are its clients.

The routes of `bulk` are left for those who import it, so that a server can answer its first search without them.
"""

from keepwell.dialects.native import (
    code,
    history,
    reading,
    recall,
    review,
    scopes,
    secrets,
    tidying,
    tools,
    users,
    writing,
)
from keepwell.dialects.native.dialect import Refusal, native

__all__ = [
    "Refusal",
    "code",
    "history",
    "native",
    "reading",
    "recall",
    "review",
    "scopes",
    "secrets",
    "tidying",
    "tools",
    "users",
    "writing",
]
