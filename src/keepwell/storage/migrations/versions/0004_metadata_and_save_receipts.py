"""Metadata and save receipts"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "entry_metadata",
        sa.Column("scope_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entry_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scope_id", "entry_id"],
            ["entries.scope_id", "entries.id"],
            name=op.f("fk_entry_metadata_scope_id_entry_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("scope_id", "entry_id", "key", name=op.f("pk_entry_metadata")),
    )
    with op.batch_alter_table("entry_metadata", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_entry_metadata_scope_id_key_entry_id"), ["scope_id", "key", "entry_id"], unique=False
        )

    op.create_table(
        "save_receipts",
        sa.Column("scope_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("request_digest", sa.Text(), nullable=False),
        sa.Column("entry_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.ForeignKeyConstraint(
            ["scope_id", "entry_id"],
            ["entries.scope_id", "entries.id"],
            name=op.f("fk_save_receipts_scope_id_entry_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("scope_id", "key", name=op.f("pk_save_receipts")),
    )
    with op.batch_alter_table("save_receipts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_save_receipts_scope_id_entry_id"), ["scope_id", "entry_id"], unique=False)

    with op.batch_alter_table("entries", schema=None) as batch_op:
        batch_op.add_column(sa.Column("metadata", sa.JSON(none_as_null=True), nullable=True))

    with op.batch_alter_table("versions", schema=None) as batch_op:
        batch_op.add_column(sa.Column("metadata", sa.JSON(none_as_null=True), nullable=True))
