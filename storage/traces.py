"""Finds where a person's words are, for `sayso forget`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from storage.approvals import StoredApproval
from storage.automations import automations, triggers
from storage.console import console_threads
from storage.database import Database
from storage.erasure import BATCH, KEPT, Erasure
from storage.hand_overs import hand_overs
from storage.memories import memories
from storage.records import AuditEntry, add_records
from storage.tables import approvals, audit, credentials, events, feedback, overheard, responses, turns
from storage.turns import Queued

FORGOT = "forgot"
"""The kind of an audit entry. Its person is who was forgotten, and its turn the last one erased."""

_NO_END = 2**62


@dataclass(frozen=True)
class Span:
    """A thread's turns between two ids."""

    thread_id: str
    first: int = 0
    last: int = _NO_END

    @property
    def kept(self) -> sa.ColumnElement[bool]:
        return sa.and_(turns.c.thread_id == self.thread_id, turns.c.id.between(self.first, self.last), KEPT)


def _count(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    return sa.select(sa.func.count()).select_from(table).where(*conditions).scalar_subquery()


class Traces:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._erasure = Erasure(database)

    async def _rows(self, query: sa.Executable) -> Sequence[Any]:
        async with self._database.read() as connection:
            return (await connection.execute(query)).all()

    async def _counts(self, **counts: sa.ScalarSelect[int]) -> dict[str, int]:
        (row,) = await self._rows(sa.select(*counts.values()))
        return dict(zip(counts, row, strict=True))

    async def spoke_in(self, person: str) -> list[Queued]:
        """The turns that a person started, that quote them, or for whose approval they gave a reason."""
        own = (
            turns.c.person == person,
            turns.c.kind.in_(("message", "command", "flood", "carried", "signed_in")),
        )
        gave_reason = sa.and_(
            audit.c.kind.in_(("approved", "denied", "withdrawn")), audit.c.digest.is_not(None)
        )
        noted = sa.select(audit.c.turn_id).where(
            audit.c.person == person, sa.or_(audit.c.kind == "quoted", gave_reason)
        )
        found = sa.select(turns.c.id, turns.c.thread_id)
        query = sa.union(found.where(*own), found.where(turns.c.id.in_(noted)))
        return [Queued(*row) for row in await self._rows(query)]

    async def firings_naming(self, person: str) -> dict[Queued, str]:
        """The firings that name a person, with their inputs. No index holds this, so it reads every turn."""
        query = sa.select(*turns.c["id", "thread_id", "input"]).where(
            turns.c.kind == "firing", turns.c.input.contains(f'"{person}"', autoescape=True)
        )
        return {Queued(number, thread): given for number, thread, given in await self._rows(query)}

    async def forgotten_up_to(self, person: str) -> dict[str, int]:
        """By thread, the last turn that was erased to forget them."""
        query = sa.select(audit.c.thread_id, sa.func.max(audit.c.turn_id)).where(
            audit.c.person == person, audit.c.kind == FORGOT
        )
        return {thread: last or 0 for thread, last in await self._rows(query.group_by(audit.c.thread_id))}

    async def forgotten_at(self, people: Collection[str]) -> dict[str, float]:
        query = sa.select(audit.c.person, sa.func.max(audit.c.at)).where(
            audit.c.person.in_(people), audit.c.kind == FORGOT
        )
        return dict(await self._rows(query.group_by(audit.c.person)))

    async def threads_forgotten_at(self) -> dict[str, float]:
        query = sa.select(audit.c.thread_id, sa.func.max(audit.c.at)).where(
            audit.c.person == "", audit.c.kind == FORGOT
        )
        return dict(await self._rows(query.group_by(audit.c.thread_id)))

    async def last_turn(self, span: Span) -> int | None:
        query = sa.select(sa.func.max(turns.c.id)).where(
            turns.c.thread_id == span.thread_id, turns.c.id <= span.last
        )
        last: int | None = (await self._rows(query))[0][0]
        return last

    async def next_batch(self, span: Span) -> list[Queued]:
        query = sa.select(turns.c.id, turns.c.thread_id).where(span.kept).order_by(turns.c.id)
        return [Queued(*row) for row in await self._rows(query.limit(BATCH))]

    async def approvals(self, span: Span) -> list[StoredApproval]:
        query = approvals.select().where(approvals.c.turn_id.in_(sa.select(turns.c.id).where(span.kept)))
        return [StoredApproval(*row) for row in await self._rows(query)]

    async def hand_over_cards(self, span: Span) -> list[str]:
        query = sa.select(hand_overs.c.cards).where(
            hand_overs.c.turn_id.in_(sa.select(turns.c.id).where(span.kept))
        )
        return [cards for (cards,) in await self._rows(query)]

    async def notices_for(self, person: str) -> list[str]:
        """The console's threads that the bot opened for a person."""
        query = sa.select(console_threads.c.id).where(console_threads.c.opened_for == person)
        return [thread for (thread,) in await self._rows(query)]

    async def held_in(self, span: Span) -> dict[str, int]:
        ids = sa.select(turns.c.id).where(span.kept)
        return await self._counts(
            turns=_count(turns, span.kept),
            screenshots=_count(events, events.c.turn_id.in_(ids), events.c.screenshot.is_not(None)),
            approvals=_count(approvals, approvals.c.turn_id.in_(ids)),
            memories=_count(memories, memories.c.turn_id.in_(ids)),
            hand_overs=_count(hand_overs, hand_overs.c.turn_id.in_(ids)),
            responses=_count(responses, responses.c.turn_id.in_(ids), responses.c.response_id.is_not(None)),
            overheard=_count(overheard, overheard.c.thread_id == span.thread_id),
            console_threads=_count(console_threads, console_threads.c.id == span.thread_id),
        )

    async def held_of(self, person: str) -> dict[str, int]:
        """Counts a person's data apart from turns. `overheard` is every message of theirs, in whichever thread."""
        return await self._counts(
            overheard=_count(overheard, overheard.c.person == person),
            credentials=_count(credentials, credentials.c.person == person),
            memories=_count(memories, memories.c.person == person),
            hand_overs=_count(hand_overs, hand_overs.c.helper == person),
            ratings=_count(feedback, feedback.c.person == person),
            schedules=_count(automations, automations.c.owner == person, automations.c.proposal.is_not(None)),
            triggers=_count(triggers, triggers.c.author == person),
        )

    async def remove_own(self, person: str) -> None:
        await self._erasure.delete(overheard, overheard.c.person == person)
        await self._erasure.delete(credentials, credentials.c.person == person)
        await self._erasure.delete(feedback, feedback.c.person == person)
        await self._erasure.delete(memories, memories.c.person == person)
        await self._erasure.delete(hand_overs, hand_overs.c.helper == person)

    async def record(self, entry: AuditEntry) -> None:
        """Stores an erasure's audit entry, and takes the person's id off the erased turns, needed until now."""
        own = turns.update().where(
            turns.c.thread_id == entry.thread_id, turns.c.person == entry.person, ~KEPT
        )
        async with self._database.write() as connection:
            await add_records(connection, [entry])
            await connection.execute(own.where(turns.c.id <= (entry.turn_id or 0)).values(person=""))
