"""Past turns and approvals as the console lists them. A page starts from an id, so the last costs as the first."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from storage.approvals import StoredApproval
from storage.database import Database
from storage.records import AuditEntry, ResponseRecord, add_records
from storage.search import matching, terms_of
from storage.tables import approvals, events, feedback, responses, turns
from storage.turns import IS_OPEN

PAGE = 50
SEARCH_SECONDS = 0.5
"""What no index answers is read back through the turns for this long, and the page offers to go on."""
_SLICE = 5000
_INDEXED_SLICE = 100_000
_DECISION = "decision:"
"""Begins the key of the turn that is stored with a decision. The approval's id follows."""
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
    decision: str | None
    """For a decision's turn, whose `person` is the requester."""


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
    reply: str
    sources: str | None
    events: list[EventLine]
    responses: list[ResponseRecord]
    approvals: list[StoredApproval]


_DECIDED_HERE = sa.case((turns.c.kind == "decision", sa.func.substr(turns.c.key, len(_DECISION) + 1)))


def _lines(question: sa.ColumnElement[str]) -> sa.Select[*tuple[Any, ...]]:
    rated = sa.select(sa.func.count()).where(feedback.c.turn_id == turns.c.id)
    return sa.select(
        *turns.c["id", "thread_id", "kind", "person", "person_name", "created_at", "status", "error"],
        *turns.c["profile", "first_text_at", "finished_at", "erased_at"],
        question,
        sa.select(sa.func.sum(responses.c.cost)).where(responses.c.turn_id == turns.c.id).scalar_subquery(),
        rated.where(feedback.c.good).scalar_subquery(),
        rated.where(~feedback.c.good).scalar_subquery(),
        sa.select(approvals.c.decision).where(approvals.c.id == _DECIDED_HERE).scalar_subquery(),
    )


_PREVIEWS = _lines(sa.func.substr(turns.c.question, 1, _PREVIEW_CHARS))
_SHOWN: dict[Show, sa.ColumnElement[bool]] = {
    "all": sa.true(),
    "failed": turns.c.status == "failed",
    "open": IS_OPEN,
    "disliked": sa.exists().where(feedback.c.turn_id == turns.c.id, ~feedback.c.good),
}


def _has_thread(kind: str) -> sa.ColumnElement[bool]:
    # What people wrote cannot look like this, since its quotes are escaped.
    return turns.c.input.contains(f'"kind":"{kind}"')


def _has_thread_named(start: str) -> sa.ColumnElement[bool]:
    return sa.or_(
        *(turns.c.input.contains(f'"external":{each},"name":"{start}') for each in ("true", "false"))
    )


def _is_open_to(own_ids: Collection[str]) -> sa.ColumnElement[bool]:
    """A turn that is not in somebody else's direct or group messages. If that is unknown, it counts as in them."""
    # As in `Thread.is_channel`, but a firing that has no thread yet has no name either.
    unnamed = _has_thread_named('"') & (turns.c.kind != "firing")
    slack_group = turns.c.thread_id.startswith("slack:") & (_has_thread_named("mpdm-") | unnamed)
    in_channel = _has_thread("channel") & ~_has_thread("direct") & ~_has_thread("group") & ~slack_group
    return in_channel | turns.c.person.in_([*filter(None, own_ids)]) | turns.c.erased_at.is_not(None)


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def _rows(self, query: sa.Executable) -> list[Any]:
        async with self._database.read() as connection:
            return [*await connection.execute(query)]

    async def turns(
        self,
        *,
        owner: str = "",
        words: Collection[str] = (),
        inside: bool = False,
        show: Show = "all",
        before: int | None = None,
        open_to: Collection[str] | None = None,
    ) -> TurnPage:
        """A page of turns, newest first. `owner` is a person's or a thread's id. Every word must occur.

        With `inside`, a word may also be the middle of a longer one, which the index does not know. With
        `open_to`, the direct messages of all but these ids are left out.
        """
        terms = [] if inside else terms_of(" ".join(words))
        texts = turns.c["question", "answer", "reply", "person_name", "error"]
        found = sa.select(turns.c.id).where(
            _SHOWN[show],
            sa.true() if open_to is None else _is_open_to(open_to),
            *(
                sa.or_(*(text.icontains(word, autoescape=True) for text in texts))
                for word in words
                if not terms
            ),
        )
        if owner:
            found = found.where(sa.or_(turns.c.person == owner, turns.c.thread_id == owner))
        end = ((await self._rows(sa.select(sa.func.max(turns.c.id))))[0][0] or 0) + 1
        end = top = min(end, before or end)
        is_indexed = bool(owner) or show == "open"
        only_terms = bool(terms) and not owner and show == "all" and open_to is None
        ids: list[int] = []
        give_up = time.monotonic() + SEARCH_SECONDS
        while end > 1 and len(ids) <= PAGE:
            start = 0 if is_indexed or only_terms else max(end - (_INDEXED_SLICE if terms else _SLICE), 0)
            if only_terms and self._database.shared and end == top:
                # PostgreSQL's index has no order, and a common word fills the page from the newest turns.
                start = max(end - _SLICE, 0)
            # With `+ 0`, a planner does not walk every turn in order of id to find the few that an index holds.
            number = turns.c.id + 0 if is_indexed else turns.c.id
            part = found.where(number >= start, number < end).order_by(number.desc())
            if terms:
                most = PAGE + 1 if only_terms else None
                part = part.where(number.in_(matching(self._database, terms, start, end, most)))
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
        shown = sa.func.coalesce(turns.c.reply, turns.c.answer)
        query = _lines(turns.c.question).add_columns(
            *turns.c["input", "said", "sources"], shown, _DECIDED_HERE
        )
        if not (rows := await self._rows(query.where(turns.c.id == turn_id))):
            return None
        *line, given, said, sources, reply, decided = rows[0]
        its_approvals = approvals.select().where(
            sa.or_(approvals.c.turn_id == turn_id, approvals.c.id == decided)
        )
        timeline = sa.select(*events.c["id", "at", "kind", "text"], events.c.screenshot.is_not(None))
        charged = sa.select(*(column for column in responses.c if column.name != "id"))
        return TurnDetail(
            TurnLine(*line),
            given,
            said,
            reply,
            sources,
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
                for row in await self._rows(its_approvals.order_by(approvals.c.created_at))
            ],
        )

    async def direct(self, turn_ids: Collection[int], own_ids: Collection[str]) -> dict[int, str]:
        """Those of the turns that are in other people's direct messages, with their threads."""
        query = sa.select(*turns.c["id", "thread_id"]).where(turns.c.id.in_(turn_ids), ~_is_open_to(own_ids))
        return dict(await self._rows(query))

    async def record(self, *entries: AuditEntry) -> None:
        if entries:
            async with self._database.write() as connection:
                await add_records(connection, entries)

    async def decided_at(self, approval_ids: Collection[str]) -> dict[str, float]:
        keys = [_DECISION + each for each in approval_ids]
        return dict(
            await self._rows(sa.select(_DECIDED_HERE, turns.c.created_at).where(turns.c.key.in_(keys)))
        )

    async def screenshot(self, event_id: int) -> tuple[int, bytes] | None:
        """The picture, after its turn's id."""
        rows = await self._rows(sa.select(*events.c["turn_id", "screenshot"]).where(events.c.id == event_id))
        return (rows[0].turn_id, rows[0].screenshot) if rows and rows[0].screenshot else None

    async def approvals(
        self, states: Collection[str], before: tuple[float, str] | None
    ) -> list[StoredApproval]:
        """A page of approvals, newest first, plus one if there are more. `before` is a time of asking and an id."""
        query = approvals.select().where(approvals.c.state.in_(states) if states else sa.true())
        if before:
            at, approval_id = before
            query = query.where(
                approvals.c.created_at <= at,
                sa.or_(approvals.c.created_at < at, approvals.c.id < approval_id),
            )
        newest_first = query.order_by(approvals.c.created_at.desc(), approvals.c.id.desc())
        return [StoredApproval(*row) for row in await self._rows(newest_first.limit(PAGE + 1))]
