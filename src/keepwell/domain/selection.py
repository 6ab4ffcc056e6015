"""The one filter type: which entries a list, a search or a batch operation is about."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

from keepwell.domain.metadata import Where


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """Conditions that must all hold. Entries that are archived or in the trash are never selected."""

    tags: Sequence[str] = ()  # the keys of tags that must all be present
    where: Where = ()  # conditions on metadata
    date_from: date | None = None
    date_to: date | None = None
    as_of: date | None = None  # select what was known and current on that day
    kind: str | None = None
    author_id: int | None = None
    among: Collection[int] | None = None  # the ids of the only entries to consider
    include_obsolete: bool = False

    # The search index does not hold what the conditions below test, so a search asks the database for them.
    without_tags: Sequence[str] = ()
    created_from: float | None = None
    created_before: float | None = None
    min_importance: float | None = None  # the stored score, not the dynamic one
    max_importance: float | None = None

    @property
    def needs_database(self) -> bool:
        bounds = (self.created_from, self.created_before, self.min_importance, self.max_importance)
        return bool(self.without_tags) or bounds != (None, None, None, None)


with_obsolete = partial(Selection, include_obsolete=True)
"""This makes a selection that includes obsolete entries, as MemoryVault's tools do."""
