"""The sentences that several dialects say to an assistant."""

import json
from collections.abc import Sequence


def replacement_question(scope_id: int, new_id: int, old_ids: Sequence[int]) -> str:
    """Ask whether a saved entry replaces earlier ones, and say how to record it if so."""
    relations = [{"type": "replaces", "target": id} for id in old_ids]
    arguments = json.dumps({"scope_id": scope_id, "entry_id": new_id, "add_relations": relations})
    return (
        f"Does this replace {' and '.join(f'entry {id}' for id in old_ids)}? Nothing was made obsolete. "
        f"If it does, call link_entries with {arguments}. If you cannot tell, ask the user."
    )
