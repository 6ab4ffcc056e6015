"""The sentences that several dialects say to an assistant."""

import json
from collections.abc import Mapping, Sequence


def replacement_question(old_ids: Sequence[int], tool: str, arguments: Mapping[str, object]) -> str:
    """Ask whether a saved entry replaces earlier ones, and name the call that records it if so."""
    return (
        f"Does this replace {' and '.join(f'entry {id}' for id in old_ids)}? Nothing was made obsolete. "
        f"If it does, call {tool} with {json.dumps(arguments)}. "
        "If an entry is still true beside it, give its id to keepwell_settle in `keeps`. "
        "If you cannot tell, ask the user."
    )
