"""The admin pages' routes. The console's guards stand before every one."""

import asyncio
import json
import math
import re
import secrets
import time
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import get_args
from urllib.parse import quote
from zoneinfo import ZoneInfo

from aiohttp import web
from aiohttp.typedefs import Handler

from adapters.console.admin import configs, knowledge, overview
from adapters.console.admin.formats import Formats
from adapters.console.admin.missing import MissingAnswers
from adapters.console.admin.reading import DirectMessages, wants_direct
from adapters.console.pages import SECTIONS, Section, form_of, refusal, render, words_for
from adapters.console.roles import VIEWER, needs
from bot.approvals.approval import Approval, Decision
from bot.approvals.card import describe, status_text
from bot.automations.controls import Control, Controls
from bot.automations.overview import overview as automations
from bot.config import Config
from bot.draft import SOURCES
from bot.markup.text import visible
from bot.model.sdk import openai
from bot.state.inputs import INPUT
from bot.tools.toolbox import Toolbox
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.toolsets.knowledge.index import Rights
from bot.toolsets.knowledge.local_toolset import MOST_FOUND
from bot.toolsets.knowledge.remote import explain
from bot.words import catalogue
from storage import audit
from storage.approvals import StoredApproval
from storage.database import Database
from storage.history import PAGE, EventLine, History, Show, TurnDetail
from storage.knowledge import KnowledgeRecords
from storage.records import ResponseRecord
from storage.reports import report
from storage.search import MAX_TERMS

_NUMBER = "[0-9]{1,18}"
_ID = f"{{id:{_NUMBER}}}"
_CITED_SECONDS = 24 * 3600
_ID_PREFIXES = ("slack:", "teams:", "console:")
_APPROVALS: dict[str, tuple[str, ...]] = {
    "all": (),
    "open": ("open",),
    "sent": ("sent",),
    "unsent": ("denied", "expired", "withdrawn", "not_sent"),
    "unknown": ("unknown",),
}


class _BadQuery(Exception):
    """A query parameter is invalid. The exception's argument is its name."""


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


def _search(request: web.Request) -> list[str]:
    return "".join(char if char.isprintable() else " " for char in request.query.get("q", "")).split()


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
    def __init__(
        self,
        database: Database,
        config: Config,
        library: KnowledgeBases,
        toolbox: Toolbox,
        to_sync: set[str],
        controls: Controls,
        eval_file: Path,
    ) -> None:
        """`to_sync` takes the names of the bases that an admin wants synced now."""
        self._to_sync = to_sync
        self._controls = controls
        self._database = database
        self._config = config
        self._library = library
        self._toolbox = toolbox
        self._history = History(database)
        self._reading = DirectMessages(self._history)
        self._missing = MissingAnswers(database, config, to_sync, eval_file, self._page)
        self._formats = Formats(ZoneInfo(config.profiles["default"].timezone))

    def add_to(self, app: web.Application) -> None:
        app[SECTIONS] += [
            Section("/admin", "admin.overview", "chart"),
            Section("/admin/turns", "admin.turns", "list"),
            Section("/admin/approvals", "admin.approvals", "shield"),
            Section("/admin/audit", "admin.audit", "file"),
            Section("/admin/automations", "admin.automations", "clock"),
            Section("/admin/knowledge", "admin.knowledge", "book"),
            Section("/admin/missing", "missing.title", "search"),
        ]
        app.middlewares.append(_explain_bad_query)
        app.add_routes(
            [
                web.get("/admin", self._overview),
                web.get("/admin/turns", self._turns),
                web.get(f"/admin/turns/{_ID}", self._turn),
                web.get(f"/admin/screenshots/{_ID}", self._screenshot),
                web.get("/admin/approvals", self._approvals),
                web.get("/admin/audit", self._audit),
                web.get("/admin/automations", self._automations),
                web.post("/admin/automations", self._control),
                web.get("/admin/knowledge", self._knowledge),
                web.post("/admin/knowledge/sync", self._sync),
                web.get("/admin/knowledge/document", self._document),
                *self._missing.routes(),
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
            address=request.rel_url,
            status_text=status_text,
            describe=lambda it, words: describe(it, self._toolbox.executor(it.action), words),
            decision_of=Decision.model_validate_json,
            **values,
        )

    async def _records(
        self, rows: list[StoredApproval]
    ) -> list[tuple[StoredApproval, Approval, float | None]]:
        """Each row with its parsed approval and the time of its decision."""
        decided = await self._history.decided_at([row.id for row in rows])
        return [(row, Approval.of(row), decided.get(row.id)) for row in rows]

    @needs("auditor")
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
            config_trouble=request[VIEWER].has("admin") and await configs.trouble(self._database),
            labels=[self._formats.when(at, "%H:%M" if days == 1 else "%m-%d") for at in edges[:-1]],
            figures=overview.figures(found, words_for(request), self._formats),
            troubled=sum(
                each.last_failed or each.state == "paused"
                for each in await automations(self._database, self._config)
            ),
        )

    @needs("admin")
    async def _turns(self, request: web.Request) -> web.Response:
        terms = _search(request)
        search = " ".join(terms)
        chosen = _choice(request, "show", get_args(Show), "all")
        show: Show = next(each for each in get_args(Show) if each == chosen)
        before = int(_position(request.query["before"])) if "before" in request.query else None
        number = search.removeprefix("#")
        if search.startswith("#") and number.isascii() and number.isdigit():
            raise web.HTTPSeeOther(f"/admin/turns/{number}")
        owner = next((term for term in terms if term.startswith(_ID_PREFIXES)), "")
        words, inside = [term for term in terms if term != owner][:MAX_TERMS], "inside" in request.query
        # Whether a search finds a message tells what is in it.
        open_to = request[VIEWER].own_ids if words and not wants_direct(request) else None
        page = await self._history.turns(
            owner=owner, words=words, inside=inside, show=show, before=before, open_to=open_to
        )
        return self._page(
            request,
            "turns",
            page=page,
            withheld=await self._reading.withheld(request, [turn.id for turn in page.turns]),
            skips_direct=open_to is not None,
            search=search,
            offers_inside=bool(words) and not inside,
            query={"q": search, "show": show}
            | {name: "1" for name in ("inside", "direct") if name in request.query},
            show=show,
            shows=get_args(Show),
            is_first=not before,
        )

    @needs("admin")
    async def _turn(self, request: web.Request) -> web.Response:
        if (detail := await self._history.turn(int(request.match_info["id"]))) is None:
            raise web.HTTPNotFound
        if await self._reading.withheld(request, [detail.turn.id], listed=False):
            return refusal(request, 403, "admin.needs_direct")
        return self._page(
            request,
            "turn",
            detail=detail,
            thread=INPUT.validate_json(detail.input).thread if detail.input else None,
            timeline=_timeline(detail),
            approvals=await self._records(detail.approvals),
            sources=SOURCES.validate_json(detail.sources or "[]"),
        )

    @needs("admin")
    async def _screenshot(self, request: web.Request) -> web.Response:
        if (found := await self._history.screenshot(int(request.match_info["id"]))) is None:
            raise web.HTTPNotFound
        turn_id, image = found
        if await self._reading.withheld(request, [turn_id], listed=False):
            return refusal(request, 403, "admin.needs_direct")
        return web.Response(body=image, content_type="image/png")

    @needs("auditor")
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
            approvals=await self._records(rows[:PAGE]),
            withheld=await self._reading.withheld(request, [row.turn_id for row in rows[:PAGE]]),
            before=f"{rows[PAGE - 1].created_at!r}_{rows[PAGE - 1].id}" if len(rows) > PAGE else None,
            show=show,
            shows=_APPROVALS,
            is_first=not before,
        )

    @needs("auditor")
    async def _audit(self, request: web.Request) -> web.Response:
        terms = _search(request)[:MAX_TERMS]
        before = int(_position(request.query["before"])) if "before" in request.query else None
        found = await audit.newest(self._database, terms, before, PAGE + 1)
        with_text = [entry.turn_id for entry, _ in found[:PAGE] if entry.turn_id and entry.text == "kept"]
        withheld, entries = await self._reading.withheld(request, with_text), []
        for entry, facts in found[:PAGE]:
            # Only a turn tells what kind of thread it is in.
            is_open = entry.turn_id not in withheld if entry.turn_id else not entry.thread_id
            detail = entry.detail if is_open else facts
            entries.append((entry, detail and json.dumps(detail, ensure_ascii=False)))
        return self._page(
            request,
            "audit",
            entries=entries,
            withheld=withheld,
            search=" ".join(terms),
            before=found[PAGE - 1][0].id if len(found) > PAGE else None,
            is_first=not before,
        )

    @needs("admin")
    async def _automations(self, request: web.Request) -> web.Response:
        found, own = await automations(self._database, self._config), request[VIEWER].own_ids
        private = {each.private_to for each in found if each.private_to and each.owner not in own}
        is_shown = await self._reading.shows(request, {thread: [] for thread in private})
        return self._page(
            request,
            "automations",
            automations=found,
            withheld=() if is_shown else private,
            once=secrets.token_hex(8),
        )

    @needs("admin")
    async def _control(self, request: web.Request) -> web.Response:
        form = await form_of(request)
        name, once = str(form.get("name", "")), str(form.get("once") or secrets.token_hex(8))
        control: Control | None = next((each for each in get_args(Control) if each == form.get("do")), None)
        if control is None:
            raise _BadQuery("do")
        if not name.isprintable():
            raise _BadQuery("name")
        if not re.fullmatch(r"[\w-]{1,64}", once):
            raise _BadQuery("once")
        if (outcome := await self._controls.apply(control, name, request[VIEWER].person, once)) != "done":
            return refusal(request, 404 if outcome == "unknown" else 409, f"admin.automation_{outcome}")
        raise web.HTTPSeeOther(f"/admin/automations#of-{quote(name)}")

    def _rights(self, request: web.Request) -> Rights:
        """No role opens a restricted document, or shows its name. Only the token does."""
        viewer = request[VIEWER]
        person = None if viewer.is_operator else viewer.person.id
        return self._library.index.rights_of(person, self._config.knowledge)

    @needs("admin")
    async def _knowledge(self, request: web.Request) -> web.Response:
        search, index = " ".join(_search(request)), self._library.index
        rights, bases = self._rights(request), self._config.knowledge
        local = {name: globs for name, globs in rights.items() if bases[name].is_local}
        found = await index.search(search, local, MOST_FOUND) if search and local else None
        return self._page(
            request,
            "knowledge",
            found=found,
            globs=index.globs,
            to_sync=self._to_sync,
            shelves=await knowledge.shelves(self._library, KnowledgeRecords(self._database), search, rights),
            bases=bases,
            rights=rights,
            has_local=bool(local),
            search=search,
            most=knowledge.MAX_LISTED,
            translated=knowledge.translated,
            profiles=self._config.profiles,
        )

    @needs("admin")
    async def _sync(self, request: web.Request) -> web.Response:
        name = str((await form_of(request)).get("name"))
        if name not in self._config.knowledge or not self._config.knowledge[name].path:
            raise _BadQuery("name")
        self._to_sync.add(name)
        raise web.HTTPSeeOther("/admin/knowledge")

    @needs("member")
    async def _document(self, request: web.Request) -> web.Response:
        name, turn = request.query.get("name", ""), request.query.get("turn", "0")
        if not name.strip("./") or "\0" in name:
            raise _BadQuery("name")
        if not re.fullmatch(_NUMBER, turn):
            raise _BadQuery("turn")
        viewer, detail = request[VIEWER], await self._history.turn(int(turn))
        sources, place = (
            SOURCES.validate_json((detail and detail.sources) or "[]"),
            request.query.get("place", ""),
        )
        cited = [(source.document, source.place) for source in sources]
        citing = detail if (name, place) in cited else None
        # Not for ever, since the document changes, and so do the profiles.
        is_own = (
            citing
            and citing.turn.person in viewer.own_ids
            and time.time() < citing.turn.created_at + _CITED_SECONDS
        )
        if not (is_own or viewer.has("admin")):
            return refusal(request, 403, "admin.not_cited")
        try:
            found = await self._library.read(name, self._rights(request))
        except openai.APIError as error:
            return refusal(request, 502, "admin.document_failed", reason=explain(error))
        if found is None:
            return refusal(request, 404, "admin.document_gone")
        (title, text), reply, number = found, "", 0
        if citing and not await self._reading.withheld(request, [citing.turn.id], listed=False):
            reply, number = citing.reply, cited.index((name, place)) + 1
        shown = await asyncio.to_thread(knowledge.excerpt, text, reply, number)
        return self._page(request, "document", name=name, title=title, text=shown)


@web.middleware
async def _explain_bad_query(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except _BadQuery as error:
        return refusal(request, 400, "admin.bad_query", name=str(error))
