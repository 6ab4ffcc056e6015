"""The pages, by subject. Importing a module declares its pages."""

from keepwell.web.views import (
    account,
    ask,
    connections,
    consent,
    editor,
    entries,
    graph,
    manual,
    members,
    operator,
    scopes,
    signin,
    timeline,
)

__all__ = [
    "account",
    "ask",
    "connections",
    "consent",
    "editor",
    "entries",
    "graph",
    "manual",
    "members",
    "operator",
    "scopes",
    "signin",
    "timeline",
]
