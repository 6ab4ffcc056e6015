"""Keepwell's own API. The `keepwell` command, the hooks and `keepwell.Memory` are its clients."""

from keepwell.dialects.native import code, reading, recall, scopes, secrets, tidying, tools, transfer, writing
from keepwell.dialects.native.dialect import Refusal, native

__all__ = [
    "Refusal",
    "code",
    "native",
    "reading",
    "recall",
    "scopes",
    "secrets",
    "tidying",
    "tools",
    "transfer",
    "writing",
]
