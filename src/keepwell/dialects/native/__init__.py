"""Keepwell's own API. The `keepwell` command, the hooks and `keepwell.Memory` are its clients."""

from keepwell.dialects.native import (
    code,
    history,
    moving,
    reading,
    recall,
    review,
    scopes,
    secrets,
    tidying,
    tools,
    transfer,
    users,
    writing,
)
from keepwell.dialects.native.dialect import Refusal, native

__all__ = [
    "Refusal",
    "code",
    "history",
    "moving",
    "native",
    "reading",
    "recall",
    "review",
    "scopes",
    "secrets",
    "tidying",
    "tools",
    "transfer",
    "users",
    "writing",
]
