"""Keepwell: a self-hosted memory for AI assistants and their teams.

The names in `__all__` are the public Python API. Each is loaded on first use, so that importing this package is quick.
"""

from importlib import import_module

from keepwell.version import VERSION

__version__ = VERSION

TYPE_CHECKING = False  # type checkers know this name, and `typing` itself would slow down every hook
if TYPE_CHECKING:
    from keepwell.domain.errors import (
        ForbiddenError,
        InvalidError,
        KeepwellError,
        NotFoundError,
        PlanLimitError,
        RateLimitError,
        StaleError,
        TooLargeError,
        UnauthorizedError,
        UnavailableError,
    )
    from keepwell.library.async_memory import AsyncMemory
    from keepwell.library.memory import Memory, NewEntry
    from keepwell.library.results import Entry, Hit, Hits, Later, Link
else:

    def __getattr__(name: str) -> object:
        for path in (
            ("domain.errors", "library.results", "library.memory", "library.async_memory") if name in __all__ else ()
        ):
            if hasattr(module := import_module(f"keepwell.{path}"), name):
                return getattr(module, name)
        raise AttributeError(f"module 'keepwell' has no attribute {name!r}")


__all__ = [
    "AsyncMemory",
    "Entry",
    "ForbiddenError",
    "Hit",
    "Hits",
    "InvalidError",
    "KeepwellError",
    "Later",
    "Link",
    "Memory",
    "NewEntry",
    "NotFoundError",
    "PlanLimitError",
    "RateLimitError",
    "StaleError",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
]
