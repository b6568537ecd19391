"""Turns, from the stored input to the stored answer, and the threads that they move on."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from storage.batches import Batches
from storage.database import Conflict, Database
from storage.records import Record, add_records
from storage.tables import approvals, chain_items, feedback, spend, threads, turns

# A literal, because SQLite uses a partial index only when it can see the value.
IS_OPEN = turns.c.status == sa.literal_column("'open'")


@dataclass(frozen=True)
class NewTurn:
    key: str
    thread_id: str
    kind: str
    person: str
    person_name: str
    input: str
    question: str
    created_at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Queued:
    """A turn as the engine knows it."""

    id: int
    thread_id: str


@dataclass(frozen=True)
class Accepted:
    turn: Queued
    new: bool
    open: bool = True


@dataclass(frozen=True)
class StoredTurn:
    id: int
    thread_id: str
    input: str
    status: str
    version: int
    progress: str | None
    written: str | None
    stopped_by: int | None
    created_at: float
    thread_state: str | None
    thread_version: int | None


@dataclass(frozen=True)
class Checkpoint:
    """All that one step of a turn changes. It is stored whole or not at all."""

    turn_id: int
    version: int
    turn: dict[str, Any]
    """New values for the turn's columns."""
    thread_id: str
    thread_version: int | None
    thread_state: str | None
    """None when it has not changed."""
    records: Sequence[Record] = ()
    spend: Sequence[dict[str, Any]] = ()
    approval: dict[str, Any] | None = None
    chain_items: tuple[int, Sequence[str]] | None = None
    """How many of the thread's batches of items stay, and those that follow them. None when all stay."""


# The statements that every answer needs are built once: building one costs more than running it.
_STOPPED = sa.select(turns.c.id).where(IS_OPEN, turns.c.stopped_by.is_not(None))
_LOAD = (
    sa.select(
        *turns.c["id", "thread_id", "input", "status", "version", "progress", "written", "stopped_by"],
        turns.c.created_at,
        threads.c.state,
        threads.c.version,
    )
    .outerjoin(threads, threads.c.id == turns.c.thread_id)
    .where(turns.c.id.in_(sa.bindparam("ids", expanding=True)))
)
_BY_KEY = sa.select(turns.c.id, turns.c.thread_id, IS_OPEN).where(turns.c.key == sa.bindparam("key"))
_UPDATE = turns.update().where(turns.c.id == sa.bindparam("turn_id"))
_ADVANCE = _UPDATE.where(turns.c.version == sa.bindparam("was"))
_MOVE_THREAD = threads.update().where(
    threads.c.id == sa.bindparam("thread_id"), threads.c.version == sa.bindparam("was")
)
_ITS_ITEMS = chain_items.c.thread_id == sa.bindparam("thread")
_CHAIN_ITEMS = sa.select(chain_items.c.batch).where(_ITS_ITEMS).order_by(chain_items.c.number)
_CUT_ITEMS = chain_items.delete().where(_ITS_ITEMS, chain_items.c.number >= sa.bindparam("kept"))


class Turns:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.claim_for: str | None = None
        """The replica in whose name `accept` claims a turn."""
        self._add = database.insert(turns).on_conflict_do_nothing().returning(turns.c.key, turns.c.id)
        self._add_threads = database.insert(threads).on_conflict_do_nothing().returning(threads.c.id)
        charge = database.insert(spend)
        self._charge = charge.on_conflict_do_update(
            index_elements=["scope", "day"], set_={"cost": spend.c.cost + charge.excluded.cost}
        )
        self._loads = Batches(self._load_all)
        self._accepts = Batches(self._accept_all)
        self._saves = Batches(self._save_all)

    async def add(self, connection: AsyncConnection, turn: NewTurn) -> Accepted:
        return (await self._add_all(connection, [turn], None))[0]

    async def _add_all(
        self, connection: AsyncConnection, new: Sequence[NewTurn], claimed_by: str | None
    ) -> list[Accepted]:
        rows = [vars(turn) | {"claimed_by": claimed_by} for turn in new]
        ids = {row.key: row.id for row in await connection.execute(self._add, rows)}
        accepted = []
        for turn in new:
            if turn.key in ids:
                accepted.append(Accepted(Queued(ids.pop(turn.key), turn.thread_id), new=True))
            else:
                turn_id, thread_id, is_open = (await connection.execute(_BY_KEY, {"key": turn.key})).one()
                accepted.append(Accepted(Queued(turn_id, thread_id), new=False, open=bool(is_open)))
        return accepted

    async def accept(self, turn: NewTurn, *, stops_earlier: bool = False) -> Accepted:
        return await self._accepts((turn, stops_earlier))

    async def _accept_all(self, batch: Sequence[tuple[NewTurn, bool]]) -> list[Accepted]:
        async with self._database.write() as connection:
            accepted = await self._add_all(connection, [turn for turn, _ in batch], self.claim_for)
            for (_, stops_earlier), each in zip(batch, accepted, strict=True):
                if stops_earlier and each.new:
                    earlier = turns.update().where(
                        turns.c.thread_id == each.turn.thread_id,
                        turns.c.id < each.turn.id,
                        turns.c.stopped_by.is_(None),
                        IS_OPEN,
                    )
                    await connection.execute(earlier.values(stopped_by=each.turn.id))
            return accepted

    async def load(self, turn_id: int) -> StoredTurn | None:
        return await self._loads(turn_id)

    async def _load_all(self, ids: Sequence[int]) -> list[StoredTurn | None]:
        async with self._database.read() as connection:
            found = {row[0]: StoredTurn(*row) for row in await connection.execute(_LOAD, {"ids": ids})}
        return [*map(found.get, ids)]

    async def save(self, point: Checkpoint) -> None:
        """Stores a checkpoint, if turn and thread are unchanged, so that of two replicas only one succeeds."""
        await self._saves(point)

    async def _save_all(self, changes: Sequence[Checkpoint | dict[str, Any]]) -> list[None]:
        """Checkpoints and the ids of messages share a line, as two batches over the same turns could deadlock."""
        points = [each for each in changes if isinstance(each, Checkpoint)]
        by_columns = defaultdict(list)
        for point in points:
            values = {"turn_id": point.turn_id, "was": point.version, "version": point.version + 1}
            by_columns[frozenset(point.turn)].append(values | point.turn)
        async with self._database.write() as connection:
            if written := [each for each in changes if isinstance(each, dict)]:
                await connection.execute(_UPDATE, written)
            for rows in by_columns.values():
                if (await connection.execute(_ADVANCE, rows)).rowcount < len(rows):
                    raise Conflict
            await self._move_threads(connection, [each for each in points if each.thread_state is not None])
            for point in points:
                if point.chain_items:
                    await _put_items(connection, point.thread_id, *point.chain_items)
            await add_records(connection, [record for point in points for record in point.records])
            if charges := [charge for point in points for charge in point.spend]:
                # Replicas share these rows, so all lock them in one order.
                await connection.execute(self._charge, sorted(charges, key=itemgetter("scope", "day")))
            if opened := [point.approval for point in points if point.approval]:
                await connection.execute(approvals.insert(), opened)
        return [None] * len(changes)

    async def _move_threads(self, connection: AsyncConnection, points: Sequence[Checkpoint]) -> None:
        new, known = [], []
        for point in points:
            was = point.thread_version
            values = {"state": point.thread_state, "version": (was or 0) + 1, "updated_at": time.time()}
            if was is None:
                new.append(values | {"id": point.thread_id})
            else:
                known.append(values | {"thread_id": point.thread_id, "was": was})
        if new and len((await connection.scalars(self._add_threads, new)).all()) < len(new):
            raise Conflict
        if known and (await connection.execute(_MOVE_THREAD, known)).rowcount < len(known):
            raise Conflict

    async def remember_written(self, turn_id: int, written: str, last_message: str) -> None:
        await self._saves({"turn_id": turn_id, "written": written, "last_message": last_message})

    async def ending_in(self, last_message: str) -> int | None:
        async with self._database.read() as connection:
            query = sa.select(turns.c.id).where(turns.c.last_message == last_message)
            turn_id: int | None = await connection.scalar(query)
            return turn_id

    async def status_of(self, key: str) -> str | None:
        async with self._database.read() as connection:
            status: str | None = await connection.scalar(sa.select(turns.c.status).where(turns.c.key == key))
            return status

    async def give_up(self, turn_id: int, error: str) -> None:
        values = {"turn_id": turn_id, "status": "failed", "error": error, "finished_at": time.time()}
        async with self._database.write() as connection:
            await connection.execute(_UPDATE.where(IS_OPEN), values)

    async def note_wait(self, turn_id: int, cause: str) -> None:
        """Notes that the turn waits for its platform. Nothing else gives an open turn an error."""
        async with self._database.write() as connection:
            await connection.execute(_UPDATE.where(IS_OPEN), {"turn_id": turn_id, "error": cause})

    async def take_wait(self, turn_id: int) -> bool:
        """Whether the turn has waited for its platform since this was last asked."""
        waited = _UPDATE.where(IS_OPEN, turns.c.error.is_not(None))
        async with self._database.write() as connection:
            return bool((await connection.execute(waited, {"turn_id": turn_id, "error": None})).rowcount)

    async def withdraw(self, thread_id: str, message_id: str) -> Collection[int]:
        """Stops the open turns of a message that was deleted, and returns their ids. Each is its own stop."""
        own = turns.c.thread_id == thread_id, turns.c.key.endswith(f" {message_id}", autoescape=True)
        update = turns.update().where(IS_OPEN, turns.c.kind == "message", *own).values(stopped_by=turns.c.id)
        async with self._database.write() as connection:
            return (await connection.scalars(update.returning(turns.c.id))).all()

    async def is_withdrawn(self, turn_id: int) -> bool:
        stored = await self.load(turn_id)
        return stored is not None and stored.stopped_by == turn_id

    async def speakers(self, thread_id: str, *, up_to: int | None = None) -> set[tuple[str, str]]:
        """Who has started a turn in the thread, with each kind of turn that they started."""
        query = sa.select(turns.c.person, turns.c.kind).distinct().where(turns.c.thread_id == thread_id)
        if up_to is not None:
            query = query.where(turns.c.id <= up_to)
        async with self._database.read() as connection:
            return {(person, kind) for person, kind in await connection.execute(query)}

    async def newest_input(self, thread_id: str) -> str | None:
        """The thread's newest input. Messages and commands come first, as they say how the thread stands now."""
        query = sa.select(turns.c.input).where(turns.c.thread_id == thread_id)
        newest_first = query.order_by(turns.c.kind.in_(("message", "command")).desc(), turns.c.id.desc())
        async with self._database.read() as connection:
            newest: str | None = await connection.scalar(newest_first.limit(1))
            return newest

    async def transcript(
        self, thread_id: str, *, after: int, before: int, most: int
    ) -> list[tuple[str, str]]:
        """What was said and answered in the newest turns between two ids, newest first."""
        query = sa.select(turns.c.said, turns.c.answer).where(
            turns.c.thread_id == thread_id, turns.c.id > after, turns.c.id < before, turns.c.said != ""
        )
        async with self._database.read() as connection:
            rows = await connection.execute(query.order_by(turns.c.id.desc()).limit(most))
            return [(said, answer) for said, answer in rows]

    async def chain_items(self, thread_id: str) -> Sequence[str]:
        async with self._database.read() as connection:
            return (await connection.scalars(_CHAIN_ITEMS, {"thread": thread_id})).all()

    async def ended_by(self, stop: Queued) -> list[tuple[str, str | None]]:
        """The question and the error of each turn that this stop ended."""
        query = sa.select(turns.c.question, turns.c.error).where(
            turns.c.thread_id == stop.thread_id, turns.c.stopped_by == stop.id, turns.c.status == "stopped"
        )
        async with self._database.read() as connection:
            return [
                (question, error) for question, error in await connection.execute(query.order_by(turns.c.id))
            ]

    async def stopped(self) -> Collection[int]:
        """The open turns that somebody has stopped."""
        async with self._database.read() as connection:
            return (await connection.scalars(_STOPPED)).all()

    async def rate(self, turn_id: int, person: str, *, good: bool) -> None:
        values = {"good": good, "at": time.time()}
        insert = self._database.insert(feedback).values(turn_id=turn_id, person=person, **values)
        async with self._database.write() as connection:
            if await connection.scalar(sa.select(turns.c.id).where(turns.c.id == turn_id)):
                await connection.execute(
                    insert.on_conflict_do_update(index_elements=["turn_id", "person"], set_=values)
                )


async def _put_items(connection: AsyncConnection, thread_id: str, kept: int, batches: Sequence[str]) -> None:
    await connection.execute(_CUT_ITEMS, {"thread": thread_id, "kept": kept})
    if rows := [
        {"thread_id": thread_id, "number": n, "batch": batch} for n, batch in enumerate(batches, kept)
    ]:
        await connection.execute(chain_items.insert(), rows)
