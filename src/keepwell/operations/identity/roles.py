"""The step that every change of who is in a scope shares."""

from keepwell.domain.errors import InvalidError
from keepwell.domain.identity.accounts import Role
from keepwell.domain.identity.audit import Action
from keepwell.operations.core import audit
from keepwell.storage.db.database import Transaction
from keepwell.storage.identity import member_rows, user_rows


def guest_role(name: str) -> Role:
    """Read the role of an invitation or of a group. Only a person who is a member already can be made an owner."""
    if (name := name.strip().lower()) not in ("reader", "writer"):
        raise InvalidError("must be reader or writer", "role")
    return "reader" if name == "reader" else "writer"


def settle(
    tx: Transaction, by: audit.Actor, scope_id: int, own_roles: dict[int, Role | None] | None = None
) -> list[member_rows.Change]:
    """Bring a scope's members up to date, as `member_rows.settle` does, and record each change."""
    changes = member_rows.settle(tx, scope_id, own_roles)
    for user_id, before, after in changes:
        action: Action = "member.role_changed" if before and after else "member.added" if after else "member.removed"
        user = user_rows.by_id(tx, user_id)
        detail = " → ".join(filter(None, (before, after)))
        audit.record(tx, action, by, account=user.email if user else None, scope_id=scope_id, detail=detail)
    return changes
