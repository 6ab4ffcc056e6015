"""Watches: which events they fire on, and where their webhooks may go."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from ipaddress import IPv4Address, IPv6Address, IPv6Network
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from keepwell.domain.curation.state import Logged
from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked, fold

MAX_WATCHES = 500
MAX_EVENT_TYPES = 100
MAX_URL_LENGTH = 2_000

# A watch that Keepwell has paused has one of these as its `last_error`.
CREDENTIAL_REVOKED = "paused_credential_revoked"
CREDENTIAL_EXPIRED = "paused_credential_expired"
MAKER_READ_ONLY = "paused_maker_read_only"
MAKER_DISABLED = "paused_maker_disabled"
PASSWORD_CHANGED = "paused_password_changed"
IMPORTED = "paused_imported"
PAUSE_CODES = (CREDENTIAL_REVOKED, CREDENTIAL_EXPIRED, MAKER_READ_ONLY, MAKER_DISABLED, PASSWORD_CHANGED, IMPORTED)

_EVENT_TYPE = re.compile(r"\*|[\w.:-]{2,64}", re.ASCII)
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")


class Watch(NamedTuple):
    uid: str
    name: str
    event_types: Sequence[str]
    query: str | None
    webhook_url: str | None
    active: bool
    created_at: float
    updated_at: float
    last_triggered_at: float | None = None
    last_error: str | None = None
    sealed_secret: str | None = None
    entries_only: bool = False  # whether `query` is looked for only in entries, and not in the event's own words

    @property
    def paused_because(self) -> str | None:
        """Return the code that says why Keepwell paused this watch, or None if it is active or a person paused it."""
        return self.last_error if not self.active and self.last_error in PAUSE_CODES else None

    def fires_on(self, event: Logged, entry_texts: Callable[[], Iterable[str]] = tuple) -> bool:
        """Return whether the event matches. `entry_texts` supplies the words of the entries that it is about."""
        if not self.active or not any(type.lower() in ("*", event.type) for type in self.event_types):
            return False
        if not self.query:
            return True
        # MemoryVault looks for the query in these, and its clients count on that.
        own = (event.type, event.entity_type, event.entity_id, event.summary, compact_json(event.payload) or "")
        if not self.entries_only and self.query.casefold() in " ".join(own).casefold():
            return True
        return any(comparable(self.query) in text for text in entry_texts())


def comparable(text: str) -> str:
    """Return the text as a watch compares it: without case, accents or line breaks."""
    return " ".join(fold(text).split())


def named_ids(event: Logged) -> set[str]:
    """Return the strings in an event that may be the ids of entries. An event about two entries joins their ids."""
    ids = {event.entity_id, *event.entity_id.split("|"), *event.entity_id.split("::")}
    for name, value in event.payload.items() if isinstance(event.payload, dict) else ():
        if name.endswith(("_id", "ids")):
            ids.update(each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))
    return ids


def compact_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def event_types(named: Iterable[str]) -> list[str]:
    """Return the names that can be those of events. With none, the watch is for every event."""
    usable = list(dict.fromkeys(name for name in map(str.strip, named) if _EVENT_TYPE.fullmatch(name)))
    if len(usable) > MAX_EVENT_TYPES:
        raise InvalidError("can name at most {limit} types", "event_types", limit=MAX_EVENT_TYPES)
    return usable or ["*"]


def webhook_url(url: str | None) -> str | None:
    if not (url := checked(url or "", "webhook_url", MAX_URL_LENGTH).strip()):
        return None
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        usable = False
    if not usable:
        raise InvalidError("must be a URL that starts with http:// or https://", "webhook_url")
    return url


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    # An IPv6 address may be a way to reach an IPv4 one, which then decides.
    inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
    return is_public(inner) if inner else address in _GLOBAL_UNICAST and address.is_global
