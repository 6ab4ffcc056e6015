"""Apps that have registered for OAuth, and what each of their credentials was approved for."""

import time
from dataclasses import asdict

from sqlalchemy import case, delete, select, update

from keepwell.domain.identity.oauth import Authorization, Client
from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.tables import authorizations, clients

_CLIENT = [clients.c[name] for name in Client.__slots__]
_ASKED = Authorization.__slots__[1:]


def insert(tx: Transaction, client: Client, lifetime: float) -> None:
    tx.insert_all(clients, [asdict(client) | {"expires_at": time.time() + lifetime}])


def by_id(db: Reader, client_id: str) -> Client | None:
    row = db.first(select(*_CLIENT).where(clients.c.id == client_id))
    return Client(*row) if row else None


def fetched_since(db: Reader, client_id: str, moment: float) -> Client | None:
    row = db.first(select(*_CLIENT).where(clients.c.id == client_id, clients.c.fetched_at > moment))
    return Client(*row) if row else None


def store_fetched(tx: Transaction, client: Client, lifetime: float) -> None:
    """Keep a copy of a client's metadata document in place of the last one. An approved client still never expires."""
    copy = asdict(client) | {"fetched_at": time.time()}
    expiry = time.time() + lifetime
    renewed = {"expires_at": case((clients.c.expires_at.is_not(None), expiry))}
    row = tx.upsert(clients).values(expires_at=expiry, **copy)
    tx.run(row.on_conflict_do_update(index_elements=["id"], set_=copy | renewed))


def add_authorization(tx: Transaction, credential_id: int, asked: Authorization) -> None:
    """Record an approval. Its client no longer expires: apps keep their id for good, and few recover from losing it."""
    tx.run(update(clients).where(clients.c.id == asked.client.id).values(expires_at=None))
    row = {name: getattr(asked, name) for name in _ASKED}
    tx.insert_all(authorizations, [row | {"credential_id": credential_id, "client_id": asked.client.id}])


def authorization_of(db: Reader, credential_id: int) -> Authorization:
    (row,) = db.all(
        select(*_CLIENT, *(authorizations.c[name] for name in _ASKED))
        .join_from(authorizations, clients)
        .where(authorizations.c.credential_id == credential_id)
    )
    return Authorization(Client(*row[: len(_CLIENT)]), *row[len(_CLIENT) :])


def drop_expired(tx: Transaction) -> None:
    tx.run(delete(clients).where(clients.c.expires_at < time.time()))
