"""Which replica runs a turn that did not have to queue."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("turns", sa.Column("claimed_by", sa.Text()))
