"""Heartbeats. They use the database's clock, so that replicas need not agree on the time.

A replica is alive for as long as it has a row. Once that is deleted, its name never comes back.
"""

import sqlalchemy as sa

from storage.database import Database
from storage.tables import replicas

_NOW = sa.extract("epoch", sa.func.clock_timestamp())


class Heartbeats:
    """Records which replicas are alive. PostgreSQL only."""

    def __init__(self, database: Database, replica: str) -> None:
        self._database = database
        self._replica = replica

    async def join(self) -> None:
        await self._change(replicas.insert().values(id=self._replica, beat_at=_NOW))
        self._database.replica = self._replica

    async def beat(self) -> bool:
        """Records that this replica is alive. False if it has been taken for dead."""
        return bool(
            await self._change(replicas.update().where(replicas.c.id == self._replica).values(beat_at=_NOW))
        )

    async def leave(self) -> None:
        await self._change(replicas.delete().where(replicas.c.id == self._replica))

    async def remove_silent(self, seconds: float) -> list[str]:
        # One that froze in the middle of a beat has its row locked, and waiting would hold up our own beat.
        silent = sa.select(replicas.c.id).where(
            replicas.c.beat_at < _NOW - seconds, replicas.c.id != self._replica
        )
        return await self._change(
            replicas.delete().where(replicas.c.id.in_(silent.with_for_update(skip_locked=True)))
        )

    async def alive(self) -> set[str]:
        async with self._database.read() as connection:
            return set(await connection.scalars(sa.select(replicas.c.id)))

    async def _change(self, statement: sa.Insert | sa.Update | sa.Delete) -> list[str]:
        async with self._database.write(fenced=False) as connection:
            return list(await connection.scalars(statement.returning(replicas.c.id)))
