"""A full-text index of the turns, what each one's thread was shown, and how the last sync ended."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_SOURCES = ("question", "answer", "reply", "person_name", "error", "input")
_COLUMNS = ", ".join(_SOURCES)


def _prose(turn: str) -> str:
    return " || ' ' || ".join(f"coalesce({turn}.{name}, '')" for name in _SOURCES[:-1])


def _changed(differs: str) -> str:
    return " OR ".join(f"old.{name} {differs} new.{name}" for name in _SOURCES)


def _text(turn: str) -> str:
    names = f"json_each({turn}.input, '$.message.attachments')"
    listed = f"(SELECT group_concat(json_extract(value, '$.name'), ' ') FROM {names})"
    return f"{_prose(turn)} || ' ' || coalesce(CASE WHEN json_valid({turn}.input) THEN {listed} END, '')"


# The index keeps no copy of the text, so it must be given the old one to take it out.
_REMOVE = f"INSERT INTO turn_words (turn_words, rowid, words) VALUES ('delete', old.id, {_text('old')})"
_ADD = f"INSERT INTO turn_words (rowid, words) VALUES (new.id, {_text('new')})"
_SQLITE = [
    "CREATE VIRTUAL TABLE turn_words USING fts5(words, content='', detail=none, "
    """tokenize="unicode61 remove_diacritics 2 categories 'L* Nd M*'")""",
    f"INSERT INTO turn_words (rowid, words) SELECT id, {_text('turns')} FROM turns",
    f"CREATE TRIGGER turn_added AFTER INSERT ON turns BEGIN {_ADD}; END",
    f"CREATE TRIGGER turn_removed AFTER DELETE ON turns BEGIN {_REMOVE}; END",
    f"CREATE TRIGGER turn_changed AFTER UPDATE OF {_COLUMNS} ON turns WHEN {_changed('IS NOT')} "
    f"BEGIN {_REMOVE}; {_ADD}; END",
]

# PostgreSQL's parser would keep `plan_v2.pdf` whole, and what it takes for a letter depends on the locale.
_SIGNS = (
    r"[\u0021-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u00bf\u2000-\u2bff\u3000-\u3020\U0001f000-\U0001faff]+"
)
_WORDS = (
    "strip(to_tsvector('simple', regexp_replace(search_plain("
    f"left(search_files({{turn}}.input) || ' ' || {{prose}}, 100000)), '{_SIGNS}', ' ', 'g')))"
)
_POSTGRESQL = [
    r"""CREATE FUNCTION search_plain(text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN octet_length($1) = length($1) THEN $1
    ELSE normalize(regexp_replace(normalize($1, NFD), '[\u0300-\u036f]', '', 'g'), NFC) END $$""",
    # The index has no positions, so the parts of a term that the parser splits need only all occur.
    """CREATE FUNCTION search_query(text) RETURNS tsquery LANGUAGE sql IMMUTABLE AS $$
    SELECT CAST(replace(CAST(to_tsquery('simple', search_plain($1)) AS text), '<->', '&') AS tsquery) $$""",
    r"""CREATE FUNCTION search_files(input text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN
    IF strpos(input, '"attachments":[{') = 0 THEN RETURN ''; END IF;
    BEGIN
        RETURN jsonb_path_query_array(
            CAST(replace(input, '\u0000', '\u0020') AS jsonb), '$.message.attachments[*].name');
    EXCEPTION WHEN data_exception THEN RETURN '';
    END; END $$""",
    f"CREATE TABLE turn_words AS SELECT id AS rowid, {_WORDS.format(turn='turns', prose=_prose('turns'))} "
    "AS words FROM turns",
    "ALTER TABLE turn_words ADD PRIMARY KEY (rowid), ADD FOREIGN KEY (rowid) REFERENCES turns ON DELETE CASCADE",
    # Whichever turn fills the list of new words waits while it is merged.
    "CREATE INDEX ix_turn_words ON turn_words USING gin (words) WITH (gin_pending_list_limit = 256)",
    "ANALYZE turn_words",
    f"""CREATE FUNCTION search_index() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO turn_words VALUES (new.id, {_WORDS.format(turn="new", prose=_prose("new"))})
    ON CONFLICT (rowid) DO UPDATE SET words = excluded.words; RETURN NULL; END $$""",
    "CREATE TRIGGER turn_added AFTER INSERT ON turns FOR EACH ROW EXECUTE FUNCTION search_index()",
    f"CREATE TRIGGER turn_changed AFTER UPDATE OF {_COLUMNS} ON turns FOR EACH ROW "
    f"WHEN ({_changed('IS DISTINCT FROM')}) EXECUTE FUNCTION search_index()",
]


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
    connection = op.get_bind()
    for statement in _SQLITE if connection.dialect.name == "sqlite" else _POSTGRESQL:
        connection.exec_driver_sql(statement)
