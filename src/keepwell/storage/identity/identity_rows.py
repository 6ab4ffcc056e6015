"""Which account a person at a single sign-on provider has."""

from sqlalchemy import delete, select

from keepwell.storage.db.database import Reader, Transaction
from keepwell.storage.tables import departures, identities, users

LINK = "single sign-on"  # A departure from this means that the account was unlinked.


def user_id(db: Reader, issuer: str, subject: str) -> int | None:
    found: int | None = db.value(select(identities.c.user_id).filter_by(issuer=issuer, subject=subject))
    return found


def issuers_of(db: Reader, user_id: int) -> list[str]:
    return db.column(select(identities.c.issuer).where(identities.c.user_id == user_id))


def add(tx: Transaction, user_id: int, issuer: str, subject: str) -> None:
    tx.insert_all(identities, [{"user_id": user_id, "issuer": issuer, "subject": subject}])


def remove(tx: Transaction, user_id: int) -> bool:
    """Unlink an account from every provider, and tell whether it was linked."""
    if was_linked := tx.run(delete(identities).where(identities.c.user_id == user_id)):
        tx.insert(departures, user_uuid=tx.value(select(users.c.uuid).where(users.c.id == user_id)), scope_uuid=LINK)
    return bool(was_linked)
