"""Small durable facts by key, for parts that need no table of their own."""

import time
from typing import Any

import sqlalchemy as sa

from storage.database import Database
from storage.tables import memory

SESSION_PREFIX = "session:"


class KeyValues:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, key: str) -> dict[str, Any] | None:
        async with self._database.read() as connection:
            value: dict[str, Any] | None = await connection.scalar(
                sa.select(memory.c.value).where(memory.c.key == key)
            )
            return value

    async def under(self, prefix: str) -> dict[str, dict[str, Any]]:
        query = sa.select(memory.c.key, memory.c.value).where(
            memory.c.key.startswith(prefix, autoescape=True)
        )
        async with self._database.read() as connection:
            return {row.key: row.value for row in await connection.execute(query)}

    async def keys(self, prefix: str) -> list[str]:
        query = sa.select(memory.c.key).where(memory.c.key.startswith(prefix, autoescape=True))
        async with self._database.read() as connection:
            return [*await connection.scalars(query)]

    def putting(self, key: str, value: dict[str, Any]) -> sa.Insert:
        insert = self._database.insert(memory).values(key=key, value=value)
        return insert.on_conflict_do_update(index_elements=["key"], set_={"value": value})

    async def put(self, key: str, value: dict[str, Any]) -> None:
        async with self._database.write() as connection:
            await connection.execute(self.putting(key, value))

    async def claim(self, key: str) -> bool:
        """Claims a key. True for the first caller only, across restarts and replicas."""
        insert = self._database.insert(memory).values(key=key, value={"at": time.time()})
        async with self._database.write() as connection:
            return (
                await connection.scalar(insert.on_conflict_do_nothing().returning(memory.c.key)) is not None
            )

    async def prune_claims(self, prefix: str, before: float) -> None:
        for key, claim in (await self.under(prefix)).items():
            if "at" not in claim:
                # Release 0.1 stored no time, so its claims age from now.
                await self.put(key, {"at": time.time()})
            elif claim["at"] < before:
                await self.delete(key)

    async def delete(self, key: str) -> None:
        async with self._database.write() as connection:
            await connection.execute(memory.delete().where(memory.c.key == key))
