"""Each person in the console lists their own threads."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_index(
        op.f("ix_console_threads_opened_for_updated_at"), "console_threads", ["opened_for", "updated_at"]
    )
