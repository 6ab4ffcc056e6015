"""Accounts, scopes, and who may reach which."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    Table,
    Text,
    case,
    false,
    func,
)

from keepwell.storage.tables.base import Id, metadata, numbered, owned_by, required

users = numbered(
    "users",
    required("uuid", Text, unique=True),
    required("email", Text, unique=True),
    required("name", Text),
    Column("password_hash", Text),
    required("time_zone", Text),
    required("language", Text),
    required("plan", Text),
    required("operator", Boolean),
    required("created_at", Double),
    Column("unconfirmed_email", Text),  # the account's own address, or the one that it wants to change to
    Column("usual_scope_id", Id),  # of an operator's commands on the server's own machine
    required("is_disabled", Boolean, server_default=false()),
    required("email_is_unproved", Boolean, server_default=false()),
)

# Who an account is at a single sign-on provider.
identities = Table(
    "identities",
    metadata,
    Column("issuer", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    owned_by("user_id", "users", index=True),
)

scopes = numbered(
    "scopes",
    required("uuid", Text, unique=True),
    owned_by("owner_id", "users", index=True),  # Of several owners, this is the one whose plan applies.
    required("name", Text),
    required("personal", Boolean),
    required("context", Text, default=""),
    required("instructions", Text, default=""),
    required("language", Text),
    required("context_ranking", Boolean, default=True),
    required("counter", BigInteger, default=0),
    required("epoch", Text),
    required("created_at", Double),
    Column("secrets", Text),  # the policy that the owner has chosen, if they have
    Column("history_days", Integer),
    Column("facts_per_day", Integer),  # how many messages a day the language model may read; null means none
    Column("facts_error", Text),  # why the last message that it read gave no facts, if that was a failure
    # A history store has no members. It is `personal` if it holds its owner's private exchanges.
    Column("history_of", Id, index=True),
)

# History is redacted before it reaches its store. Doing so again there would shift the end of a prompt.
SECRETS_POLICY = func.coalesce(scopes.c.secrets, case((scopes.c.history_of.is_(None), "redact"), else_="warn"))

# Everyone who has a role in a scope, in person or through a group. Owners are members too.
members = Table(
    "members",
    metadata,
    owned_by("scope_id", "scopes", primary_key=True),
    owned_by("user_id", "users", primary_key=True, index=True),
    required("role", Text),
    required("created_at", Double),
    Column("own_role", Text),  # This is the role that they have in person. A group may give them a higher one.
)

groups = numbered(
    "groups",
    required("uuid", Text, unique=True),
    required("name", Text, unique=True),
    required("from_provider", Boolean),  # Its members follow the sign-on provider's claim.
)

group_members = Table(
    "group_members",
    metadata,
    owned_by("group_id", "groups", primary_key=True),
    owned_by("user_id", "users", primary_key=True, index=True),
)

group_roles = Table(
    "group_roles",
    metadata,
    owned_by("scope_id", "scopes", primary_key=True),
    owned_by("group_id", "groups", primary_key=True, index=True),
    required("role", Text),
)

# Who has lost a scope or, without a scope, deleted their account. A restored backup must not let them in again.
# A group's UUID stands on the left if the group lost a scope, and on the right if a person left the group.
departures = numbered("departures", required("user_uuid", Text), Column("scope_uuid", Text))

credentials = numbered(
    "credentials",
    required("uuid", Text, unique=True),
    owned_by("user_id", "users", index=True),
    required("kind", Text),
    required("name", Text),
    required("all_scopes", Boolean),
    required("write", Boolean),
    # No foreign key: it outlives its scope, so that what was meant for that one is refused and lands in no other.
    Column("default_scope_id", Id),
    required("toolset", Text),
    Column("hint", Text),  # the end of a key, to tell it from others; for AUTH_SECRET, its sealed digest
    required("created_at", Double),
    Column("last_used_at", Double),
    Column("expires_at", Double),
    Column("revoked_at", Double),
    Column("audience", Text),  # of an app: the one server at which its tokens work
    Column("usual_scope_id", Id),  # It has no foreign key either.
    required("names_usual_scope", Boolean, server_default=false()),
)

# The secrets that stand for a credential: a key has one; a sign-in or an app has a succession of them.
tokens = Table(
    "tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    owned_by("credential_id", "credentials", index=True),
    required("use", Text),  # bearer, refresh or code
    Column("expires_at", Double, index=True),
    Column("spent_at", Double),
    Column("sealed", Text),  # what a second use is answered with, encrypted
)

# A grant hangs on the membership: it ends with it, and a later invitation does not revive it.
grants = Table(
    "grants",
    metadata,
    owned_by("credential_id", "credentials", primary_key=True),
    Column("scope_id", Id, primary_key=True),
    required("user_id", Id),
    required("write", Boolean),
    required("position", Integer),
    ForeignKeyConstraint(["scope_id", "user_id"], ["members.scope_id", "members.user_id"], ondelete="CASCADE"),
    Index(None, "scope_id", "user_id"),
)

# Links that work once: to set a password, to confirm an address, or to join a scope.
tickets = numbered(
    "tickets",
    required("hash", Text, unique=True),
    required("purpose", Text),
    owned_by("user_id", "users", index=True),  # whose account it is, or who invites
    Column("scope_id", Id, ForeignKey("scopes.id", ondelete="CASCADE"), index=True),
    Column("email", Text),
    Column("role", Text),
    required("created_at", Double),
    required("expires_at", Double),
)

# Terminals that `keepwell login` is signing in.
terminal_requests = Table(
    "terminal_requests",
    metadata,
    Column("hash", Text, primary_key=True),
    required("user_code", Text, unique=True),
    required("name", Text),
    required("address", Text),
    Column("user_id", Id, ForeignKey("users.id", ondelete="CASCADE")),
    required("is_denied", Boolean),
    required("expires_at", Double),
)

# Apps that have registered for OAuth, or whose metadata document was fetched.
clients = Table(
    "clients",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("secret_hash", Text),
    required("redirect_uris", JSON),
    Column("expires_at", Double),  # until someone approves it
    Column("fetched_at", Double),  # set if the row is a copy of the client's metadata document
)

# The request that an app's credential was approved for.
authorizations = Table(
    "authorizations",
    metadata,
    owned_by("credential_id", "credentials", primary_key=True),
    required("client_id", Text, ForeignKey("clients.id"), index=True),
    required("redirect_uri", Text),
    required("code_challenge", Text),
    required("resource", Text),
    required("scope", Text),
)
