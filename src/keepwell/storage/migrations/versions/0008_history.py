"""History"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "history_tombstones",
        sa.Column("scope_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scope_id"], ["scopes.id"], name=op.f("fk_history_tombstones_scope_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("scope_id", "digest", name=op.f("pk_history_tombstones")),
    )
    op.create_table(
        "history_edits",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("scope_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entry_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("lines", sa.JSON(), nullable=False),
        sa.Column("is_blind", sa.Boolean(), nullable=False),
        sa.Column("hashes", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scope_id", "entry_id"],
            ["entries.scope_id", "entries.id"],
            name=op.f("fk_history_edits_scope_id_entry_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_history_edits")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("history_edits", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_history_edits_scope_id_entry_id"), ["scope_id", "entry_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_history_edits_scope_id_path"), ["scope_id", "path"], unique=False)

    op.create_table(
        "history_proposals",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("scope_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entry_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("said_by", sa.Text(), nullable=False),
        sa.Column("quote", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scope_id", "entry_id"],
            ["entries.scope_id", "entries.id"],
            name=op.f("fk_history_proposals_scope_id_entry_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_history_proposals")),
        sa.UniqueConstraint("scope_id", "digest", name=op.f("uq_history_proposals_scope_id_digest")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("history_proposals", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_history_proposals_scope_id_entry_id"), ["scope_id", "entry_id"], unique=False
        )

    op.create_table(
        "history_records",
        sa.Column("scope_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entry_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("prompt_length", sa.Integer(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("refs", sa.JSON(), nullable=False),
        sa.Column("repo", sa.Text(), nullable=True),
        sa.Column("branch", sa.Text(), nullable=True),
        sa.Column("client", sa.Text(), nullable=True),
        sa.Column("conversation", sa.Text(), nullable=True),
        sa.Column("commit", sa.Text(), nullable=True),
        sa.Column("author", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["scope_id", "entry_id"],
            ["entries.scope_id", "entries.id"],
            name=op.f("fk_history_records_scope_id_entry_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("scope_id", "entry_id", name=op.f("pk_history_records")),
    )
    with op.batch_alter_table("history_records", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_history_records_scope_id_at_entry_id"), ["scope_id", "at", "entry_id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_history_records_scope_id_branch_at"), ["scope_id", "branch", "at"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_history_records_scope_id_conversation_at"), ["scope_id", "conversation", "at"], unique=False
        )

    with op.batch_alter_table("scopes", schema=None) as batch_op:
        batch_op.add_column(sa.Column("history_days", sa.Integer(), nullable=True))
        batch_op.add_column(
            sa.Column("history_of", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=True)
        )
        batch_op.create_index(batch_op.f("ix_scopes_history_of"), ["history_of"], unique=False)
