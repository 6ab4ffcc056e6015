"""Conclusions of answers"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    with op.batch_alter_table("history_records", schema=None) as batch_op:
        batch_op.add_column(sa.Column("conclusion_length", sa.Integer(), nullable=True))
