"""Reading a caller's `where`, which filters on metadata and is easily taken to filter on an entry's own fields."""

from collections.abc import Mapping
from typing import Any

from keepwell.access import ReadScope
from keepwell.domain.errors import InvalidError
from keepwell.domain.metadata import Where, any_value_of, parse_where
from keepwell.domain.selection import Selection
from keepwell.storage.entries import listing

_OWN_FIELDS = {
    *("id", "text", "title", "tags", "date", "event_date", "created_at", "updated_at"),
    *("author", "version", "obsolete", "replaced_by", "metadata"),
}


def conditions(scope: ReadScope, where: Mapping[str, Any] | None) -> Where:
    """Return the conditions. The name of an entry's own field is refused, unless the scope's metadata uses it too."""
    parsed = parse_where(where or {})
    for path in where or ():
        is_own = path.lower() in _OWN_FIELDS or path.startswith("metadata.")
        if is_own and not _has_entry(scope, any_value_of(path)) and _has_entry(scope, ()):
            raise InvalidError(
                "filters on metadata, and no entry's metadata has this key. It cannot filter on an entry's own fields",
                f"where.{path}",
            )
    return parsed


def _has_entry(scope: ReadScope, where: Where) -> bool:
    return bool(listing.page(scope.db, Selection(where=where, include_obsolete=True), 1))
