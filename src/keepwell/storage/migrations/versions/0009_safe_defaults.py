"""Secrets redacted unless an owner chooses otherwise, fixed default scopes, and a record of what was removed"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# These columns hold ids and Keepwell's own words, and the planner needs their statistics.
_SAMPLED = ("uid", "uuid", "digest", "hash", "model", "kind", "type", "role", "use", "section", "lane", "entity_id")


def upgrade() -> None:
    _unset_the_old_default_for_secrets()
    _fix_usual_scopes()
    op.create_table(
        "departures",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("user_uuid", sa.Text(), nullable=False),
        sa.Column("scope_uuid", sa.Text()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "erasures",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("scope_uuid", sa.Text()),
        sa.Column("uid", sa.Text()),
        sa.Column("number", _ID),
        sa.Column("is_compacted", sa.Boolean(), nullable=False, server_default=sa.false()),
        sqlite_autoincrement=True,
    )
    if op.get_bind().dialect.name == "postgresql":
        _stop_sampling_text()


def _unset_the_old_default_for_secrets() -> None:
    """Keep `redact` and `refuse`, which only a choice could set. Nothing tells a chosen `warn` from the old default."""
    op.execute("ALTER TABLE scopes RENAME COLUMN secrets TO former_secrets")
    op.add_column("scopes", sa.Column("secrets", sa.Text()))
    op.execute("UPDATE scopes SET secrets = former_secrets WHERE former_secrets <> 'warn'")
    op.execute("ALTER TABLE scopes DROP COLUMN former_secrets")


def _fix_usual_scopes() -> None:
    """Give each credential, and the owner's commands, the scope that their calls have gone to until now."""
    first = (
        """(SELECT s.id FROM scopes s JOIN members m ON m.scope_id = s.id WHERE {} ORDER BY s.personal, s.id LIMIT 1)"""
    )
    op.add_column("users", sa.Column("usual_scope_id", _ID))
    op.execute(f"UPDATE users SET usual_scope_id = {first.format('m.user_id = users.id')} WHERE operator")
    op.add_column("credentials", sa.Column("usual_scope_id", _ID))
    reached = """m.user_id = credentials.user_id
        AND (credentials.all_scopes OR s.id IN (SELECT scope_id FROM grants WHERE credential_id = credentials.id))"""
    op.execute(f"UPDATE credentials SET usual_scope_id = COALESCE(default_scope_id, {first.format(reached)})")
    # A credential that has been saving to a shared scope goes on doing so.
    op.add_column(
        "credentials", sa.Column("names_usual_scope", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute(
        """UPDATE credentials SET names_usual_scope = TRUE WHERE NOT all_scopes OR default_scope_id IS NOT NULL
        OR usual_scope_id IN (SELECT scope_id FROM members WHERE role <> 'owner')"""
    )
    op.execute(
        """UPDATE grants SET position = 0
        WHERE position = (SELECT MIN(g.position) FROM grants g WHERE g.credential_id = grants.credential_id)"""
    )


def _stop_sampling_text() -> None:
    """Keep people's words out of PostgreSQL's statistics, where they would outlast their rows."""
    inspector = sa.inspect(op.get_bind())
    for table in inspector.get_table_names():
        for column in inspector.get_columns(table):
            name, type = column["name"], column["type"]
            if isinstance(type, sa.Text | sa.LargeBinary) and name not in _SAMPLED:
                # Giving a column the type that it has drops its samples, and does not rewrite the table.
                op.execute(f'ALTER TABLE {table} ALTER "{name}" TYPE {type}, ALTER "{name}" SET STATISTICS 0')
