"""Approvals. Every change of state is one conditional update."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from storage.database import Database
from storage.records import Record, add_records
from storage.tables import approvals, events
from storage.turns import NewTurn, Queued, Turns

# These are asked every second, and building one costs as much as running it.
_LATE = sa.or_(approvals.c.expires_at <= sa.bindparam("now"), approvals.c.remind_at <= sa.bindparam("now"))
_DUE = approvals.select().where(approvals.c.state == "open", _LATE)
_STALE = approvals.select().where(approvals.c.stale == sa.true())


@dataclass(frozen=True)
class StoredApproval:
    id: str
    thread_id: str
    turn_id: int
    site: str
    requester: str
    question: str
    state: str
    created_at: float
    expires_at: float
    remind_at: float | None
    decision: str | None
    outcome: str | None
    posted: str | None
    stale: bool
    panel: str | None
    post_at: float | None


@dataclass(frozen=True)
class Moved:
    turn: Queued | None


def _is_as(was: StoredApproval) -> sa.ColumnElement[bool]:
    return sa.and_(
        approvals.c.state == was.state, sa.func.coalesce(approvals.c.panel, "") == (was.panel or "")
    )


class ApprovalStore:
    def __init__(self, database: Database, turns: Turns) -> None:
        self._database = database
        self._turns = turns

    async def _where(self, condition: sa.ColumnElement[bool]) -> list[StoredApproval]:
        return await self._read(approvals.select().where(condition))

    async def _read(self, query: sa.Executable, **values: float) -> list[StoredApproval]:
        async with self._database.read() as connection:
            rows = await connection.execute(query, values)
            return sorted((StoredApproval(*row) for row in rows), key=lambda each: each.created_at)

    async def get(self, approval_id: str) -> StoredApproval | None:
        return next(iter(await self._where(approvals.c.id == approval_id)), None)

    async def open(self) -> list[StoredApproval]:
        return await self._where(approvals.c.state == "open")

    async def due(self, now: float) -> list[StoredApproval]:
        """The open ones whose reminder or expiry has come."""
        return await self._read(_DUE, now=now)

    async def stale(self) -> list[StoredApproval]:
        return await self._read(_STALE)

    async def move(
        self,
        approval_id: str,
        sources: Collection[str],
        target: str,
        *,
        values: dict[str, str],
        records: Sequence[Record],
        turn: NewTurn | None = None,
    ) -> Moved | None:
        """Changes an approval's state, with a decision's turn if any. None if it is in none of `sources`."""
        update = approvals.update().where(approvals.c.id == approval_id, approvals.c.state.in_(sources))
        async with self._database.write() as connection:
            if not (await connection.execute(update.values(state=target, stale=True, **values))).rowcount:
                return None
            await add_records(connection, records)
            return Moved((await self._turns.add(connection, turn)).turn if turn else None)

    async def amend(
        self, was: StoredApproval, panel: str, *, posted: str | None, stale: bool, records: Sequence[Record]
    ) -> bool:
        """Replaces the panel. False if it, or the state, is no longer as it was."""
        update = (
            approvals.update().where(approvals.c.id == was.id, _is_as(was)).values(panel=panel, posted=posted)
        )
        async with self._database.write() as connection:
            if changed := (await connection.execute(update.values(stale=True) if stale else update)).rowcount:
                await add_records(connection, records)
            return bool(changed)

    async def shown(self, was: StoredApproval) -> None:
        """Notes what the cards in chat show. If the approval has moved on since, it stays stale."""
        async with self._database.write() as connection:
            await connection.execute(
                approvals.update().where(approvals.c.id == was.id).values(stale=~_is_as(was))
            )

    async def post_at(self, approval_id: str, at: float | None) -> None:
        async with self._database.write() as connection:
            await connection.execute(
                approvals.update().where(approvals.c.id == approval_id).values(post_at=at)
            )

    async def claim_posting(self, now: float, until: float) -> list[StoredApproval]:
        """The open ones that have cards to post. Nobody else gets them before `until`."""
        due = sa.and_(approvals.c.state == "open", approvals.c.post_at <= now, approvals.c.expires_at > now)
        if not await self._where(due):
            return []
        claim = approvals.update().where(due).values(post_at=until).returning(*approvals.c)
        async with self._database.write() as connection:
            return [StoredApproval(*row) for row in await connection.execute(claim)]

    async def screenshot(self, turn_id: int) -> bytes | None:
        """The turn's last, which is the one that its card was posted with."""
        query = sa.select(events.c.screenshot).where(
            events.c.turn_id == turn_id, events.c.screenshot.is_not(None)
        )
        async with self._database.read() as connection:
            found: bytes | None = await connection.scalar(query.order_by(events.c.id.desc()).limit(1))
            return found

    async def remove_if_erased(self, approval_id: str) -> None:
        """Deletes a row that an erasure has left only for its card to be updated."""
        erased = approvals.delete().where(approvals.c.id == approval_id, approvals.c.requester == "")
        async with self._database.write() as connection:
            await connection.execute(erased)

    async def claim_reminder(self, approval_id: str) -> bool:
        update = approvals.update().where(approvals.c.id == approval_id, approvals.c.remind_at.is_not(None))
        async with self._database.write() as connection:
            return bool((await connection.execute(update.values(remind_at=None))).rowcount)
