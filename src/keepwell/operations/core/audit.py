"""Writing the audit log. A row is written in the transaction of what it records, so neither exists without the other.

A row names people, scopes and credentials. It never holds a secret, or anything that people saved.
"""

import logging
import time
from contextvars import ContextVar

from keepwell.access import Caller, ReadScope
from keepwell.domain.errors import UnavailableError
from keepwell.domain.identity.accounts import User
from keepwell.domain.identity.audit import Action
from keepwell.domain.secrets import redacted
from keepwell.runtime import Runtime
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import audit_rows, scope_rows

log = logging.getLogger(__name__)

NETWORK_ADDRESS: ContextVar[str | None] = ContextVar("network_address", default=None)
ADMIN_COMMAND: ContextVar[str | None] = ContextVar("admin_command", default=None)
"""While this is set, whoever runs `keepwell admin` is the actor, and not the account that the command acts as."""

Actor = ReadScope | Caller | User | None
_KINDS = {"key": "key", "oauth": "app", "signin": "sign-in"}


def credential_label(kind: str, name: str, uuid: str | None) -> str:
    """Name a credential. The start of its UUID tells it from others of the same name."""
    return f"{_KINDS[kind]} {(uuid or '')[:8]} ({redacted(name)})" if kind in _KINDS else name


def record(
    tx: Transaction,
    action: Action,
    by: Actor,
    *,
    account: str | None = None,
    scope_id: int | None = None,
    detail: str | None = None,
) -> None:
    """Add a row. If `by` is a scope, the row is about that scope and its caller is the actor."""
    credential = None
    if isinstance(by, ReadScope):
        scope_id = by.info.history_of or by.id
        by = by.caller
    if isinstance(by, Caller):
        credential = credential_label(by.credential.kind, by.credential.name, by.credential.uuid)
        by = by.user
    actor = by.email if by else None
    if command := ADMIN_COMMAND.get():
        actor, credential, account = None, command, account or actor
    scope_uuid, scope_name = scope_rows.uuid_and_name(tx, scope_id) if scope_id else (None, None)
    audit_rows.add(
        tx,
        at=time.time(),
        action=action,
        actor=actor,
        credential=credential,
        address=NETWORK_ADDRESS.get(),
        account=account,
        scope_uuid=scope_uuid,
        scope_name=scope_name and redacted(scope_name),
        detail=detail,
    )


def record_alone(
    runtime: Runtime, action: Action, by: Actor, *, account: str | None = None, detail: str | None = None
) -> None:
    """Record something that changes no rows itself.

    If the database takes no writes, the server's log gets the row instead, so that a full disk stops no export.
    """
    try:
        with runtime.database.transaction() as tx:
            record(tx, action, by, account=account, detail=detail)
    except UnavailableError:
        log.error("The audit log could not be written, and lacks a row: %s (%s)", action, detail)
