"""The full-text index of the turns. The database's own triggers keep it, so erasing a turn erases its words."""

import asyncio
import unicodedata
from collections.abc import Sequence

import regex
import sqlalchemy as sa

from storage.database import Database

INDEX = "turn_words"
MAX_TERMS = 32

_WORD = regex.compile(r"[\p{L}\p{Nd}][\p{L}\p{Nd}\p{M}]{0,99}")
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{New_Tai_Lue}]"
)
_MERGE_PAGES = 200

# FTS5 on SQLite and a tsvector on PostgreSQL, so it is not among the metadata's tables.
_index = sa.table(INDEX, sa.column("rowid", sa.BigInteger), sa.column("words"))


def terms_of(text: str) -> list[str]:
    """The text's search terms. Empty if the index cannot help: no words, or a script without spaces."""
    words = [] if _UNSPACED.search(text) else _WORD.findall(unicodedata.normalize("NFC", text))
    return [*dict.fromkeys(words)][:MAX_TERMS]


def _is_prefix(term: str) -> bool:
    """Whether a term also matches longer words. Korean needs that for particles; "a" or "the" matches too many."""
    return len(term) > 3 or not term.isascii()


def matching(
    database: Database, terms: Sequence[str], start: int, end: int, most: int | None
) -> sa.Select[int]:
    """The newest turns between two ids that have every term."""
    has_all: sa.ColumnElement[bool]
    number: sa.ColumnElement[int] = _index.c.rowid
    if database.shared:
        query = " & ".join(term + ":*" * _is_prefix(term) for term in terms)
        # As a literal, since a prepared plan would parse it again for every row.
        has_all = _index.c.words.bool_op("@@")(sa.func.search_query(sa.literal(query, literal_execute=True)))
        # Otherwise the planner walks back through every turn to look for a rare word.
        number = number + 0
    else:
        has_all = sa.literal_column(INDEX).match(
            " ".join(f'"{term}"' + "*" * _is_prefix(term) for term in terms)
        )
    found = sa.select(_index.c.rowid).where(has_all, _index.c.rowid >= start, _index.c.rowid < end)
    return found.order_by(number.desc()).limit(most) if most else found


async def drop_erased_words(database: Database) -> None:
    """Merges the FTS5 index, a little at a time, to remove erased words. Until then they are only marked."""
    merge, changes = (
        f"INSERT INTO {INDEX} ({INDEX}, rank) VALUES ('merge', ?)",
        sa.select(sa.func.total_changes()),
    )
    # A negative number starts a merge of everything, and a positive one goes on with it.
    pages = -_MERGE_PAGES
    while True:
        async with database.write() as connection:
            before = (await connection.scalars(changes)).one()
            await connection.exec_driver_sql(merge, (pages,))
            if (await connection.scalars(changes)).one() - before < 2:
                return
        pages = _MERGE_PAGES
        # Another process waits for the lock by polling, and must find it free.
        await asyncio.sleep(0.02)
