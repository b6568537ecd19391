"""The local index: documents, their passages, and ranking those by keywords."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from storage.database import Database
from storage.tables import Prose, metadata

WORDS_INDEX = "passage_words"
_AT_ONCE = 100
"""Passages to a transaction. On SQLite every other write waits for it."""

_NUMBER = sa.BigInteger().with_variant(sa.Integer, "sqlite")

# An id is never used twice, so whoever remembers one can never take another document for it.
documents = sa.Table(
    "indexed_documents",
    metadata,
    sa.Column("id", _NUMBER, primary_key=True),
    sa.Column("base", sa.Text, nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("title", Prose, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("embeddings", sa.Text, nullable=False),
    sa.Column("passages", sa.Integer, nullable=False),
    sa.Column("words", sa.Integer, nullable=False),
    # A version is found only while it is whole, and the only one of its path.
    sa.Column("live", sa.Boolean, nullable=False),
    sa.Index("ix_indexed_documents_path", "base", "path"),
    sqlite_autoincrement=True,
)
passages = sa.Table(
    "passages",
    metadata,
    sa.Column("id", _NUMBER, primary_key=True),
    sa.Column("document", _NUMBER, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("words", sa.Integer, nullable=False),
    sa.Column("page", sa.Integer),
    sa.Column("section", Prose, nullable=False),
    sa.Column("text", Prose, nullable=False),
    sa.Index("ix_passages_document", "document", "number"),
    sqlite_autoincrement=True,
)

_SQLITE_RANK = """
SELECT p.id FROM passage_words w CROSS JOIN passages p ON p.id = w.rowid
CROSS JOIN indexed_documents d ON d.id = p.document
WHERE passage_words MATCH :query AND {allowed} ORDER BY bm25(passage_words) LIMIT :most"""
# BM25, which PostgreSQL lacks. Marking the query's words and filtering by the mark leaves their counts.
_POSTGRESQL_RANK = """
WITH asked AS MATERIALIZED (SELECT tsvector_to_array(to_tsvector('english', :query)) AS terms),
whole AS MATERIALIZED (
    SELECT CAST(sum(d.passages) AS float) AS size,
    greatest(CAST(sum(d.words) AS float) / sum(d.passages), 1) AS mean
    FROM indexed_documents d WHERE {allowed}),
hits AS MATERIALIZED (
    SELECT p.id, p.words, term.lexeme, cardinality(term.positions) AS times
    FROM passage_words w JOIN passages p ON p.id = w.rowid JOIN indexed_documents d ON d.id = p.document,
    unnest(ts_filter(setweight(w.words, 'A', (SELECT terms FROM asked)), '{{a}}')) term
    WHERE w.words @@ (SELECT CAST(string_agg(quote_literal(each), '|') AS tsquery) FROM asked, unnest(terms) each)
    AND {allowed}),
rarity AS (
    SELECT lexeme, ln(1 + (size - count(*) + 0.5) / (count(*) + 0.5)) AS weight
    FROM hits, whole GROUP BY lexeme, size)
SELECT id FROM hits JOIN rarity USING (lexeme), whole GROUP BY id
ORDER BY sum(weight * times / (times + 1.2 * (0.25 + 0.75 * words / mean))) DESC, id LIMIT :most"""

Also = Callable[[AsyncConnection, int, Sequence[int]], Awaitable[None]]
"""Stores more about some passages, in their transaction. It is given the first one's place, and their ids."""


@dataclass(frozen=True, slots=True)
class NewPassage:
    page: int | None
    section: str
    text: str
    terms: list[str]


@dataclass(frozen=True, slots=True)
class Passage:
    id: int
    base: str
    path: str
    title: str
    number: int
    """Its place in the document, from 1."""
    of: int
    page: int | None
    section: str
    text: str


@dataclass(frozen=True)
class Allowed:
    """The documents that a search may rank."""

    bases: Collection[str]
    """Those of these bases, all of them."""
    documents: Collection[int] = ()
    """And these."""

    def sql(self, database: Database) -> tuple[str, dict[str, Any]]:
        """A condition on the documents `d`, and its parameters."""
        if database.shared:
            condition = "d.base = ANY(CAST(:bases AS text[])) OR d.id = ANY(CAST(:ids AS bigint[]))"
            return f"d.live AND ({condition})", {
                "bases": [*self.bases],
                "ids": f"{{{','.join(map(str, self.documents))}}}",
            }
        condition = (
            "d.base IN (SELECT value FROM json_each(:bases)) OR d.id IN (SELECT value FROM json_each(:ids))"
        )
        return f"d.live AND ({condition})", {
            "bases": json.dumps([*self.bases]),
            "ids": json.dumps([*self.documents]),
        }


_PASSAGES = sa.select(
    passages.c.id,
    *documents.c["base", "path", "title"],
    passages.c.number,
    documents.c.passages,
    *passages.c["page", "section", "text"],
).join(documents, sa.and_(documents.c.id == passages.c.document, documents.c.live))


class PassageStore:
    def __init__(self, database: Database) -> None:
        self.database = database
        # A ranking can take long, and must leave connections to the turns.
        self._ranking = asyncio.Semaphore(4 if database.shared else 2)
        words = "to_tsvector('english', :words)" if database.shared else ":words"
        self._add_words = sa.text(f"INSERT INTO {WORDS_INDEX} (rowid, words) VALUES (:id, {words})")

    async def _rows(self, query: sa.Executable, values: dict[str, Any] | None = None) -> Sequence[Any]:
        async with self.database.read() as connection:
            return (await connection.execute(query, values)).all()

    # Reading

    async def rank(self, terms: Sequence[str], allowed: Allowed, most: int) -> list[int]:
        """The ids of the passages that have any of the terms, best first."""
        condition, values = allowed.sql(self.database)
        statement, query = _SQLITE_RANK, " OR ".join(f'"{term}"' for term in terms)
        if self.database.shared:
            statement, query = _POSTGRESQL_RANK, " ".join(terms)
        ranked = sa.text(statement.format(allowed=condition))
        async with self._ranking:
            rows = await self._rows(ranked, values | {"query": query, "most": most}) if terms else ()
        return [row.id for row in rows]

    async def get(self, ids: Sequence[int]) -> list[Passage]:
        """Those that are still there, in the order given."""
        found = {row.id: Passage(*row) for row in await self._rows(_PASSAGES.where(passages.c.id.in_(ids)))}
        return [found[each] for each in ids if each in found]

    async def of_document(
        self, base: str, path: str, start: int = 1, most: int | None = None
    ) -> list[Passage]:
        own = documents.c.base == base, documents.c.path == path, passages.c.number >= start
        return [
            Passage(*row)
            for row in await self._rows(_PASSAGES.where(*own).order_by(passages.c.number).limit(most))
        ]

    async def paths_after(self, document: int) -> Sequence[tuple[int, str, str]]:
        """The id, base and path of every document that is newer than this one."""
        return await self._rows(
            sa.select(*documents.c["id", "base", "path"]).where(documents.c.id > document)
        )

    async def listed(self, base: str, column: str) -> dict[str, str]:
        """One column of a base's documents, by path."""
        query = sa.select(documents.c.path, documents.c[column]).where(
            documents.c.base == base, documents.c.live
        )
        return dict(map(tuple, await self._rows(query)))

    # Writing, by one sync at a time

    async def put(self, new: Sequence[NewPassage], also: Also | None = None, **document: str) -> None:
        """Stores a document in place of its earlier version. A search finds either, never both or a part."""
        totals = {"passages": len(new), "words": sum(len(each.terms) for each in new), "live": False}
        same_path = documents.c.base == document["base"], documents.c.path == document["path"]
        document_id = 0
        for start in range(0, len(new), _AT_ONCE):
            batch = new[start : start + _AT_ONCE]
            async with self.database.write() as connection:
                if not start:
                    added = await connection.execute(
                        documents.insert().returning(documents.c.id), document | totals
                    )
                    document_id = added.scalar_one()
                rows = [
                    {"document": document_id, "number": number, "words": len(each.terms)}
                    | {"page": each.page, "section": each.section, "text": each.text}
                    for number, each in zip(count(start + 1), batch)
                ]
                # Sorted here: asked for their order, SQLAlchemy would send SQLite one row at a time.
                stored = await connection.execute(
                    passages.insert().returning(*passages.c["number", "id"]), rows
                )
                ids = [passage_id for _, passage_id in sorted(map(tuple, stored))]
                words = [
                    {"id": number, "words": " ".join(each.terms)}
                    for number, each in zip(ids, batch, strict=True)
                ]
                await connection.execute(self._add_words, words)
                if also:
                    await also(connection, start, ids)
                if start + _AT_ONCE >= len(new):
                    await connection.execute(
                        documents.update().where(*same_path).values(live=documents.c.id == document_id)
                    )

    async def withdraw(self, base: str, path: str | None = None) -> None:
        """Hides a document, or a whole base, from every search. `sweep` deletes it."""
        own = documents.c.base == base, *([] if path is None else [documents.c.path == path])
        async with self.database.write() as connection:
            await connection.execute(documents.update().where(*own).values(live=False))

    async def sweep(self) -> None:
        """Deletes earlier versions, and what a sync that was cut short had begun."""
        for (document_id,) in await self._rows(sa.select(documents.c.id).where(~documents.c.live)):
            some = sa.select(passages.c.id).where(passages.c.document == document_id).limit(_AT_ONCE)
            left = True
            while left:
                async with self.database.write() as connection:
                    deleted = await connection.execute(passages.delete().where(passages.c.id.in_(some)))
                    if not (left := deleted.rowcount == _AT_ONCE):
                        await connection.execute(documents.delete().where(documents.c.id == document_id))
