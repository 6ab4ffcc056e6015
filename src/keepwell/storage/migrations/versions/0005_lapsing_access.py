"""Watches that follow their credential, confirmed addresses, and clients' metadata documents"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("watches", sa.Column("credential_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite")))
    op.add_column("watches", sa.Column("entries_only", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("users", sa.Column("unconfirmed_email", sa.Text()))
    op.add_column("clients", sa.Column("fetched_at", sa.Double()))
