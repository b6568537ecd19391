"""Encrypted values that belong to a person. The key to them is not in the database."""

import time

import sqlalchemy as sa

from storage.database import Database
from storage.tables import credentials


class Credentials:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, key: str) -> tuple[bytes, float | None] | None:
        """A value and when it expires, even if that is past."""
        query = sa.select(credentials.c.value, credentials.c.expires_at).where(credentials.c.key == key)
        async with self._database.read() as connection:
            row = (await connection.execute(query)).first()
            return (row.value, row.expires_at) if row else None

    async def swap(
        self, key: str, old: bytes | None, new: bytes | None, person: str, expires_at: float | None
    ) -> bool:
        """Adds, replaces or deletes a value, if it is still `old`. Of two replicas, only one succeeds."""
        same, values = (
            sa.and_(credentials.c.key == key, credentials.c.value == old),
            {"value": new, "expires_at": expires_at},
        )
        async with self._database.write() as connection:
            if old is None:
                insert = self._database.insert(credentials).values(key=key, person=person, **values)
                return (
                    await connection.scalar(insert.on_conflict_do_nothing().returning(credentials.c.key))
                    is not None
                )
            change = credentials.delete() if new is None else credentials.update().values(values)
            return bool((await connection.execute(change.where(same))).rowcount)

    async def prune(self) -> None:
        async with self._database.write() as connection:
            await connection.execute(credentials.delete().where(credentials.c.expires_at < time.time()))

    async def sample(self) -> tuple[str, bytes] | None:
        """Any one key and its value."""
        async with self._database.read() as connection:
            row = (
                await connection.execute(sa.select(credentials.c.key, credentials.c.value).limit(1))
            ).first()
            return (row.key, row.value) if row else None
