"""mem4dev's tools and REST routes. One handler serves both, with the same JSON."""

from keepwell.dialects.mem4dev import account, reading, writing
from keepwell.dialects.mem4dev.dialect import mem4dev
from keepwell.dialects.mem4dev.shapes import Refusal

__all__ = ["Refusal", "account", "mem4dev", "reading", "writing"]
