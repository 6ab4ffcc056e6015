"""People, their scopes and their credentials."""

import re
import secrets
import string
from dataclasses import dataclass
from typing import Literal, get_args

from keepwell.domain.errors import InvalidError
from keepwell.domain.text import checked

Role = Literal["owner", "writer", "reader"]
ROLES: tuple[Role, ...] = ("reader", "writer", "owner")  # Each may do all that the one before it may.
Toolset = Literal["core", "memoryvault", "all"]
TOOLSETS: tuple[Toolset, ...] = get_args(Toolset)
SecretsPolicy = Literal["warn", "redact", "refuse"]  # what a scope does with a secret in a save
SECRETS_POLICIES: tuple[SecretsPolicy, ...] = get_args(SecretsPolicy)

FIRST_OWNER = "owner@localhost"
LEGACY_SCOPE = "legacy-default-brain"  # the string id of the one scope that AUTH_SECRET opens
KEY_PREFIX = "mk_live_"
TERMINAL_KEY_PREFIX = f"{KEY_PREFIX}login_"
MAX_NAME_LENGTH = 120
MAX_ADDRESSES = 100  # in one form


@dataclass(frozen=True, slots=True)
class User:
    id: int
    uuid: str
    email: str
    name: str
    time_zone: str
    language: str
    plan: str
    operator: bool
    created_at: float
    unconfirmed_email: str | None = None  # the address that a confirmation link was sent to, until it is opened
    usual_scope_id: int | None = None  # of an operator's commands on the server's own machine
    is_disabled: bool = False
    email_is_unproved: bool = (
        False  # The address was typed by someone who is no operator, and nothing has confirmed it.
    )

    @property
    def is_unconfirmed(self) -> bool:
        """Tell whether the person signed up with an address, and has not yet shown that it is theirs."""
        return self.unconfirmed_email == self.email


@dataclass(frozen=True, slots=True)
class Scope:
    id: int
    uuid: str
    name: str
    owner_id: int
    owner_plan: str
    personal: bool
    language: str
    context_ranking: bool
    counter: int
    epoch: str
    secrets: SecretsPolicy = "redact"
    history_days: int | None = None  # how long history is kept; None means for good
    history_of: int | None = None  # set on a hidden scope that stores another one's history
    facts_per_day: int | None = None  # how many messages a day the language model may read for facts


@dataclass(frozen=True, slots=True)
class Credential:
    """What a key or a token may do, before the membership of its person is taken into account."""

    id: int | None  # None for one that is not stored, such as the local owner's
    kind: Literal["key", "oauth", "signin", "legacy", "local"]
    name: str
    all_scopes: bool
    write: bool  # everywhere with `all_scopes`, else in at least one granted scope
    default_scope_id: int | None  # as the person chose it
    toolset: Toolset
    usual_scope_id: int | None = None
    """Keepwell's own calls use this scope when they name none. It is settled when the credential is made."""
    names_usual_scope: bool = False
    """This is true if the person chose or selected that scope. Otherwise saves stop once it is shared."""
    uuid: str | None = None


def normal_email(email: str) -> str:
    email = checked(email, "email", 254).strip().lower()
    if not re.fullmatch(r"[^\s@<>,;:\"()\[\]\\]+@[\w-]+(\.[\w-]+)*", email):
        raise InvalidError("is not an email address", "email")
    return email


def normal_emails(text: str) -> list[str]:
    """Read a list of addresses, as people type one or copy it from a mail program or a spreadsheet."""
    pieces = re.split(r"[,;\n]", re.sub(r'"[^"]*"\s*(?=<)', "", checked(text, "email", 100 * MAX_ADDRESSES)))
    # Before an address in angle brackets stands a name.
    words = [
        word.strip('<>"')
        for piece in pieces
        for word in piece.replace("<", " <").split()
        if "@" in word or "<" not in piece
    ]
    emails = []
    for word in words or [text]:
        try:
            emails.append(normal_email(word))
        except InvalidError:
            if len(words) < 2:
                raise
            raise InvalidError("“{word}” is not an email address", "email", word=word[:80]) from None
    if len(unique := list(dict.fromkeys(emails))) > MAX_ADDRESSES:
        raise InvalidError("takes up to {limit} addresses at once", "email", limit=MAX_ADDRESSES)
    return unique


def name_from_email(email: str) -> str:
    return re.sub(r"[\W_]+", " ", email.partition("@")[0]).strip()[:MAX_NAME_LENGTH] or "user"


def new_secret(prefix: str) -> str:
    return prefix + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(40))
