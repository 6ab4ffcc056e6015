"""The pages, by subject. Importing a module declares its pages."""

from keepwell.web.views import (
    account,
    appearance,
    audit,
    connections,
    consent,
    drafts,
    groups,
    manual,
    operator,
    portal,
    scope,
    signin,
    single_sign_on,
    terminal,
)

__all__ = [
    "account",
    "appearance",
    "audit",
    "connections",
    "consent",
    "drafts",
    "groups",
    "manual",
    "operator",
    "portal",
    "scope",
    "signin",
    "single_sign_on",
    "terminal",
]
