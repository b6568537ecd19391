"""The sums behind the console's overview. Each query reads only the rows of its period."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from storage.database import Database
from storage.questions import reasons_since
from storage.tables import approvals, feedback, responses, turns

SAMPLE = 5000
"""A median needs every value in memory, so past this many turns it is taken from an even sample."""


@dataclass
class Totals:
    turns: int = 0
    """Messages and firings. A command, a Stop press, a decision or an expiry counts only if it failed."""
    failed: int = 0
    questions: int = 0
    """Messages that were answered, or that failed."""
    settled: int = 0
    """Of those, the answered ones with no fruitless search, thumbs-down or hand-over."""
    people: int = 0
    cost: float = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    dropped_reasoning: int = 0
    good: int = 0
    bad: int = 0
    waits: list[float] = field(default_factory=list)
    """Seconds from a message to the first text of its reply."""


@dataclass(frozen=True)
class Report:
    buckets: list[Totals]
    whole: Totals
    misses: dict[str, int]
    """Prompt cache misses by the provider's reason, the commonest first."""
    sampled: bool
    open_approvals: int


def _how_many(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.count().filter(condition)


_FAILED = turns.c.status == "failed"
_ANSWERED = (turns.c.status == "done") & (turns.c.kind == "message")
_PEOPLE = sa.func.count(turns.c.person.distinct()).filter(turns.c.kind == "message", turns.c.person != "")
_SUMS: Sequence[tuple[sa.Column[Any], dict[str, sa.ColumnElement[Any]]]] = (
    (
        turns.c.created_at,
        {
            "turns": _how_many(turns.c.kind.in_(("message", "firing")) | _FAILED),
            "failed": _how_many(_FAILED),
            "questions": _how_many(_ANSWERED | (_FAILED & (turns.c.kind == "message"))),
            "settled": _how_many(_ANSWERED),
            "people": _PEOPLE,
        },
    ),
    (
        responses.c.at,
        {
            name: sa.func.coalesce(sa.func.sum(responses.c[name]), 0)
            for name in ("cost", "input_tokens", "cached_tokens", "dropped_reasoning")
        },
    ),
    (feedback.c.at, {"good": _how_many(feedback.c.good), "bad": _how_many(~feedback.c.good)}),
)


async def report(database: Database, edges: Sequence[float]) -> Report:
    """Sums up use between each two edges. The caller gives the edges because a day may have 23 or 25 hours."""
    buckets, whole = [Totals() for _ in edges[1:]], Totals()

    def within(
        at: sa.ColumnElement[Any], start: float = edges[0], end: float = edges[-1]
    ) -> sa.ColumnElement[bool]:
        return sa.and_(at >= start, at < end)

    async with database.read() as connection:
        for at, sums in _SUMS:
            # A range of the index for each bucket, where GROUP BY would sort every row.
            parts = [
                sa.select(sa.literal_column(str(number)), *sums.values()).where(within(at, *span))
                for number, span in enumerate(pairwise(edges))
            ]
            for number, *values in await connection.execute(sa.union_all(*parts)):
                for name, value in zip(sums, values, strict=True):
                    setattr(buckets[number], name, value)
                    setattr(whole, name, getattr(whole, name) + value)
        wanting = sa.select(reasons_since(edges[0]).subquery().c.turn_id)
        # With `+ 0`, a planner starts from those few turns.
        unsettled = sa.select(turns.c.created_at).where(
            turns.c.id.in_(wanting),
            turns.c.status == "done",
            # One that went on in a direct message was counted where it was asked.
            turns.c.kind.in_(("message", "carried")),
            within(turns.c.created_at + 0),
        )
        for asked in await connection.scalars(unsettled):
            for totals in (whole, buckets[bisect_right(edges, asked) - 1]):
                totals.settled = max(totals.settled - 1, 0)
        # Someone who came on two days is one person.
        whole.people = await connection.scalar(sa.select(_PEOPLE).where(within(turns.c.created_at))) or 0
        every = max(1, -(-whole.turns // SAMPLE))
        waits = sa.select(turns.c.created_at, turns.c.first_text_at).where(
            within(turns.c.created_at),
            turns.c.id % every == 0,
            turns.c.kind == "message",
            turns.c.first_text_at.is_not(None),
        )
        for asked, shown in await connection.execute(waits):
            for totals in (whole, buckets[bisect_right(edges, asked) - 1]):
                totals.waits.append(max(shown - asked, 0))
        misses = (
            sa.select(responses.c.miss_reason, sa.func.count())
            .where(within(responses.c.at), responses.c.miss_reason.is_not(None))
            .group_by(responses.c.miss_reason)
            .order_by(sa.func.count().desc(), responses.c.miss_reason)
        )
        reasons = dict((await connection.execute(misses)).all())
        waiting = await connection.scalar(sa.select(sa.func.count()).where(approvals.c.state == "open"))
    return Report(buckets, whole, reasons, every > 1, waiting or 0)
