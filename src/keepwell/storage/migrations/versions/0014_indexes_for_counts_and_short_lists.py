"""Indexes for counts and short lists"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    with op.batch_alter_table("entries", schema=None) as batch_op:
        batch_op.drop_index(batch_op.f("ix_entries_scope_id_obsolete_since"), sqlite_where=sa.text("stale IS NOT NULL"))
        batch_op.drop_index(
            batch_op.f("ix_entries_scope_id_obsolete_since_kind"), sqlite_where=sa.text("key IS NOT NULL")
        )
        batch_op.drop_index(batch_op.f("ix_entries_scope_id_user_created_at_id"))
        batch_op.drop_index(batch_op.f("ix_entries_scope_id_user_event_date_id"))
        batch_op.create_index(
            "ix_entries_by_age", ["scope_id", "user", "created_at", "id", "trashed_at", "archived_at"], unique=False
        )
        batch_op.create_index(
            "ix_entries_by_date",
            ["scope_id", "user", "event_date", "id", "trashed_at", "archived_at", "obsolete_since", "kind"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_entries_scope_id_user_archived_at"),
            ["scope_id", "user", "archived_at"],
            unique=False,
            sqlite_where=sa.text("archived_at IS NOT NULL"),
            postgresql_where=sa.text("archived_at IS NOT NULL"),
        )
        batch_op.create_index(
            batch_op.f("ix_entries_scope_id_user_obsolete_since_id"),
            ["scope_id", "user", "obsolete_since", "id"],
            unique=False,
            sqlite_where=sa.text("stale IS NOT NULL"),
            postgresql_where=sa.text("stale IS NOT NULL"),
        )
        batch_op.create_index(
            batch_op.f("ix_entries_scope_id_user_trashed_at_kind"),
            ["scope_id", "user", "trashed_at", "kind"],
            unique=False,
            sqlite_where=sa.text("key IS NOT NULL"),
            postgresql_where=sa.text("key IS NOT NULL"),
        )
        batch_op.create_index(
            batch_op.f("ix_entries_scope_id_user_trashed_at"),
            ["scope_id", "user", "trashed_at"],
            unique=False,
            sqlite_where=sa.text("trashed_at IS NOT NULL"),
            postgresql_where=sa.text("trashed_at IS NOT NULL"),
        )
