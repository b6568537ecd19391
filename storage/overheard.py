"""Messages that are kept as context for a thread's next turn, and for `read_channel`."""

import json

import sqlalchemy as sa

from storage.database import Database
from storage.tables import overheard

UNJOINED_DAYS = 30
"""How long a message is kept in a thread that the bot never joined."""

# Built once, since every follow-up in a channel needs it.
_BETWEEN = sa.select(overheard.c.message).where(
    overheard.c.thread_id == sa.bindparam("thread"),
    overheard.c.at > sa.bindparam("after"),
    overheard.c.at <= sa.bindparam("until"),
)
_NEWEST = _BETWEEN.order_by(overheard.c.at.desc()).limit(sa.bindparam("most"))
_OLDEST = _BETWEEN.order_by(overheard.c.at).limit(1)


def _is_in(channel: str) -> sa.ColumnElement[bool]:
    # No text can pass for this, since JSON escapes the quotes in it. LIKE would ignore case on SQLite.
    field = f'"channel":{json.dumps(channel, ensure_ascii=False)}'
    return sa.func.replace(overheard.c.message, field, "") != overheard.c.message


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
        values = {"thread": thread_id, "after": after, "until": until, "most": most + 1}
        async with self._database.read() as connection:
            found = list(await connection.scalars(_NEWEST, values))
            if len(found) > most:
                found[most:] = await connection.scalars(_OLDEST, values)
            return found

    async def in_channel(self, channel: str, after: float, before: float, most: int) -> list[str]:
        """The newest messages before a time, of a channel's threads that have any between the two times."""
        active = sa.select(overheard.c.thread_id).where(
            overheard.c.at.between(after, before), _is_in(channel)
        )
        query = sa.select(overheard.c.message).where(
            overheard.c.thread_id.in_(active.correlate(None)), overheard.c.at <= before
        )
        async with self._database.read() as connection:
            return [*await connection.scalars(query.order_by(overheard.c.at.desc()).limit(most))]

    async def first_in(self, channel: str) -> float | None:
        """When the oldest message of a channel was sent."""
        query = sa.select(overheard.c.at).where(_is_in(channel)).order_by(overheard.c.at).limit(1)
        async with self._database.read() as connection:
            first: float | None = await connection.scalar(query)
            return first
