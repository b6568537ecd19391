"""Where each automation stands, the triggers that wait for it to fire, and the keys that it has seen."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from storage.database import Database
from storage.records import AuditEntry, add_records
from storage.tables import Document, Prose, Serial, metadata, turns
from storage.turns import Accepted, NewTurn, Turns

automations = sa.Table(
    "automations",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("channel", sa.Text, nullable=False, index=True),
    sa.Column("owner", sa.Text, index=True),
    # Only a schedule from chat has one. The others are defined in the config.
    sa.Column("proposal", Document),
    # Set until the owner confirms the proposal.
    sa.Column("expires_at", sa.Double),
    # The cron line and time zone by which `due_at` was reckoned.
    sa.Column("timetable", sa.Text, nullable=False, server_default=""),
    sa.Column("due_at", sa.Double, index=True),
    # When the cooldowns of all firings so far will have passed.
    sa.Column("rested_at", sa.Double, nullable=False, server_default="0"),
    sa.Column("paused", sa.Text),
    sa.Column("tried_at", sa.Double, nullable=False, server_default="0"),
    sa.Column("last_turn", sa.BigInteger),
    sqlite_autoincrement=True,
)

triggers = sa.Table(
    "triggers",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("automation", sa.Text, nullable=False),
    # The firing that took it. The row goes when that firing ends.
    sa.Column("turn_id", sa.BigInteger),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("title", Prose, nullable=False),
    sa.Column("payload", Prose, nullable=False),
    sa.Column("thread_key", sa.Text),
    sa.Column("thread", Document),
    sa.Column("author", sa.Text),
    sa.Index(None, "automation", "turn_id"),
    sqlite_autoincrement=True,
)

keys = sa.Table(
    "automation_keys",
    metadata,
    sa.Column("automation", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("expires_at", sa.Double, nullable=False, index=True),
    # Null for a key that only tells duplicates.
    sa.Column("thread", Document),
)


@dataclass(frozen=True)
class StoredAutomation:
    id: int
    name: str
    channel: str
    owner: str | None
    proposal: str | None
    expires_at: float | None
    timetable: str
    due_at: float | None
    rested_at: float
    paused: str | None
    tried_at: float
    last_turn: int | None


@dataclass(frozen=True)
class Trigger:
    """A webhook call, or a message that matched."""

    at: float
    title: str
    payload: str
    thread_key: str | None = None
    thread: str | None = None
    author: str | None = None


@dataclass(frozen=True)
class Activity:
    last_run: float | None
    status: str | None
    error: str | None
    waiting: int


def _is_waiting(name: object) -> sa.ColumnElement[bool]:
    return sa.and_(triggers.c.automation == name, triggers.c.turn_id.is_(None))


def _count_waiting(name: object) -> sa.Select[int]:
    return sa.select(sa.func.count()).select_from(triggers).where(_is_waiting(name))


def _change(name: str, /, **values: Any) -> sa.Update:
    return automations.update().where(automations.c.name == name).values(**values)


_CONFIRMED = automations.c.expires_at.is_(None)
_FROM_CHAT = automations.c.proposal.is_not(None)


class AutomationStore:
    def __init__(self, database: Database, turns: Turns) -> None:
        self._database = database
        self._turns = turns

    async def _rows(self, *conditions: sa.ColumnElement[bool]) -> list[StoredAutomation]:
        async with self._database.read() as connection:
            rows = await connection.execute(automations.select().where(*conditions))
            return sorted((StoredAutomation(*row) for row in rows), key=lambda row: row.id)

    async def get(self, name: str) -> StoredAutomation | None:
        return next(iter(await self._rows(automations.c.name == name)), None)

    async def confirmed(self) -> list[StoredAutomation]:
        return await self._rows(_CONFIRMED)

    async def owned_by(self, person: str) -> list[StoredAutomation]:
        return await self._rows(_CONFIRMED, automations.c.owner == person)

    async def posting_in(self, channel: str) -> list[StoredAutomation]:
        return await self._rows(_CONFIRMED, automations.c.channel == channel)

    async def due(self, by: float) -> list[StoredAutomation]:
        return await self._rows(automations.c.due_at <= by)

    async def activity(self) -> dict[str, Activity]:
        waiting = _count_waiting(automations.c.name).scalar_subquery()
        query = sa.select(automations.c.name, *turns.c["created_at", "status", "error"], waiting)
        async with self._database.read() as connection:
            rows = await connection.execute(query.outerjoin(turns, turns.c.id == automations.c.last_turn))
            return {name: Activity(*rest) for name, *rest in rows}

    async def put(self, name: str, /, **values: Any) -> None:
        insert = self._database.insert(automations).values(name=name, **values)
        async with self._database.write() as connection:
            await connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=values))

    async def change(self, name: str, /, **values: Any) -> None:
        async with self._database.write() as connection:
            await connection.execute(_change(name, **values))

    async def set_paused(
        self, row: StoredAutomation, paused: str | None, audit: AuditEntry | None = None, /, **values: Any
    ) -> bool:
        """Pauses or resumes. False if someone else has done either since the row was read."""
        change = _change(row.name, paused=paused, **values)
        async with self._database.write() as connection:
            unchanged = automations.c.paused.is_not_distinct_from(row.paused)
            changed = bool((await connection.execute(change.where(unchanged))).rowcount)
            if changed and audit:
                await add_records(connection, [audit])
            return changed

    async def postpone(self, row: StoredAutomation, /, **values: Any) -> None:
        """Puts off a firing, unless the automation has fired, or been paused or resumed, since the row was read."""
        unchanged = (
            automations.c[key].is_not_distinct_from(vars(row)[key]) for key in ("paused", "last_turn")
        )
        async with self._database.write() as connection:
            await connection.execute(_change(row.name, **values).where(*unchanged))

    # Schedules from chat

    async def confirm(self, row: StoredAutomation, due_at: float, most: int, entry: AuditEntry) -> bool:
        """Confirms a proposed schedule. False if the owner has `most` already. A repeat changes nothing."""
        own = automations.select().where(automations.c.owner == row.owner, _FROM_CHAT)
        async with self._database.write() as connection:
            rows = (await connection.execute(own.order_by(automations.c.id).with_for_update())).all()
            if sum(each.expires_at is None and each.id != row.id for each in rows) >= most:
                return False
            change = _change(row.name, expires_at=None, due_at=due_at).where(~_CONFIRMED)
            if (await connection.execute(change)).rowcount:
                await add_records(connection, [entry])
            return True

    async def remove(self, name: str, entry: AuditEntry) -> None:
        async with self._database.write() as connection:
            if (await connection.execute(automations.delete().where(automations.c.name == name))).rowcount:
                await add_records(connection, [entry])

    async def forget(self, person: str) -> None:
        """Removes a person's schedules from chat, and messages of theirs that wait for a firing."""
        async with self._database.write() as connection:
            await connection.execute(automations.delete().where(automations.c.owner == person, _FROM_CHAT))
            await connection.execute(triggers.delete().where(triggers.c.author == person))

    # Triggers and firings. Each write locks the automation's row first, so that replicas take turns.

    async def add_trigger(
        self, name: str, trigger: Trigger, *, unless_seen: Mapping[str, float], most: int
    ) -> Literal["accepted", "duplicate", "full"]:
        """Queues a trigger. `unless_seen` has its keys, each with the time until which it marks a duplicate."""
        seen = sa.select(keys.c.key).where(
            keys.c.automation == name, keys.c.key.in_(unless_seen), keys.c.expires_at > trigger.at
        )
        async with self._database.write() as connection:
            await connection.execute(_change(name, due_at=sa.func.coalesce(automations.c.due_at, trigger.at)))
            if unless_seen and await connection.scalar(seen):
                return "duplicate"
            if (await connection.execute(_count_waiting(name))).scalar_one() >= most:
                return "full"
            await self._keep(connection, name, unless_seen, None)
            await connection.execute(triggers.insert(), vars(trigger) | {"automation": name})
            return "accepted"

    async def waiting(self, name: str, *, payloads: int) -> dict[int, Trigger]:
        """The triggers that wait, by id, oldest first. Only the newest few come with their payload."""
        newest = sa.select(triggers.c.id).where(_is_waiting(name)).order_by(triggers.c.id.desc())
        payload = sa.case(
            (triggers.c.id.in_(newest.limit(payloads).correlate(None)), triggers.c.payload), else_=""
        )
        query = sa.select(
            *triggers.c["id", "at", "title"], payload, *triggers.c["thread_key", "thread", "author"]
        )
        async with self._database.read() as connection:
            rows = await connection.execute(query.where(_is_waiting(name)).order_by(triggers.c.id))
            return {number: Trigger(*rest) for number, *rest in rows}

    async def rest(self, name: str) -> None:
        """Clears the automation's due time, unless a trigger has come meanwhile."""
        async with self._database.write() as connection:
            await connection.execute(_change(name, name=name))
            await connection.execute(_change(name, due_at=None).where(~sa.exists().where(_is_waiting(name))))

    async def fire(
        self,
        name: str,
        turn: NewTurn,
        taken: Collection[int],
        audit: AuditEntry | None = None,
        /,
        **values: Any,
    ) -> Accepted | None:
        """Stores a firing's turn, whose unique key decides who fires. None if the automation has been removed."""
        async with self._database.write() as connection:
            if not (await connection.execute(_change(name, **values))).rowcount:
                return None
            accepted = await self._turns.add(connection, turn)
            if accepted.new:
                await connection.execute(_change(name, last_turn=accepted.turn.id))
                took = triggers.update().where(_is_waiting(name), triggers.c.id.in_(taken))
                await connection.execute(took.values(turn_id=accepted.turn.id))
                if audit:
                    await add_records(connection, [replace(audit, turn_id=accepted.turn.id)])
            return accepted

    async def put_back(self, name: str, turn_id: int, due_at: float, *, since: float) -> None:
        """Requeues the triggers, from `since` on, of a firing that could not be posted. A later one takes them."""
        own = triggers.update().where(
            triggers.c.automation == name, triggers.c.turn_id == turn_id, triggers.c.at >= since
        )
        async with self._database.write() as connection:
            await connection.execute(_change(name, due_at=due_at))
            await connection.execute(own.values(turn_id=None))

    async def requeue_behind(self, name: str, turn_id: int) -> bool:
        """Requeues a firing's triggers if earlier ones were, or "resolved" would be posted before "firing".

        True also if it has none left, as when it did this before a crash.
        """
        its = sa.and_(triggers.c.automation == name, triggers.c.turn_id == turn_id)
        first = sa.select(sa.func.min(triggers.c.id)).where(its).correlate(None).scalar_subquery()
        overtaken = sa.exists().where(_is_waiting(name), triggers.c.id < first).correlate(None)
        async with self._database.write() as connection:
            await connection.execute(_change(name, name=name))
            if not await connection.scalar(sa.select(overtaken | first.is_(None))):
                return False
            await connection.execute(triggers.update().where(its).values(turn_id=None))
            return True

    async def drop_triggers(self, name: str, turn_id: int) -> None:
        own = triggers.delete().where(triggers.c.automation == name, triggers.c.turn_id == turn_id)
        async with self._database.write() as connection:
            await connection.execute(own)

    async def threads_of(self, name: str, thread_keys: Sequence[str], now: float) -> dict[str, str]:
        query = sa.select(keys.c.key, keys.c.thread).where(
            keys.c.automation == name, keys.c.key.in_(thread_keys), keys.c.expires_at > now
        )
        async with self._database.read() as connection:
            return {row.key: row.thread for row in await connection.execute(query)}

    async def keep_thread(self, name: str, thread_keys: Collection[str], thread: str, until: float) -> None:
        async with self._database.write() as connection:
            await self._keep(connection, name, dict.fromkeys(thread_keys, until), thread)

    async def _keep(
        self, connection: AsyncConnection, name: str, until: Mapping[str, float], thread: str | None
    ) -> None:
        insert = self._database.insert(keys)
        newer = {column: insert.excluded[column] for column in ("expires_at", "thread")}
        if until:
            await connection.execute(
                insert.on_conflict_do_update(index_elements=["automation", "key"], set_=newer),
                [
                    {"automation": name, "key": key, "expires_at": at, "thread": thread}
                    for key, at in until.items()
                ],
            )

    async def prune(self, now: float) -> None:
        is_open = sa.exists().where(turns.c.id == triggers.c.turn_id, turns.c.status == "open")
        async with self._database.write() as connection:
            await connection.execute(automations.delete().where(automations.c.expires_at < now))
            await connection.execute(keys.delete().where(keys.c.expires_at < now))
            await connection.execute(triggers.delete().where(triggers.c.turn_id.is_not(None), ~is_open))
