"""Which indexes a search reads. Only here is that decided, so only here could a search reach someone else's words."""

from typing import Literal

from keepwell.access import ReadScope
from keepwell.domain.selection import Selection
from keepwell.search.semantic.encoder import Encoder
from keepwell.storage.entries.feed import ScopeFeed

Tiers = Literal["all", "entries", "history"]


def searched(scope: ReadScope, tiers: Tiers, selection: Selection) -> list[ReadScope]:
    """Return the scope itself, then the history stores that the caller may see, as far as `tiers` asks for them."""
    is_about_entries = selection.tags or selection.kind or selection.among is not None or selection.needs_database
    if tiers == "entries" or (tiers == "all" and (is_about_entries or scope.user)):
        return [scope]
    return [scope, *scope.history_stores()] if tiers == "all" else scope.history_stores()


def feed_of(scope: ReadScope, encoder: Encoder | None, store: ReadScope | None = None) -> ScopeFeed:
    """Return the feed of a scope, or of one of the stores that `searched` gave for it."""
    store = store or scope
    # The shared store has copies of the exchanges that the caller has shared. They are shown the originals.
    hidden_author = scope.caller.user.id if store.id != scope.id and not store.info.personal else None
    info = store.info
    return ScopeFeed(store.db, encoder.name if encoder else "", info.epoch, info.counter, info.language, hidden_author)
