"""Messages that started no turn, kept as context for the thread's next one."""

import sqlalchemy as sa

from storage.database import Database
from storage.tables import overheard


class Overheard:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, thread_id: str, message_id: str, person: str, at: float, message: str) -> None:
        values = {"thread_id": thread_id, "message_id": message_id, "person": person, "at": at}
        async with self._database.write() as connection:
            insert = self._database.insert(overheard).on_conflict_do_nothing()
            await connection.execute(insert, values | {"message": message})

    async def revise(self, thread_id: str, message_id: str, message: str | None) -> None:
        """Replaces an overheard message, or with None removes it. One that was never kept stays unknown."""
        change = overheard.delete() if message is None else overheard.update().values(message=message)
        async with self._database.write() as connection:
            await connection.execute(
                change.where(overheard.c.thread_id == thread_id, overheard.c.message_id == message_id)
            )

    async def between(self, thread_id: str, after: float, until: float, *, most: int) -> list[str]:
        """The newest `most` messages between two times, and also the oldest, which may have opened the thread."""
        query = sa.select(overheard.c.message).where(
            overheard.c.thread_id == thread_id, overheard.c.at > after, overheard.c.at <= until
        )
        async with self._database.read() as connection:
            found = list(await connection.scalars(query.order_by(overheard.c.at.desc()).limit(most + 1)))
            if len(found) > most:
                found[most:] = await connection.scalars(query.order_by(overheard.c.at).limit(1))
            return found
