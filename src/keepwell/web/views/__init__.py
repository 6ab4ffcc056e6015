"""The pages, by subject. Importing a module declares its pages."""

from keepwell.web.views import (
    account,
    terminal,
    single_sign_on,
    groups,
    audit,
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
    "terminal",
    "single_sign_on",
    "groups",
    "audit",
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
