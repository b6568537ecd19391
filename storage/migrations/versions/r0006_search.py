"""A full-text index of the turns, what each one's thread was shown, and how the last sync ended."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("turns", sa.Column("reply", sa.Text()))
    op.add_column("turns", sa.Column("sources", sa.Text()))
    op.drop_index("ix_turns_charted", "turns")
    op.create_index("ix_turns_charted", "turns", ["created_at", "status", "kind", "first_text_at", "person"])
    op.create_table(
        "knowledge_syncs",
        sa.Column("base", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("skipped", sa.JSON()),
    )
