"""An approval with several cards and several approvers."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("approvals", sa.Column("panel", sa.Text()))
    op.add_column("approvals", sa.Column("post_at", sa.Double()))
