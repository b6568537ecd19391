"""The local index of documents."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_SQLITE = [
    "CREATE VIRTUAL TABLE passage_words USING fts5(words, "
    """tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'")""",
    "CREATE TRIGGER passage_removed AFTER DELETE ON passages "
    "BEGIN DELETE FROM passage_words WHERE rowid = old.id; END",
]
_POSTGRESQL = [
    "CREATE TABLE passage_words (rowid bigint PRIMARY KEY REFERENCES passages ON DELETE CASCADE, "
    "words tsvector NOT NULL)",
    "ALTER TABLE passage_words ALTER words SET STORAGE MAIN",
    "CREATE INDEX passage_words_gin ON passage_words USING gin (words)",
]


def upgrade() -> None:
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "indexed_documents",
        sa.Column("id", number, primary_key=True),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("embeddings", sa.Text(), nullable=False),
        sa.Column("passages", sa.Integer(), nullable=False),
        sa.Column("words", sa.Integer(), nullable=False),
        sa.Column("live", sa.Boolean(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_indexed_documents_path", "indexed_documents", ["base", "path"])
    op.create_table(
        "passages",
        sa.Column("id", number, primary_key=True),
        sa.Column("document", number, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("words", sa.Integer(), nullable=False),
        sa.Column("page", sa.Integer()),
        sa.Column("section", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_passages_document", "passages", ["document", "number"])
    connection = op.get_bind()
    for statement in _SQLITE if connection.dialect.name == "sqlite" else _POSTGRESQL:
        connection.exec_driver_sql(statement)
