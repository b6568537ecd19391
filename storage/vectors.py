"""Ranks passages by meaning: with pgvector on PostgreSQL, and with NumPy on SQLite. Both look at every vector.

Its table is made at first use, since pgvector may be missing where nobody needs it.
"""

import asyncio
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from storage.database import Database
from storage.passages import Allowed

Vectors = npt.NDArray[np.float32]
"""One in each row, of length 1."""

_SQLITE = [
    "CREATE TABLE IF NOT EXISTS passage_vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    "CREATE TRIGGER IF NOT EXISTS passage_vector_removed AFTER DELETE ON passages "
    "BEGIN DELETE FROM passage_vectors WHERE id = old.id; END",
]
_POSTGRESQL = [
    "CREATE EXTENSION IF NOT EXISTS vector",
    "CREATE TABLE IF NOT EXISTS passage_vectors "
    "(id bigint PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector vector NOT NULL)",
]
_OF_MODEL = "JOIN indexed_documents d ON d.id = p.document WHERE d.embeddings = :model"
_JOINED = f"FROM passage_vectors v JOIN passages p ON p.id = v.id {_OF_MODEL}"


class NoPgvector(Exception):
    """The server lacks the extension, or our user may not create it."""


class OtherVectors(Exception):
    """The stored vectors have another length than the query's: another model answers to the same name."""


class VectorStore:
    def __init__(self, database: Database, model: str) -> None:
        """Only vectors that this model has made are compared."""
        self._database, self._model = database, model
        self._loading = asyncio.Lock()
        self._ids, self._documents = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._matrix: Vectors = np.zeros((0, 0), np.float32)

    async def prepare(self) -> None:
        async with self._database.write() as connection:
            try:
                for statement in _POSTGRESQL if self._database.shared else _SQLITE:
                    await connection.exec_driver_sql(statement)
            except (sa.exc.ProgrammingError, sa.exc.NotSupportedError) as error:
                raise NoPgvector(str(error.orig).partition("\n")[0]) from None

    async def add(
        self, vectors: Vectors, connection: AsyncConnection, start: int, ids: Sequence[int]
    ) -> None:
        shared = self._database.shared
        insert = (
            f"INSERT INTO passage_vectors VALUES (:id, {'CAST(:vector AS vector)' if shared else ':vector'})"
        )
        rows = [
            {"id": number, "vector": str(vector.tolist()) if shared else vector.tobytes()}
            for number, vector in zip(ids, vectors[start:], strict=False)
        ]
        await connection.execute(sa.text(insert), rows)

    async def rank(self, vector: Vectors, allowed: Allowed, most: int) -> list[int]:
        """The ids of the nearest passages, best first. Raises `OtherVectors`."""
        try:
            return await self._rank(vector, allowed, most)
        except (ValueError, sa.exc.DataError):
            raise OtherVectors from None

    async def _rank(self, vector: Vectors, allowed: Allowed, most: int) -> list[int]:
        condition, values = allowed.sql(self._database)
        values |= {"model": self._model}
        async with self._database.read() as connection:
            permitted = sa.text(
                f"SELECT d.id FROM indexed_documents d WHERE d.embeddings = :model AND {condition}"
            )
            if not (documents := (await connection.scalars(permitted, values)).all()):
                return []
            if self._database.shared:
                nearest = f"SELECT v.id {_JOINED} AND {condition} "
                nearest += "ORDER BY v.vector <#> CAST(:vector AS vector) LIMIT :most"
                return [
                    *await connection.scalars(
                        sa.text(nearest), values | {"vector": str(vector.tolist()), "most": most}
                    )
                ]
            await self._load(connection)
        scores = np.where(np.isin(self._documents, documents), self._matrix @ vector, -np.inf)
        return [int(self._ids[at]) for at in np.argsort(-scores)[:most] if scores[at] > -np.inf]

    async def _load(self, connection: AsyncConnection) -> None:
        """Reads the vectors that are new, and then drops those of removed documents."""
        async with self._loading:
            newer = sa.text(f"SELECT v.id, p.document, v.vector {_JOINED} AND v.id > :newest ORDER BY v.id")
            newest = int(self._ids[-1]) if len(self._ids) else 0
            if not (
                rows := (await connection.execute(newer, {"model": self._model, "newest": newest})).all()
            ):
                return
            there = (await connection.scalars(sa.text("SELECT id FROM indexed_documents"))).all()
            kept, (ids, documents, vectors) = np.isin(self._documents, there), zip(*rows, strict=True)
            added = np.frombuffer(b"".join(vectors), np.float32).reshape(len(rows), -1)
            self._matrix = np.concatenate([self._matrix[kept], added]) if kept.any() else added
            self._ids, self._documents = (
                np.append(self._ids[kept], ids),
                np.append(self._documents[kept], documents),
            )
