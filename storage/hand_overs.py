"""Requests that have been handed over to a person."""

import time
from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from storage.database import Database
from storage.questions import HANDED_OVER, question_marks
from storage.records import AuditEntry, add_records
from storage.tables import Document, Prose, metadata

LIVE = ("proposed", "open", "claimed")
_LEASE_SECONDS = 300

hand_overs = sa.Table(
    "hand_overs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    # It is erased with that turn.
    sa.Column("turn_id", sa.BigInteger, nullable=False, index=True),
    sa.Column("thread_id", sa.Text, nullable=False, index=True),
    sa.Column("person", sa.Text, nullable=False, index=True),
    sa.Column("request", Document, nullable=False),
    # proposed, open, claimed, closed, withdrawn or failed
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("helper", sa.Text, nullable=False, server_default=""),
    sa.Column("helper_name", Prose, nullable=False, server_default=""),
    sa.Column("cards", Document, nullable=False, server_default="{}"),
    sa.Column("sent_at", sa.Double),
    sa.Column("chase_at", sa.Double, index=True),
    # The cards in chat lag behind `state`.
    sa.Column("stale", sa.Boolean, nullable=False, index=True),
    # Until then, one process is drawing them.
    sa.Column("leased_until", sa.Double, nullable=False),
)


@dataclass(frozen=True)
class StoredHandOver:
    id: str
    turn_id: int
    request: str
    state: str
    helper_name: str
    cards: str


_STORED = [hand_overs.c[field.name] for field in fields(StoredHandOver)]


class HandOverStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def _find(self, *conditions: sa.ColumnElement[bool]) -> list[StoredHandOver]:
        async with self._database.read() as connection:
            rows = await connection.execute(sa.select(*_STORED).where(*conditions))
            return [StoredHandOver(*row) for row in rows]

    async def _change(
        self, name: str, *only_if: sa.ColumnElement[bool], **values: Any
    ) -> StoredHandOver | None:
        update = hand_overs.update().where(hand_overs.c.id == name, *only_if).values(values)
        async with self._database.write() as connection:
            row = (await connection.execute(update.returning(*_STORED))).first()
            return StoredHandOver(*row) if row else None

    async def get(self, name: str) -> StoredHandOver | None:
        return next(iter(await self._find(hand_overs.c.id == name)), None)

    async def in_thread(self, thread_id: str, *states: str) -> list[StoredHandOver]:
        return await self._find(hand_overs.c.thread_id == thread_id, hand_overs.c.state.in_(states))

    async def sent_by(self, person: str, since: float) -> int:
        sent = hand_overs.c.sent_at > since, hand_overs.c.state != "failed"
        return len(await self._find(hand_overs.c.person == person, *sent))

    async def propose(
        self, name: str, turn_id: int, thread_id: str, person: str, request: str
    ) -> StoredHandOver:
        """Stores a new one, leased to the caller."""
        row: dict[str, Any] = {
            "id": name,
            "turn_id": turn_id,
            "thread_id": thread_id,
            "person": person,
            "request": request,
        }
        row |= {"state": "proposed", "stale": True, "leased_until": time.time() + _LEASE_SECONDS}
        async with self._database.write() as connection:
            return StoredHandOver(
                *(await connection.execute(hand_overs.insert().returning(*_STORED), row)).one()
            )

    async def move(
        self,
        name: str,
        sources: Collection[str],
        entry: AuditEntry,
        question: int | None = None,
        **values: Any,
    ) -> StoredHandOver | None:
        """Changes the state, if it is among `sources`. `question` is the turn that now needs a person."""
        update = hand_overs.update().where(hand_overs.c.id == name, hand_overs.c.state.in_(sources))
        update = update.values({"stale": True, "chase_at": None} | values)
        async with self._database.write() as connection:
            if (row := (await connection.execute(update.returning(*_STORED))).first()) is None:
                return None
            await add_records(connection, [entry])
            if question:
                mark = {"turn_id": question, "mark": HANDED_OVER, "at": time.time()}
                await connection.execute(self._database.insert(question_marks).on_conflict_do_nothing(), mark)
            return StoredHandOver(*row)

    async def due(self) -> list[StoredHandOver]:
        """Those whose cards are to be drawn, or that are to be chased."""
        now = time.time()
        wanted = sa.or_(hand_overs.c.stale == sa.true(), hand_overs.c.chase_at <= now)
        return await self._find(wanted, hand_overs.c.leased_until <= now)

    async def lease(self, name: str) -> StoredHandOver | None:
        now = time.time()
        free = hand_overs.c.leased_until <= now
        return await self._change(name, hand_overs.c.stale, free, leased_until=now + _LEASE_SECONDS)

    async def keep_cards(self, name: str, cards: str) -> None:
        await self._change(name, cards=cards)

    async def release(self, name: str, *, drawn: str = "", pause: float = 0) -> None:
        """Ends a lease. It stays stale unless `drawn` is still its state."""
        await self._change(name, stale=hand_overs.c.state != drawn, leased_until=time.time() + pause)

    async def claim_chase(self, name: str) -> StoredHandOver | None:
        """Returns it to one caller only, once it is due."""
        return await self._change(
            name, hand_overs.c.chase_at <= time.time(), ~hand_overs.c.stale, chase_at=None
        )

    async def chase_later(self, name: str, seconds: float) -> None:
        await self._change(name, hand_overs.c.state == "open", chase_at=time.time() + seconds)
