"""Keepwell's own routes, for what none of the three products has. The `keepwell` command is their client."""

from keepwell.dialects.native import code, recall, transfer
from keepwell.dialects.native.dialect import Refusal, native

__all__ = ["Refusal", "code", "native", "recall", "transfer"]
