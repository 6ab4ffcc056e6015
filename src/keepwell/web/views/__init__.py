"""The pages, by subject. Importing a module declares its pages."""

from keepwell.web.views import (
    account,
    appearance,
    connections,
    consent,
    drafts,
    manual,
    operator,
    portal,
    scope,
    signin,
)

__all__ = [
    "account",
    "appearance",
    "connections",
    "consent",
    "drafts",
    "manual",
    "operator",
    "portal",
    "scope",
    "signin",
]
