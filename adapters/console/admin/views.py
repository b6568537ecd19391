"""The admin pages' routes. The console's guards stand before every one."""

import math
from collections.abc import Collection
from datetime import datetime
from typing import get_args
from zoneinfo import ZoneInfo

from aiohttp import web
from aiohttp.typedefs import Handler

from adapters.console.admin import overview
from adapters.console.admin.formats import Formats
from adapters.console.pages import SECTIONS, Section, refusal, render, words_for
from bot.approvals.card import request_line, standing
from bot.approvals.states import Approval
from bot.automations.overview import overview as automations
from bot.config import Config
from bot.inputs import INPUT
from bot.knowledge.library import Library
from bot.text import visible
from bot.words import catalogue
from storage.database import Database
from storage.history import PAGE, EventLine, History, Show, TurnDetail
from storage.records import ResponseRecord
from storage.reports import report

MAX_SEARCH_CHARS = 300
MAX_SEARCH_WORDS = 8

_ID = "{id:[0-9]{1,18}}"
_ID_PREFIXES = ("slack:", "teams:", "console:")
_APPROVALS: dict[str, tuple[str, ...]] = {
    "all": (),
    "open": ("open",),
    "sent": ("sent",),
    "unsent": ("denied", "expired", "withdrawn", "not_sent"),
    "unknown": ("unknown",),
}


class _BadQuery(Exception):
    """Its argument is the parameter's name."""


def _choice(request: web.Request, name: str, choices: Collection[str], default: str) -> str:
    if (chosen := request.query.get(name, default)) not in choices:
        raise _BadQuery(name)
    return chosen


def _position(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < 2**53:
        raise _BadQuery("before")
    return number


def _timeline(detail: TurnDetail) -> list[EventLine | ResponseRecord]:
    # A response's failure is noted when it happens, and again if it ends the turn.
    repeated = {
        later.id
        for earlier, later in zip(detail.events, detail.events[1:], strict=False)
        if later is detail.events[-1] and later.kind == earlier.kind == "error" and later.text == earlier.text
    }
    lines: list[EventLine | ResponseRecord] = [event for event in detail.events if event.id not in repeated]
    return sorted([*lines, *detail.responses], key=lambda line: line.at)


class AdminPages:
    def __init__(self, database: Database, config: Config, library: Library) -> None:
        self._database = database
        self._config = config
        self._library = library
        self._history = History(database)
        self._formats = Formats(ZoneInfo(config.profiles["default"].timezone))

    def add_to(self, app: web.Application) -> None:
        app[SECTIONS] += [
            Section("/admin", "admin.overview", "chart"),
            Section("/admin/turns", "admin.turns", "list"),
            Section("/admin/approvals", "admin.approvals", "shield"),
            Section("/admin/automations", "admin.automations", "clock"),
            Section("/admin/knowledge", "admin.knowledge", "book"),
        ]
        app.middlewares.append(_explain_bad_query)
        app.add_routes(
            [
                web.get("/admin", self._overview),
                web.get("/admin/turns", self._turns),
                web.get(f"/admin/turns/{_ID}", self._turn),
                web.get(f"/admin/screenshots/{_ID}", self._screenshot),
                web.get("/admin/approvals", self._approvals),
                web.get("/admin/automations", self._automations),
                web.get("/admin/knowledge", self._knowledge),
            ]
        )

    def _page(self, request: web.Request, name: str, /, **values: object) -> web.Response:
        return render(
            request,
            f"admin/{name}.html",
            status=200,
            fmt=self._formats,
            known=catalogue(),
            visible=visible,
            standing=standing,
            request_line=request_line,
            **values,
        )

    async def _overview(self, request: web.Request) -> web.Response:
        days = int(_choice(request, "days", [*map(str, overview.DAYS)], str(overview.DEFAULT_DAYS)))
        edges = overview.edges(datetime.now(self._formats.zone), days)
        found = await report(self._database, edges)
        return self._page(
            request,
            "overview",
            days=days,
            periods=overview.DAYS,
            report=found,
            labels=[self._formats.when(at, "%H:%M" if days == 1 else "%m-%d") for at in edges[:-1]],
            figures=overview.figures(found, words_for(request), self._formats),
            troubled=sum(
                each.last_failed or each.state == "paused"
                for each in await automations(self._database, self._config)
            ),
        )

    async def _turns(self, request: web.Request) -> web.Response:
        search = request.query.get("q", "").strip()
        terms = search.split()
        if (
            len(search) > MAX_SEARCH_CHARS
            or len(terms) > MAX_SEARCH_WORDS
            or not all(map(str.isprintable, terms))
        ):
            return refusal(request, 400, "admin.bad_search", words=MAX_SEARCH_WORDS, chars=MAX_SEARCH_CHARS)
        chosen = _choice(request, "show", get_args(Show), "all")
        show: Show = next(each for each in get_args(Show) if each == chosen)
        before = int(_position(request.query["before"])) if "before" in request.query else None
        number = search.removeprefix("#")
        if search.startswith("#") and number.isascii() and number.isdigit():
            raise web.HTTPSeeOther(f"/admin/turns/{number}")
        owner = next((term for term in terms if term.startswith(_ID_PREFIXES)), "")
        words = [term for term in terms if term != owner]
        page = await self._history.turns(owner=owner, words=words, show=show, before=before)
        return self._page(
            request, "turns", page=page, search=search, show=show, shows=get_args(Show), is_first=not before
        )

    async def _turn(self, request: web.Request) -> web.Response:
        if (detail := await self._history.turn(int(request.match_info["id"]))) is None:
            raise web.HTTPNotFound
        return self._page(
            request,
            "turn",
            detail=detail,
            thread=INPUT.validate_json(detail.input).thread if detail.input else None,
            timeline=_timeline(detail),
            approvals=[(row, Approval.of(row)) for row in detail.approvals],
        )

    async def _screenshot(self, request: web.Request) -> web.Response:
        if (image := await self._history.screenshot(int(request.match_info["id"]))) is None:
            raise web.HTTPNotFound
        return web.Response(body=image, content_type="image/png")

    async def _approvals(self, request: web.Request) -> web.Response:
        show, before = _choice(request, "show", _APPROVALS, "all"), None
        if "before" in request.query:
            at, _, approval_id = request.query["before"].partition("_")
            if not approval_id.isalnum():
                raise _BadQuery("before")
            before = (_position(at), approval_id)
        rows = await self._history.approvals(_APPROVALS[show], before)
        return self._page(
            request,
            "approvals",
            approvals=[(row, Approval.of(row)) for row in rows[:PAGE]],
            before=f"{rows[PAGE - 1].created_at!r}_{rows[PAGE - 1].id}" if len(rows) > PAGE else None,
            show=show,
            shows=_APPROVALS,
            is_first=not before,
        )

    async def _automations(self, request: web.Request) -> web.Response:
        return self._page(request, "automations", automations=await automations(self._database, self._config))

    async def _knowledge(self, request: web.Request) -> web.Response:
        return self._page(
            request, "knowledge", bases=await self._library.status(), profiles=self._config.profiles
        )


@web.middleware
async def _explain_bad_query(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except _BadQuery as error:
        return refusal(request, 400, "admin.bad_query", name=str(error))
