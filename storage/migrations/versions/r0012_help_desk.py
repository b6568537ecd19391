"""Memories, hand-overs, unsettled questions and written answers."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_INDEXED = {
    "memories": ["turn_id"],
    "hand_overs": ["turn_id", "thread_id", "person", "chase_at", "stale"],
    "question_marks": ["at"],
}


def upgrade() -> None:
    op.create_table(
        "memories",
        sa.Column("person", sa.Text(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("turn_id", sa.BigInteger(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
    )
    op.create_table(
        "hand_overs",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("turn_id", sa.BigInteger(), nullable=False),
        sa.Column("thread_id", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("helper", sa.Text(), nullable=False, server_default=""),
        sa.Column("helper_name", sa.Text(), nullable=False, server_default=""),
        sa.Column("cards", sa.Text(), nullable=False, server_default="{}"),
        sa.Column("sent_at", sa.Double()),
        sa.Column("chase_at", sa.Double()),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.Column("leased_until", sa.Double(), nullable=False),
    )
    op.create_table(
        "question_marks",
        sa.Column("turn_id", sa.BigInteger(), primary_key=True),
        sa.Column("mark", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "written_answers",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    for table, columns in _INDEXED.items():
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])
    op.execute(
        "INSERT INTO question_marks (turn_id, mark, at) SELECT id, 'uncited', created_at FROM turns "
        "WHERE id IN (SELECT turn_id FROM events WHERE kind = 'search_documents') "
        "AND id NOT IN (SELECT turn_id FROM events WHERE kind = 'carried') "
        "AND kind = 'message' AND status = 'done' AND sources IS NULL"
    )
