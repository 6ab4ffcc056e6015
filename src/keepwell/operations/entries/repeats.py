"""Telling whether a user who repeats themselves adds anything.

After "I live in Paris" and "I moved to Berlin", a second "I live in Paris" is news. A needless copy costs little and a
dropped change gives wrong answers, so every doubt counts for storing the text again.
"""

from collections.abc import Iterable

import numpy as np

from keepwell.domain.chat import ROLE
from keepwell.domain.entries import Content, Entry
from keepwell.domain.text import digest
from keepwell.runtime import Runtime
from keepwell.search.semantic.vectors import cosines_between
from keepwell.storage.db.scoped import ScopeReader
from keepwell.storage.entries import feed, user_rows

MAX_COMPARED = 2_000  # later entries


def is_last_word(runtime: Runtime, db: ScopeReader, entry: Entry, ignored: Iterable[Content]) -> bool:
    """Tell whether no later entry by the same speaker is on this entry's subject."""
    encoder, role = runtime.model.encoder, entry.content.metadata.get(ROLE, "user")
    later = user_rows.later_than(db, entry, encoder.name if encoder else "", MAX_COMPARED)
    skipped = {digest(content.text.strip()) for content in ignored}
    rivals = [row for row in later if row.digest not in skipped and (row.metadata or {}).get(ROLE, "user") == role]
    if not rivals or len(later) == MAX_COMPARED:
        return len(later) < MAX_COMPARED
    own = b"".join(feed.vectors_of(db, entry.id, encoder.name)) if encoder else b""
    if not (encoder and own and all(row.vectors for row in rivals)):
        return False
    theirs = b"".join(row.vectors for row in rivals)
    ours, others = (np.frombuffer(each, np.int8).reshape(-1, encoder.dimension) for each in (own, theirs))
    return bool(encoder.calibration.of_passages(cosines_between(ours, others)).max() < encoder.calibration.clear)
