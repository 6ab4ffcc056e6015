"""What each scope does with secrets"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("scopes", sa.Column("secrets", sa.Text(), nullable=False, server_default="warn"))
