"""Forks and checkpoints of history"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "history_checkpoints",
        sa.Column("scope_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scope_id"], ["scopes.id"], name=op.f("fk_history_checkpoints_scope_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("scope_id", "token", name=op.f("pk_history_checkpoints")),
    )
    op.create_table(
        "history_forks",
        sa.Column("scope_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entry_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("conversation", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scope_id", "entry_id"],
            ["entries.scope_id", "entries.id"],
            name=op.f("fk_history_forks_scope_id_entry_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("scope_id", "entry_id", "conversation", name=op.f("pk_history_forks")),
    )
