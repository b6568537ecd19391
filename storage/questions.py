"""The questions that the bot did not settle, and the answers that admins have written for them."""

import time
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from storage.database import Database
from storage.tables import Prose, Serial, events, feedback, metadata, turns

UNCITED, HANDED_OVER, DISLIKED = "uncited", "handed_over", "disliked"
_DEALT_WITH = "dealt_with"
_QUESTION_CHARS = 1000
_SEARCHES = {"search_documents", "search_sharepoint"}
"""Kinds of event."""

# No text and no person, so it stays when its turn is erased, and the overview's past does not change.
question_marks = sa.Table(
    "question_marks",
    metadata,
    sa.Column("turn_id", sa.BigInteger, primary_key=True),
    sa.Column("mark", sa.Text, primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
)

written_answers = sa.Table(
    "written_answers",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("base", sa.Text, nullable=False),
    sa.Column("question", Prose, nullable=False),
    sa.Column("answer", Prose, nullable=False),
    sqlite_autoincrement=True,
)


@dataclass(frozen=True)
class Unsettled:
    """A question, with one reason why it is not settled."""

    turn_id: int
    reason: str
    text: str
    profile: str | None
    at: float


@dataclass(frozen=True)
class WrittenAnswer:
    id: int
    base: str
    question: str
    answer: str


def reasons_since(since: float) -> sa.CompoundSelect[int, str]:
    """The turns that were found wanting since a time, each with its reasons."""
    marked = sa.select(question_marks.c.turn_id, question_marks.c.mark)
    disliked = sa.select(feedback.c.turn_id, sa.literal(DISLIKED, sa.Text))
    return sa.union(
        marked.where(question_marks.c.at >= since, question_marks.c.mark != _DEALT_WITH),
        disliked.where(feedback.c.at >= since, ~feedback.c.good),
    )


class Questions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def _mark(self, mark: str, turn_ids: Collection[int]) -> None:
        rows = sa.select(turns.c.id, sa.literal(mark, sa.Text), sa.literal(time.time(), sa.Double))
        insert = self._database.insert(question_marks).from_select(
            ["turn_id", "mark", "at"], rows.where(turns.c.id.in_(turn_ids))
        )
        async with self._database.write() as connection:
            await connection.execute(insert.on_conflict_do_nothing())

    async def note_uncited(self, turn_id: int) -> None:
        """Marks a turn that cites nothing, if it searched the documents and was not carried elsewhere."""
        async with self._database.read() as connection:
            kinds = {*await connection.scalars(sa.select(events.c.kind).where(events.c.turn_id == turn_id))}
        if kinds & _SEARCHES and "carried" not in kinds:
            await self._mark(UNCITED, [turn_id])

    async def deal_with(self, turn_ids: Collection[int]) -> None:
        await self._mark(_DEALT_WITH, turn_ids)

    async def latest(self, thread_id: str, *, after: int, until: int, most: int) -> dict[int, str]:
        """A thread's newest questions between two turns, by turn, oldest first."""
        query = sa.select(turns.c.id, turns.c.question).where(
            turns.c.thread_id == thread_id,
            turns.c.id > after,
            turns.c.id <= until,
            turns.c.kind.in_(("message", "carried")),
            turns.c.question != "",
        )
        async with self._database.read() as connection:
            return dict((await connection.execute(query.order_by(turns.c.id.desc()).limit(most))).all()[::-1])

    async def unsettled(self, since: float, most: int) -> list[Unsettled]:
        """The newest that still have their text, and that no admin has dealt with."""
        reasons = reasons_since(since).subquery()
        dealt_with = sa.exists().where(
            question_marks.c.turn_id == turns.c.id, question_marks.c.mark == _DEALT_WITH
        )
        text = sa.func.substr(turns.c.question, 1, _QUESTION_CHARS)
        query = sa.select(turns.c.id, reasons.c.mark, text, turns.c.profile, turns.c.created_at).where(
            turns.c.id == reasons.c.turn_id,
            turns.c.kind.in_(("message", "carried")),
            turns.c.question != "",
            ~dealt_with,
        )
        async with self._database.read() as connection:
            rows = await connection.execute(query.order_by(turns.c.id.desc()).limit(most))
            return [Unsettled(*row) for row in rows]

    async def answers(self, base: str | None = None) -> list[WrittenAnswer]:
        query = written_answers.select().where(written_answers.c.base == base if base else sa.true())
        async with self._database.read() as connection:
            rows = await connection.execute(query.order_by(written_answers.c.id.desc()))
            return [WrittenAnswer(*row) for row in rows]

    async def add_answer(self, base: str, question: str, answer: str) -> None:
        async with self._database.write() as connection:
            await connection.execute(
                written_answers.insert().values(base=base, question=question, answer=answer)
            )

    async def change_answer(self, number: int, question: str, answer: str) -> None:
        update = written_answers.update().where(written_answers.c.id == number)
        async with self._database.write() as connection:
            await connection.execute(update.values(question=question, answer=answer))

    async def remove_answer(self, number: int) -> None:
        async with self._database.write() as connection:
            await connection.execute(written_answers.delete().where(written_answers.c.id == number))
