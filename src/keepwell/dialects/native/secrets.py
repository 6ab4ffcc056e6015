"""The secrets that a scope has stored, and what it does with new ones."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from keepwell.access import OwnerScope, ReadScope
from keepwell.dialects.native.dialect import API, native
from keepwell.domain.identity.accounts import SecretsPolicy
from keepwell.operations.entries import secret_scan
from keepwell.operations.entries.secret_scan import Place, Where
from keepwell.operations.identity import scopes


class SecretPlace(TypedDict):
    where: Where
    field: str | None
    kinds: list[str]
    version: int | None
    line: int | None


class SecretHolder(TypedDict):
    entry_id: int | None  # None for a record of history, and for the scope's settings
    record_id: int | None
    title: str
    in_trash: bool
    places: list[SecretPlace]
    remedy: str


class ChosenPolicy(TypedDict):
    scope_id: int
    policy: SecretsPolicy


class StoredSecrets(ChosenPolicy):
    scanned: int
    scanned_history: int
    findings: list[SecretHolder]
    more: int  # So many further entries and records hold secrets.


def _holder(
    title: str,
    places: list[Place],
    remedy: str,
    *,
    entry_id: int | None = None,
    record_id: int | None = None,
    in_trash: bool = False,
) -> SecretHolder:
    shaped = [
        SecretPlace(where=p.where, field=p.field, kinds=list(p.kinds), version=p.version, line=p.line) for p in places
    ]
    return SecretHolder(
        entry_id=entry_id, record_id=record_id, title=title, in_trash=in_trash, places=shaped, remedy=remedy
    )


@native.route("GET", f"{API}/secrets", bulk=True)
def scan_for_secrets(scope: ReadScope) -> StoredSecrets:
    """List up to 1,000 entries that hold a secret, also in a version, a snapshot or, for the owner, the trash, and as
    many of the exchanges and commits that you see. The answer names the kind and the place of each secret, and never
    the secret.
    """
    scan, here = secret_scan.scan(scope), f"--scope {scope.id}"
    findings = [
        _holder(label, places, f"keepwell delete {id} --forever {here}", entry_id=id, in_trash=in_trash)
        for id, label, in_trash, places in scan.holders
    ]
    findings += [
        _holder(f"{kind.capitalize()}: {label}", places, f"keepwell history --erase {id} {here}", record_id=id)
        for id, kind, label, places in scan.history
    ]
    if scan.settings:
        page = f"{scope.runtime.settings.url}/scopes/{scope.id}/settings"
        findings.append(_holder("The scope's settings", scan.settings, f"edit it out at {page}"))
    return {
        "scope_id": scope.id,
        "policy": scope.info.secrets,
        "scanned": scan.scanned,
        "scanned_history": scan.scanned_history,
        "findings": findings,
        "more": scan.more,
    }


@native.route("PUT", f"{API}/secrets")
def set_secrets_policy(
    scope: OwnerScope,
    policy: Annotated[SecretsPolicy, Field(description="Store it with a warning, redact it, or refuse the save.")],
) -> ChosenPolicy:
    """Choose what the scope does with a secret in a save. What is stored already stays as it is."""
    scopes.set_secrets_policy(scope, policy)
    return {"scope_id": scope.id, "policy": policy}
