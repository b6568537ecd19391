"""Past turns and approvals as the console lists them. A page starts from an id, so the last costs as the first."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from storage.approvals import StoredApproval
from storage.database import Database
from storage.records import ResponseRecord
from storage.tables import approvals, events, feedback, responses, turns
from storage.turns import IS_OPEN

PAGE = 50
SEARCH_SECONDS = 0.5
"""No index holds the text, so a search reads back through the turns for this long, and offers to go on."""
_SLICE = 5000
_PREVIEW_CHARS = 300

Show = Literal["all", "failed", "open", "disliked"]


@dataclass(frozen=True)
class TurnLine:
    id: int
    thread_id: str
    kind: str
    person: str
    person_name: str
    created_at: float
    status: str
    error: str | None
    profile: str | None
    first_text_at: float | None
    finished_at: float | None
    erased_at: float | None
    question: str
    cost: float | None
    good: int
    bad: int


@dataclass(frozen=True)
class TurnPage:
    turns: list[TurnLine]
    before: int | None = None
    """Where the next page starts, if there may be one."""
    searched_to: float | None = None
    """Set if the search ran out of time before the page was full."""


@dataclass(frozen=True)
class EventLine:
    id: int
    at: float
    kind: str
    text: str
    has_screenshot: bool


@dataclass(frozen=True)
class TurnDetail:
    turn: TurnLine
    input: str
    said: str
    answer: str
    events: list[EventLine]
    responses: list[ResponseRecord]
    approvals: list[StoredApproval]


def _lines(question: sa.ColumnElement[str]) -> sa.Select[*tuple[Any, ...]]:
    rated = sa.select(sa.func.count()).where(feedback.c.turn_id == turns.c.id)
    return sa.select(
        *turns.c["id", "thread_id", "kind", "person", "person_name", "created_at", "status", "error"],
        *turns.c["profile", "first_text_at", "finished_at", "erased_at"],
        question,
        sa.select(sa.func.sum(responses.c.cost)).where(responses.c.turn_id == turns.c.id).scalar_subquery(),
        rated.where(feedback.c.good).scalar_subquery(),
        rated.where(~feedback.c.good).scalar_subquery(),
    )


_PREVIEWS = _lines(sa.func.substr(turns.c.question, 1, _PREVIEW_CHARS))
_SHOWN: dict[Show, sa.ColumnElement[bool]] = {
    "all": sa.true(),
    "failed": turns.c.status == "failed",
    "open": IS_OPEN,
    "disliked": sa.exists().where(feedback.c.turn_id == turns.c.id, ~feedback.c.good),
}


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def _rows(self, query: sa.Executable) -> list[Any]:
        async with self._database.read() as connection:
            return [*await connection.execute(query)]

    async def turns(
        self, *, owner: str = "", words: Collection[str] = (), show: Show = "all", before: int | None = None
    ) -> TurnPage:
        """Newest first. `owner` is a person's or a thread's id. Every word must occur."""
        texts = turns.c["question", "answer", "person_name", "error"]
        found = sa.select(turns.c.id).where(
            _SHOWN[show],
            *(sa.or_(*(text.icontains(word, autoescape=True) for text in texts)) for word in words),
        )
        if owner:
            found = found.where(sa.or_(turns.c.person == owner, turns.c.thread_id == owner))
        end = ((await self._rows(sa.select(sa.func.max(turns.c.id))))[0][0] or 0) + 1
        end = min(end, before or end)
        is_indexed = bool(owner) or show == "open"
        ids: list[int] = []
        give_up = time.monotonic() + SEARCH_SECONDS
        while end > 1 and len(ids) <= PAGE:
            start = 0 if is_indexed else max(end - _SLICE, 0)
            # With `+ 0`, a planner does not walk every turn in order of id to find the few that an index holds.
            number = turns.c.id + 0 if is_indexed else turns.c.id
            part = found.where(number >= start, number < end).order_by(number.desc())
            ids += [row.id for row in await self._rows(part.limit(PAGE + 1 - len(ids)))]
            end = start
            if time.monotonic() >= give_up:
                break
        shown = _PREVIEWS.where(turns.c.id.in_(ids[:PAGE])).order_by(turns.c.id.desc())
        lines = [TurnLine(*row) for row in await self._rows(shown)]
        if len(ids) > PAGE:
            return TurnPage(lines, lines[-1].id)
        if end <= 1:
            return TurnPage(lines)
        reached = sa.select(turns.c.created_at).where(turns.c.id >= end).order_by(turns.c.id).limit(1)
        return TurnPage(lines, end, (await self._rows(reached))[0].created_at)

    async def turn(self, turn_id: int) -> TurnDetail | None:
        query = _lines(turns.c.question).add_columns(*turns.c["input", "said", "answer"])
        if not (rows := await self._rows(query.where(turns.c.id == turn_id))):
            return None
        *line, given, said, answer = rows[0]
        timeline = sa.select(*events.c["id", "at", "kind", "text"], events.c.screenshot.is_not(None))
        charged = sa.select(*(column for column in responses.c if column.name != "id"))
        return TurnDetail(
            TurnLine(*line),
            given,
            said,
            answer,
            [
                EventLine(*row)
                for row in await self._rows(timeline.where(events.c.turn_id == turn_id).order_by(events.c.id))
            ],
            [
                ResponseRecord(**row._asdict())
                for row in await self._rows(charged.where(responses.c.turn_id == turn_id))
            ],
            [
                StoredApproval(*row)
                for row in await self._rows(approvals.select().where(approvals.c.turn_id == turn_id))
            ],
        )

    async def screenshot(self, event_id: int) -> bytes | None:
        rows = await self._rows(sa.select(events.c.screenshot).where(events.c.id == event_id))
        return rows[0].screenshot if rows else None

    async def approvals(
        self, states: Collection[str], before: tuple[float, str] | None
    ) -> list[StoredApproval]:
        """Newest first: a page, and one more if there is one. `before` is a time of asking and an id."""
        query = approvals.select().where(approvals.c.state.in_(states) if states else sa.true())
        if before:
            at, approval_id = before
            query = query.where(
                approvals.c.created_at <= at,
                sa.or_(approvals.c.created_at < at, approvals.c.id < approval_id),
            )
        newest_first = query.order_by(approvals.c.created_at.desc(), approvals.c.id.desc())
        return [StoredApproval(*row) for row in await self._rows(newest_first.limit(PAGE + 1))]
