"""The open turns of each thread, and which of them a replica has claimed to run outside the queue."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from storage.batches import Batches
from storage.database import Database
from storage.tables import replicas, turns
from storage.turns import IS_OPEN, Queued

Line = dict[Queued, str | None]
"""A thread's open turns, oldest first, each with the replica that has claimed it."""

_OPEN = sa.select(turns.c.id, turns.c.thread_id, turns.c.claimed_by).where(IS_OPEN)
_OPEN_IN = _OPEN.where(turns.c.thread_id.in_(sa.bindparam("threads", expanding=True)))
_RELEASE = turns.update().where(IS_OPEN, turns.c.claimed_by.is_not(None)).values(claimed_by=None)
_RELEASE_ONE = _RELEASE.where(turns.c.id == sa.bindparam("turn_id"))


class Claims:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._reads = Batches(self._read_all)
        self._releases = Batches(self._release_all)

    async def line(self, thread_id: str) -> Line:
        """The thread's line, as it stands after everything that was committed before this call."""
        return await self._reads(thread_id)

    async def _read_all(self, thread_ids: Sequence[str]) -> list[Line]:
        lines = await self.lines(thread_ids)
        return [lines[each] for each in thread_ids]

    async def lines(self, thread_ids: Sequence[str] | None = None) -> defaultdict[str, Line]:
        """The lines of these threads, or of all."""
        async with self._database.read() as connection:
            rows = await connection.execute(
                _OPEN if thread_ids is None else _OPEN_IN, {"threads": thread_ids}
            )
        lines: defaultdict[str, Line] = defaultdict(dict)
        # Sorted here, so that no planner prefers an index over every turn there is.
        for turn_id, thread_id, claimed_by in sorted(map(tuple, rows)):
            lines[thread_id][Queued(turn_id, thread_id)] = claimed_by
        return lines

    async def release(self, turn: Queued) -> None:
        await self._releases(turn.id)

    async def _release_all(self, ids: Sequence[int]) -> list[None]:
        async with self._database.write() as connection:
            await connection.execute(_RELEASE_ONE, [{"turn_id": each} for each in ids])
        return [None] * len(ids)

    async def release_of_dead(self) -> bool:
        """Releases the claims of replicas that have no heartbeat: on SQLite, all. Whether there were any."""
        dead = turns.c.claimed_by.not_in(sa.select(replicas.c.id))
        async with self._database.write() as connection:
            return bool((await connection.execute(_RELEASE.where(dead))).rowcount)
