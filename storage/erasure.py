"""Removes text. Every write is one small transaction, and none touches a thread that has work in flight.

An open card is no such work: it is withdrawn. Its row stays, without words or a requester, until chat shows that.
"""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from storage.automations import triggers
from storage.console import console_entries, console_files, console_threads
from storage.database import Database
from storage.hand_overs import hand_overs
from storage.memories import memories
from storage.records import AuditEntry, add_records
from storage.search import drop_erased_words
from storage.tables import (
    approvals,
    audit_texts,
    chain_items,
    deletions,
    events,
    overheard,
    responses,
    threads,
    turns,
)
from storage.turns import IS_OPEN, Queued

BATCH = 50
"""Turns in one transaction. Each may have dozens of screenshots."""
_ROWS = 200

KEPT = turns.c.erased_at.is_(None)
_BUSY = sa.union(
    sa.select(turns.c.thread_id).where(IS_OPEN),
    sa.select(approvals.c.thread_id).where(approvals.c.state.in_(("approved", "claimed"))),
    sa.select(approvals.c.thread_id).where(approvals.c.stale == sa.true(), approvals.c.requester != ""),
)
# The row stays: its key refuses a redelivery, and the charts count it.
_BLANK = {
    **dict.fromkeys(("person_name", "input", "question", "said", "answer"), ""),
    **dict.fromkeys(("progress", "written", "reply", "sources")),
}
_UNTITLED = "…"

Blank = Callable[[str], dict[str, str]]
"""Given an open approval's question, the columns that it has once it is withdrawn."""


@dataclass(frozen=True)
class Cut:
    """A thread whose turns up to `last` are being erased."""

    state: str
    last: int
    has_text: bool
    """Some other turn of it keeps its text."""
    withdrew: bool = False
    """Its open card went with them."""


@dataclass(frozen=True)
class Erased:
    turns: int = 0
    busy: set[str] = field(default_factory=set)
    """The threads that were left alone."""


async def _withdraw(connection: AsyncConnection, card: sa.Row[Any], blank: Blank) -> None:
    withdraw = approvals.update().where(approvals.c.id == card.id)
    await connection.execute(
        withdraw.values(state="withdrawn", stale=True, requester="", **blank(card.question))
    )
    detail = {"approval": card.id, "site": card.site, "requester": card.requester, "cause": "erased"}
    await add_records(connection, [AuditEntry("withdrawn", "", card.thread_id, card.turn_id, detail)])


class Erasure:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def busy(self) -> set[str]:
        async with self._database.read() as connection:
            return set(await connection.scalars(_BUSY))

    async def older(self, before: float, after: tuple[float, int]) -> dict[tuple[float, int], Queued]:
        """The next turns that still have their text, oldest first, each under the `after` that skips it."""
        at, number = after
        query = sa.select(*turns.c["created_at", "id", "thread_id"]).where(
            KEPT,
            turns.c.created_at < before,
            turns.c.created_at >= at,
            sa.or_(turns.c.created_at > at, turns.c.id > number),
        )
        async with self._database.read() as connection:
            rows = await connection.execute(query.order_by(turns.c.created_at, turns.c.id).limit(BATCH))
            return {(row.created_at, row.id): Queued(row.id, row.thread_id) for row in rows}

    async def erase(self, batch: Sequence[Queued], restate: Callable[[Cut], str], blank: Blank) -> Erased:
        """Erases the turns and gives their threads the state that `restate` makes, together or not at all."""
        named, now = {turn.thread_id for turn in batch}, time.time()
        lock = threads.update().where(threads.c.id.in_(named)).values(version=threads.c.version)
        async with self._database.write() as connection:
            # Locked before the check, so that a turn which starts now finds its thread moved and reads it again.
            locked = (await connection.execute(lock.returning(threads.c.id, threads.c.state))).all()
            # Also locked, so that a click is either seen by the check or finds its card withdrawn.
            is_open = sa.and_(approvals.c.thread_id.in_(named), approvals.c.state == "open")
            cards = (await connection.execute(approvals.select().where(is_open).with_for_update())).all()
            busy = named.intersection(await connection.scalars(_BUSY))
            free = sorted((turn for turn in batch if turn.thread_id not in busy), key=lambda turn: turn.id)
            ids, last = [turn.id for turn in free], {turn.thread_id: turn.id for turn in free}
            await connection.execute(
                turns.update().where(turns.c.id.in_(ids)).values(erased_at=now, **_BLANK)
            )
            cards = [card for card in cards if card.turn_id <= last.get(card.thread_id, 0)]
            for card in cards:
                await _withdraw(connection, card, blank)
            await connection.execute(
                approvals.delete().where(approvals.c.turn_id.in_(ids), approvals.c.requester != "")
            )
            for table in (events, audit_texts, memories, hand_overs):
                await connection.execute(table.delete().where(table.c.turn_id.in_(ids)))
            stored = sa.and_(responses.c.turn_id.in_(ids), responses.c.response_id.is_not(None))
            to_delete = sa.select(responses.c.response_id, sa.literal(now, sa.Double)).where(stored)
            await connection.execute(
                self._database.insert(deletions)
                .from_select(["response_id", "at"], to_delete)
                .on_conflict_do_nothing()
            )
            await connection.execute(responses.update().where(stored).values(response_id=None))
            remains = sa.exists().where(turns.c.thread_id == threads.c.id, KEPT)
            with_text = set(
                await connection.scalars(sa.select(threads.c.id).where(threads.c.id.in_(last), remains))
            )
            withdrew = {card.thread_id for card in cards}
            if states := [
                {
                    "thread": name,
                    "state": restate(Cut(state, last[name], name in with_text, name in withdrew)),
                }
                for name, state in locked
                if name in last
            ]:
                move = threads.update().where(threads.c.id == sa.bindparam("thread"))
                await connection.execute(move.values(version=threads.c.version + 1), states)
                # A state changes only by losing its chain.
                was = {row.id: row.state for row in locked}
                moved = [each["thread"] for each in states if each["state"] != was[each["thread"]]]
                await connection.execute(chain_items.delete().where(chain_items.c.thread_id.in_(moved)))
            return Erased(len(ids), busy)

    async def delete(self, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
        """Deletes the matching rows and counts them. It goes in batches, so that other writes get their turn."""
        key, count = table.primary_key.columns, 0
        while True:
            # Found by a read, since finding them can take far longer than deleting them.
            async with self._database.read() as connection:
                rows = (await connection.execute(sa.select(*key).where(*conditions).limit(_ROWS))).all()
            if not rows:
                return count
            one = table.delete().where(*(column == sa.bindparam(f"its_{column.name}") for column in key))
            keys: list[dict[str, Any]] = [{f"its_{k}": v for k, v in row._asdict().items()} for row in rows]
            async with self._database.write() as connection:
                await connection.execute(one, keys)
            count += len(rows)

    async def overheard(self, before: float, *, joined_too: bool) -> int:
        joined = sa.exists().where(turns.c.thread_id == overheard.c.thread_id)
        spared = overheard.c.thread_id.in_(_BUSY) if joined_too else joined
        return await self.delete(overheard, overheard.c.at < before, ~spared)

    async def waiting_triggers(self, before: float) -> int:
        return await self.delete(triggers, triggers.c.at < before, triggers.c.turn_id.is_(None))

    async def console(self, before: float) -> int:
        """Deletes the console's old entries and files. A thread's title is its first message, so it goes too."""
        idle = console_threads.c.id.not_in(_BUSY)
        its_entries = sa.exists().where(console_entries.c.thread_id == console_threads.c.id)
        untitle = console_threads.update().where(idle, its_entries.where(console_entries.c.at < before))
        async with self._database.write() as connection:
            await connection.execute(untitle.values(title=_UNTITLED))
        count = 0
        for table in (console_entries, console_files):
            count += await self.delete(table, table.c.at < before, table.c.thread_id.not_in(_BUSY))
        await self.delete(console_threads, console_threads.c.updated_at < before, idle, ~its_entries)
        return count

    async def messages_in(self, thread_ids: Collection[str]) -> None:
        """Deletes what was overheard in these threads, and all that the console shows of them."""
        for table in (overheard, console_entries, console_files):
            await self.delete(table, table.c.thread_id.in_(thread_ids))
        await self.delete(console_threads, console_threads.c.id.in_(thread_ids))

    # The responses that the provider has yet to delete

    async def deletions(self, after: str, most: int) -> Sequence[str]:
        query = sa.select(deletions.c.response_id).where(deletions.c.response_id > after)
        async with self._database.read() as connection:
            return (await connection.scalars(query.order_by(deletions.c.response_id).limit(most))).all()

    async def count_deletions(self) -> int:
        async with self._database.read() as connection:
            return await connection.scalar(sa.select(sa.func.count()).select_from(deletions)) or 0

    async def deleted(self, response_ids: Collection[str]) -> None:
        async with self._database.write() as connection:
            await connection.execute(deletions.delete().where(deletions.c.response_id.in_(response_ids)))

    async def give_up_deletions(self, before: float) -> int:
        return await self.delete(deletions, deletions.c.at < before)

    async def flush(self) -> None:
        """Clears SQLite's search index and write-ahead log of erased text, which they hold until overwritten."""
        if self._database.file:
            await drop_erased_words(self._database)
            async with self._database.read() as connection:
                await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
