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
    entry_id: int | None  # None for the scope's settings
    title: str
    in_trash: bool
    places: list[SecretPlace]
    remedy: str


class ChosenPolicy(TypedDict):
    scope_id: int
    policy: SecretsPolicy


class StoredSecrets(ChosenPolicy):
    scanned: int
    findings: list[SecretHolder]
    more: int  # So many further entries hold secrets.


def _holder(entry_id: int | None, title: str, in_trash: bool, places: list[Place], remedy: str) -> SecretHolder:
    shaped = [
        SecretPlace(where=p.where, field=p.field, kinds=list(p.kinds), version=p.version, line=p.line) for p in places
    ]
    return {"entry_id": entry_id, "title": title, "in_trash": in_trash, "places": shaped, "remedy": remedy}


@native.route("GET", f"{API}/secrets", bulk=True)
def scan_for_secrets(scope: ReadScope) -> StoredSecrets:
    """List up to 1,000 entries that hold a secret, also in a version, a snapshot or, for the owner, the trash. The
    answer names the kind and the place of each secret, and never the secret.
    """
    scan = secret_scan.scan(scope)
    findings = [_holder(*each, f"keepwell delete {each.id} --forever --scope {scope.id}") for each in scan.holders]
    if scan.settings:
        findings.append(_holder(None, "The scope's settings", False, scan.settings, "edit the scope's settings page"))
    return {
        "scope_id": scope.id,
        "policy": scope.info.secrets,
        "scanned": scan.scanned,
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
