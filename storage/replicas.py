"""Heartbeats. They use the database's clock, so that replicas need not agree on the time."""

import sqlalchemy as sa

from storage.database import Database
from storage.tables import replicas

_NOW = sa.extract("epoch", sa.func.clock_timestamp())


class Heartbeats:
    """PostgreSQL only."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def beat(self, replica: str) -> dict[str, float]:
        """Returns how many seconds each replica has been silent."""
        insert = self._database.insert(replicas).values(id=replica, beat_at=_NOW)
        async with self._database.write() as connection:
            await connection.execute(
                insert.on_conflict_do_update(index_elements=["id"], set_={"beat_at": _NOW})
            )
            rows = await connection.execute(sa.select(replicas.c.id, _NOW - replicas.c.beat_at))
            return {name: float(silence) for name, silence in rows}

    async def retire(self, replica: str) -> None:
        """Lets the others take over its turns at once."""
        async with self._database.write() as connection:
            await connection.execute(replicas.update().where(replicas.c.id == replica).values(beat_at=0))

    async def forget(self, replica: str) -> None:
        async with self._database.write() as connection:
            await connection.execute(replicas.delete().where(replicas.c.id == replica))
