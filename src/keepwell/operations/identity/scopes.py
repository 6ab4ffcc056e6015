"""Making, describing and deleting scopes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from keepwell.access import Caller, OwnerScope, ReadScope
from keepwell.domain.errors import ForbiddenError, InvalidError, NotFoundError
from keepwell.domain.identity.accounts import MAX_NAME_LENGTH, SECRETS_POLICIES
from keepwell.domain.messages import Message
from keepwell.domain.secrets import finds_in
from keepwell.domain.secrets.screening import screen_fields
from keepwell.domain.text import checked, fold, one_line
from keepwell.operations.core import audit, quotas
from keepwell.search.lexical.languages import LANGUAGES, likely_language
from keepwell.storage.db import erasure_rows
from keepwell.storage.db.database import Transaction
from keepwell.storage.db.scrubbing import scrub
from keepwell.storage.entries import listing
from keepwell.storage.history import moving
from keepwell.storage.identity import scope_rows
from keepwell.storage.identity.scope_rows import Member

MAX_CONTEXT_LENGTH = 20_000
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True, slots=True)
class ScopeContext:
    context: str
    instructions: str
    members: list[Member]


def _language(code: str) -> str:
    if (code := code.strip().lower()) not in LANGUAGES:
        raise InvalidError("must be one of {choices}", "language", choices=", ".join(sorted(LANGUAGES)))
    return code


def create_scope(caller: Caller, name: str, language: str | None = None) -> int:
    name, language = one_line(name, "name", MAX_NAME_LENGTH), _language(language or caller.user.language)
    with caller.runtime.database.transaction() as tx:
        return _insert_scope(caller, tx, name, language)


def check_settings(context: str, instructions: str, language: str) -> dict[str, str]:
    return {
        "context": checked(context, "context", MAX_CONTEXT_LENGTH),
        "instructions": checked(instructions, "instructions", MAX_CONTEXT_LENGTH),
        "language": _language(language),
    }


def configure_scope(
    scope: OwnerScope, *, name: str, context: str, instructions: str, language: str, context_ranking: bool
) -> list[Message]:
    """Change a scope's settings, and return the warnings about secrets. A secret that is edited out is erased."""
    columns = {"name": one_line(name, "name", MAX_NAME_LENGTH), **check_settings(context, instructions, language)}
    with scope.transaction() as tx:
        stored = dict(zip(("context", "instructions"), scope_rows.notes(tx.transaction, scope.id), strict=True))
        written, warnings = screen_fields({at: columns[at] for at in stored if columns[at] != stored[at]}, tx.secrets)
        scope_rows.set_columns(tx.transaction, scope.id, context_ranking=context_ranking, **columns | written)
        was = {"name": scope.info.name, "language": scope.info.language, "context_ranking": scope.info.context_ranking}
        now = columns | {"context_ranking": context_ranking}
        if changed := [name for name, value in (was | stored).items() if now[name] != value]:
            audit.record(tx.transaction, "scope.configured", scope, detail=", ".join(changed))
        if erases := any(finds_in(stored[field]) for field in written):
            erasure_rows.add(tx.transaction, "secrets in settings", scope.id)
    if erases:
        scrub(scope.runtime)
    return warnings


def language_for(scope: ReadScope, first_texts: Iterable[str]) -> str | None:
    """Return the language of these first texts, if an empty scope should switch to it, or else None."""
    if scope.role != "owner" or not listing.is_empty(scope.db):
        return None
    language = likely_language(first_texts)
    return language if language != scope.info.language else None


def set_language(scope: OwnerScope, language: str) -> None:
    with scope.transaction() as tx:
        scope_rows.set_columns(tx.transaction, scope.id, language=(language := _language(language)))
        audit.record(tx.transaction, "scope.configured", scope, detail=f"language: {language}")


def set_secrets_policy(scope: OwnerScope, policy: str) -> None:
    """Choose what later saves do with secrets. What is stored stays as it is."""
    if policy not in SECRETS_POLICIES:
        raise InvalidError("must be one of {choices}", "secrets", choices=", ".join(SECRETS_POLICIES))
    with scope.transaction() as tx:
        scope_rows.set_columns(tx.transaction, scope.id, secrets=policy)
        audit.record(tx.transaction, "scope.configured", scope, detail=f"secrets: {policy}")


def delete_scope(scope: OwnerScope) -> None:
    """Remove the scope and all in it, for good. The other members' private history moves to their personal scopes."""
    if scope.info.personal:
        raise ForbiddenError("The personal scope lasts as long as the account.")
    with scope.transaction() as tx:
        audit.record(tx.transaction, "scope.deleted", scope)
        moving.move_others_private(tx.transaction, scope.id, scope.caller.user.id)
        scope_rows.remove(tx.transaction, scope.id)
    scrub(scope.runtime)


def named_scope(caller: Caller, name: str) -> ReadScope:
    """Return a scope by its id, its UUID or its name.

    With an empty name, return the scope of the client's project, or else the credential's usual one.
    """
    name = " ".join((name.strip() or caller.project_scope or "").split())
    if name.isdecimal() and len(name) < 16:
        return caller.scope(int(name))
    if not name:
        return caller.usual_scope()
    reached = caller.scopes()
    named = [scope for scope in reached if fold(name) in (fold(scope.info.name), scope.info.uuid)]
    if not named and _UUID.fullmatch(name):
        raise NotFoundError("This repository's scope is gone. Run `keepwell setup` to give it another.")
    if len(named) != 1:
        choices = ", ".join(_as_choice(scope, reached) for scope in (named or reached)[:20])
        raise InvalidError(
            "names {what}; choose from {choices}",
            "scope",
            what="several scopes" if named else "no scope",
            choices=choices,
        )
    return named[0]


def _as_choice(scope: ReadScope, among: Iterable[ReadScope]) -> str:
    """Name a scope so that it can be told from another of the same name."""
    has_namesake = any(fold(other.info.name) == fold(scope.info.name) for other in among if other is not scope)
    owner = ", yours" * has_namesake if scope.role == "owner" else f", shared by {scope.owner_name}"
    return f"{scope.id} ({scope.info.name}{owner})"


def describe_scope(scope: ReadScope) -> ScopeContext:
    database = scope.runtime.database
    return ScopeContext(*scope_rows.notes(database, scope.id), scope_rows.members_of(database, scope.id))


def shared_scope_ids(caller: Caller) -> set[int]:
    return scope_rows.shared_ids(caller.runtime.database, caller.user.id)


def ensure_scope(caller: Caller, name: str) -> tuple[ReadScope, bool]:
    """Return the caller's scope with this name, which is made if there is none, and whether it is new."""
    name = one_line(name, "name", MAX_NAME_LENGTH)

    def exists() -> bool:
        return name.isdecimal() or any(fold(scope.info.name) == fold(name) for scope in caller.scopes())

    if exists():
        return named_scope(caller, name), False
    if not (caller.credential.all_scopes and caller.credential.write):
        raise ForbiddenError("There is no such scope, and only a credential that may write to all scopes can make one.")
    with caller.runtime.database.transaction() as tx:
        tx.lock(f"scopes:{caller.user.id}")
        if created := not exists():  # asked again under the lock, since programs may start at the same moment
            _insert_scope(caller, tx, name, _language(caller.user.language))
    return named_scope(caller, name), created


def _insert_scope(caller: Caller, tx: Transaction, name: str, language: str) -> int:
    quotas.check_room(tx, caller.user.id, caller.plan, "scopes")
    scope_id = scope_rows.insert(tx, caller.user.id, name=name, personal=False, language=language)
    audit.record(tx, "scope.created", caller, scope_id=scope_id)
    return scope_id
