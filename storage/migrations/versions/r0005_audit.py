"""An append-only audit record, and what erasing and the admin pages need."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_REFUSAL = "the audit record is append-only"
_ABORT = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
_TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit {_ABORT}",
        f"CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit {_ABORT}",
        # REPLACE removes a row without firing a delete trigger.
        "CREATE TRIGGER audit_no_replace BEFORE INSERT ON audit "
        f"WHEN EXISTS (SELECT 1 FROM audit WHERE id = NEW.id) {_ABORT}",
    ],
    "postgresql": [
        "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE EXCEPTION '{_REFUSAL}'; END $$",
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
        "FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()",
    ],
}


def upgrade() -> None:
    op.add_column("audit", sa.Column("digest", sa.Text(), nullable=True))
    op.create_index(op.f("ix_audit_person_kind"), "audit", ["person", "kind"])
    for statement in _TRIGGERS[op.get_bind().dialect.name]:
        op.execute(statement)
    op.create_table(
        "audit_texts",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("turn_id", sa.BigInteger(), nullable=True),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index(op.f("ix_audit_texts_turn_id"), "audit_texts", ["turn_id"])
    op.create_table(
        "deletions",
        sa.Column("response_id", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("response_id"),
    )
    op.add_column("turns", sa.Column("erased_at", sa.Double(), nullable=True))
    kept = sa.text("erased_at IS NULL")
    op.create_index("ix_turns_kept", "turns", ["created_at", "id"], sqlite_where=kept, postgresql_where=kept)
    op.drop_index("ix_turns_created_at", "turns")
    op.create_index("ix_turns_charted", "turns", ["created_at", "status", "kind", "first_text_at"])
    for table in ("console_entries", "console_files"):
        op.add_column(table, sa.Column("at", sa.Double(), server_default="0", nullable=False))
        op.execute(
            f"UPDATE {table} SET at = "
            f"coalesce((SELECT updated_at FROM console_threads WHERE id = {table}.thread_id), 0)"
        )
        op.create_index(op.f(f"ix_{table}_at"), table, ["at"])
