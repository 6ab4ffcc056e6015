"""Users of applications"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    with op.batch_alter_table("entries", schema=None) as batch_op:
        batch_op.add_column(sa.Column("user", sa.Text(), server_default="", nullable=False))
        batch_op.drop_index(batch_op.f("ix_entries_scope_id_change_id"))
        batch_op.drop_index(batch_op.f("ix_entries_scope_id_created_at_id"))
        batch_op.drop_index(batch_op.f("ix_entries_scope_id_digest"))
        batch_op.drop_index(batch_op.f("ix_entries_scope_id_event_date_id"))
        batch_op.create_index(
            batch_op.f("ix_entries_scope_id_user_change_id"), ["scope_id", "user", "change", "id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_entries_scope_id_user_created_at_id"), ["scope_id", "user", "created_at", "id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_entries_scope_id_user_digest"), ["scope_id", "user", "digest"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_entries_scope_id_user_event_date_id"), ["scope_id", "user", "event_date", "id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_entries_scope_id_user_id"), ["scope_id", "user", "id"], unique=False)

    with op.batch_alter_table("scopes", schema=None) as batch_op:
        batch_op.add_column(sa.Column("facts_per_day", sa.Integer(), nullable=True))
        batch_op.add_column(sa.Column("facts_error", sa.Text(), nullable=True))

    with op.batch_alter_table("versions", schema=None) as batch_op:
        batch_op.add_column(sa.Column("user", sa.Text(), server_default="", nullable=False))
