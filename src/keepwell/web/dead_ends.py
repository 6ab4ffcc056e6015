"""Where an error page can lead. Back often opens the address of something that was just deleted or replaced."""

from collections.abc import Mapping
from typing import Any

from keepwell.access import Caller
from keepwell.domain.errors import KeepwellError
from keepwell.operations.retrieval import overview, searching
from keepwell.web.forms import whole_number


def surroundings(caller: Caller, named: Mapping[str, str]) -> dict[str, Any]:
    """Return the scope and the entry that an address names, and the entry's latest successor, where they exist."""
    try:
        scope = caller.scope(whole_number(named.get("scope_id", "")))
    except KeepwellError:
        return {}
    entry_id = whole_number(named.get("entry_id", ""))
    entry = searching.get_entries(scope, [entry_id], trashed_too=True).get(entry_id)
    successors = overview.successors(scope.db, entry) if entry else []
    return {"scope": scope, "entry": entry, "successor": successors[-1] if successors else None}
