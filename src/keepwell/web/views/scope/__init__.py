"""The pages of one scope."""

from keepwell.web.views.scope import (
    ask,
    editor,
    entries,
    graph,
    history,
    members,
    review,
    scopes,
    snapshots,
    timeline,
    transfer,
    users,
    watches,
)

__all__ = [
    "ask",
    "editor",
    "entries",
    "graph",
    "history",
    "members",
    "review",
    "scopes",
    "snapshots",
    "timeline",
    "transfer",
    "users",
    "watches",
]
