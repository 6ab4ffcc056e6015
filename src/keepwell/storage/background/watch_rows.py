"""Queries about watches. Each watch's pending webhooks are jobs in its own lane, and are deleted with it.

A watch is active only while the access that made it lasts. That is worked out whenever a watch is read, so the code
that ends an access does not have to update any watches.
"""

import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import Double, bindparam, case, delete, func, or_, select, update

from keepwell.domain import watches as rules
from keepwell.domain.watches import Watch
from keepwell.storage.background import job_rows
from keepwell.storage.db.database import Reader, Rows, Transaction
from keepwell.storage.db.scoped import ScopeReader, ScopeWriter
from keepwell.storage.db.sql import among, in_scope
from keepwell.storage.identity import credential_rows
from keepwell.storage.tables import credentials, entries, members, users, versions
from keepwell.storage.tables.curation import watches

_SWEPT_AWAY = watches.c.credential_id.is_not(None) & credentials.c.id.is_(None)
_LAPSE = case(
    (users.c.is_disabled, rules.MAKER_DISABLED),
    (credentials.c.revoked_at.is_not(None), rules.CREDENTIAL_REVOKED),
    (or_(credentials.c.expires_at < bindparam("now", type_=Double), _SWEPT_AWAY), rules.CREDENTIAL_EXPIRED),
    (members.c.role == "reader", rules.MAKER_READ_ONLY),
)
_WITH_ACCESS = watches.join(members).join(users).outerjoin(credentials, credentials.c.id == watches.c.credential_id)
_WATCHES = select(_LAPSE, *watches.c[Watch._fields]).select_from(_WITH_ACCESS).where(in_scope(watches))
_NEWEST = _WATCHES.order_by(watches.c.created_at.desc(), watches.c.id.desc())
_WORDS = ("text", "given_title", "key", "tags")


def lane(uid: str) -> str:
    return f"watch:{uid}"


def _watch(lapse: str | None, *columns: Any) -> Watch:
    return Watch(*columns)._replace(active=False, last_error=lapse) if lapse else Watch(*columns)


def newest(db: ScopeReader) -> list[Watch]:
    return [_watch(*row) for row in db.all(_NEWEST, now=time.time())]


def by_uid(db: ScopeReader, uid: str) -> Watch | None:
    row = db.first(_WATCHES.where(watches.c.uid == uid), now=time.time())
    return _watch(*row) if row else None


def _maker(tx: ScopeWriter) -> dict[str, int | None]:
    """Return who makes a watch, and with which key or app. One that is made from a sign-in belongs to the account."""
    credential, credential_id = tx.credential, None
    if credential and credential.kind == "legacy":
        credential_id = next(iter(credential_rows.of_auth_secret(tx.transaction)), None)
    elif credential and credential.kind != "signin":
        credential_id = credential.id
    return {"user_id": tx.actor_id, "credential_id": credential_id}


def insert(tx: ScopeWriter, watch: Watch) -> None:
    tx.insert(watches, **_maker(tx), **watch._asdict())


def take_over(tx: ScopeWriter, uid: str) -> None:
    """Make the watch depend on the caller's access from now on."""
    set_columns(tx.transaction, tx.scope_id, uid, last_error=None, **_maker(tx))


def count_active_of(db: Reader, user_id: int) -> int:
    running = (watches.c.user_id == user_id) & watches.c.active & _LAPSE.is_(None)
    return int(db.value(select(func.count()).select_from(_WITH_ACCESS).where(running), now=time.time()))


def pause_all_of(tx: Transaction, user_id: int, code: str) -> None:
    tx.run(update(watches).where(watches.c.user_id == user_id, watches.c.active).values(active=False, last_error=code))


def entry_texts(db: ScopeReader, uids: Collection[str], *, previous_too: bool) -> list[str]:
    """Return each entry's id, text, title, key and tags, even from the trash, and optionally its previous version's."""
    named = in_scope(entries) & among(entries.c.uid, "uids", uids)
    rows = list(db.all(select(entries.c.uid, *entries.c[_WORDS]).where(named)))
    if previous_too:
        previous = (versions.c.entry_id == entries.c.id) & (versions.c.number == entries.c.version - 1)
        rows += db.all(select(entries.c.uid, *versions.c[_WORDS]).where(named, in_scope(versions), previous))
    return [text for *texts, tags in rows for text in (*texts, *tags) if text]


def set_columns(tx: Transaction, scope_id: int, uid: str, **columns: Any) -> None:
    """Update a watch. This takes no `ScopeWriter`, because the outcome of a webhook is not a change to the scope."""
    tx.run(update(watches).where(watches.c.scope_id == scope_id, watches.c.uid == uid).values(**columns))


def set_outcome(tx: Transaction, scope_id: int, uid: str, error: str | None) -> None:
    """Record how the latest try ended, unless `last_error` holds the reason why the watch was paused."""
    kept = watches.c.last_error.in_([rules.PASSWORD_CHANGED, rules.IMPORTED])
    set_columns(tx, scope_id, uid, last_error=case((kept, watches.c.last_error), else_=error))


def remove(tx: ScopeWriter, uids: Collection[str]) -> None:
    tx.run(delete(watches).where(in_scope(watches), among(watches.c.uid, "uids", uids)))
    job_rows.remove_lanes(tx.transaction, list(map(lane, uids)))


def remove_all(tx: ScopeWriter) -> None:
    remove(tx, [watch.uid for watch in newest(tx)])


def sealed_secrets(tx: Transaction) -> Rows:
    """Return the scope's id, the watch's id and the sealed secret of every watch that has one."""
    return tx.all(select(*watches.c["scope_id", "uid", "sealed_secret"]).where(watches.c.sealed_secret.is_not(None)))
