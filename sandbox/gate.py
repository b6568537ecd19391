"""Pauses every request of one Chromium, and lets it go, aborts it or holds it, as the policy says.

The CDP session is never detached and Fetch is never disabled: either would send what is held.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from playwright.async_api import CDPSession
from playwright.async_api import Error as BrowserError

from sandbox.basic_auth import BasicAuth
from sandbox.journal import Journal
from sandbox.policy import is_autosave, judge, replaces
from sandbox.proxy import Obstacle, Proxy
from sandbox.request import MAX_BODY_BYTES, Request
from sandbox.tasks import Tasks, attempt
from sandbox.wire import Delivery, GateEntry, SiteRules, Verdict

MAX_WAITING = 20
ANSWER_SECONDS = 60

Event = dict[str, Any]


@dataclass(eq=False)
class Paused:
    id: str
    request: Request


class Gate:
    def __init__(
        self,
        session: CDPSession,
        rules: SiteRules,
        proxy: Proxy,
        journal: Journal,
        tasks: Tasks,
        on_hold: Callable[[Request], None],
    ) -> None:
        self._session = session
        self._rules = rules
        self._proxy = proxy
        self._journal = journal
        self._tasks = tasks
        self._on_hold = on_hold
        self._muted: set[tuple[str, str, str]] = set()
        self._answers: dict[str, asyncio.Future[Event]] = {}
        self._redirected: dict[str, Request] = {}
        self._refused: set[str] = set()
        self._writing = asyncio.Lock()
        self._kept_back: list[str] = []
        self.waiting: list[Paused] = []
        """Held, and not yet in a hold that an approver can see."""
        self.login_secrets: Collection[str] | None = None
        self.basic = BasicAuth()
        self.page_charset = "utf-8"

    async def open(self) -> None:
        self._session.on("Fetch.requestPaused", self._paused)
        self._session.on("Fetch.authRequired", self._challenged)
        await self._session.send(
            "Fetch.enable", {"patterns": [{"urlPattern": "*"}], "handleAuthRequests": True}
        )

    def _challenged(self, event: Event) -> None:
        self._tasks.spawn(self._session.send("Fetch.continueWithAuth", self.basic.answer(event)))

    def _paused(self, event: Event) -> None:
        request_id = event["requestId"]
        if "responseStatusCode" in event or "responseErrorReason" in event:
            if answer := self._answers.pop(request_id, None):
                answer.set_result(event)
            else:
                self._let_go(request_id)
            return
        paused = Paused(request_id, Request.paused(event, self.page_charset))
        request = paused.request
        verdict = judge(self._rules, request, self.login_secrets)
        approved = self._redirected.pop(event.get("redirectedRequestId", ""), None)
        if verdict == "pass":
            self._pass(request_id)
            return
        if verdict == "held" and approved and _follows(approved, request):
            self._tasks.spawn(self._follow(paused))
            return
        if verdict == "held":
            verdict = self._hold(paused)
        else:
            self._explain(verdict, request)
        self._record(verdict, request)
        if verdict in ("read", "login"):
            self._pass(request_id)
        elif verdict != "held":
            self._tasks.spawn(self._abort(paused))

    def _record(self, verdict: Verdict, request: Request) -> None:
        path = request.path[:500] if verdict != "refused" else "/"
        self._journal.record(
            GateEntry(method=request.method, origin=request.origin, path=path, verdict=verdict)
        )

    def _explain(self, verdict: Verdict, request: Request) -> None:
        if verdict == "denied":
            self._not_sent(request, "the site's rules forbid it")
        # Most pages ask for fonts and analytics elsewhere; once is enough to hear about that.
        elif verdict == "refused" and (request.kind == "Document" or request.origin not in self._refused):
            if len(self._refused) < 1000:
                self._refused.add(request.origin)
            self._journal.remark(f"{request.origin} was blocked: it is not one of this site's origins.")

    def _not_sent(self, request: Request, why: str) -> None:
        self._journal.remark(f"{request.method} {request.path[:200]} was not sent: {why}.")

    def _hold(self, paused: Paused) -> Verdict:
        request = paused.request
        if self.login_secrets is not None:
            self._not_sent(request, "if the login needs it, an admin must list it under login.writes")
            return "dropped"
        if request.shape in self._muted:
            self._not_sent(request, "an approver denied requests like it")
            return "dropped"
        if request.data is None:
            self._not_sent(
                request, f"its body is a stream or over {MAX_BODY_BYTES >> 20} MB, so nobody can check it"
            )
            return "denied"
        if is_autosave(self._rules, request):
            for older in list(self.waiting):
                if replaces(self._rules, request, older.request):
                    self.waiting.remove(older)
                    self._tasks.spawn(self._abort(older))
        weight = sum(len(other.request.data or b"") for other in (*self.waiting, paused))
        if len(self.waiting) >= MAX_WAITING or weight > 2 * MAX_BODY_BYTES:
            self._not_sent(request, "too many writes are waiting already")
            return "dropped"
        self.waiting.append(paused)
        self._on_hold(request)
        return "held"

    def _let_go(self, request_id: str) -> None:
        self._tasks.spawn(self._session.send("Fetch.continueRequest", {"requestId": request_id}))

    def _pass(self, request_id: str) -> None:
        if self._writing.locked():
            self._kept_back.append(request_id)
        else:
            self._let_go(request_id)

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """Holds other requests back during a write, since each could leave a used connection for it to go down."""
        try:
            async with self._writing:
                yield
        finally:
            while self._kept_back:
                self._let_go(self._kept_back.pop(0))

    async def _follow(self, paused: Paused) -> None:
        async with self._alone():
            await self._proxy.retire_connections()
            if (sent := await self._send(paused)) and (event := await self._answer(*sent)):
                self._let_go(event["requestId"])

    async def _abort(self, paused: Paused) -> None:
        # Any other reason replaces the page, and what was typed into it, with an error page.
        await attempt(
            self._session.send("Fetch.failRequest", {"requestId": paused.id, "errorReason": "Aborted"}), 5
        )

    async def _is_wanted(self, paused: Paused) -> bool:
        """Whether the page still waits for it. Chromium has no event for this, but forgets the id."""
        try:
            await self._session.send("Fetch.getResponseBody", {"requestId": paused.id})
        except BrowserError as error:
            return "Invalid InterceptionId" not in error.message and "closed" not in error.message
        return True

    async def prune(self) -> None:
        for paused in list(self.waiting):
            if not await self._is_wanted(paused) and paused in self.waiting:
                self.waiting.remove(paused)
                self._not_sent(paused.request, "the page gave it up before anyone could be asked")

    def mute(self, shapes: Iterable[tuple[str, str, str]]) -> None:
        self._muted.update(shapes)

    def take(self) -> list[Paused]:
        taken, self.waiting = self.waiting, []
        return taken

    async def drop(self, held: list[Paused], stop_asking: bool) -> None:
        """Aborts held requests, and the page's repeats of them, so that nobody is asked the same again."""
        if stop_asking:
            self.mute(paused.request.shape for paused in held)
        alike = [
            other
            for other in self.waiting
            if other.request.shape in self._muted or any(paused.request == other.request for paused in held)
        ]
        self.waiting = [other for other in self.waiting if other not in alike]
        await asyncio.gather(*map(self._abort, [*held, *alike]))

    async def release(self, held: list[Paused], deliveries: list[Delivery]) -> None:
        """Sends the requests in order, keeping `deliveries` true at every moment in case the browser dies.

        The page sees no answer until the last is in, since it may navigate away from the rest on the first.
        """
        answered = []
        async with self._alone():
            for index, paused in enumerate(held):
                await self._proxy.retire_connections()
                connections = self._proxy.connections[paused.request.origin]
                deliveries[index] = Delivery(state="unknown")
                sent = await self._send(paused)
                event = await self._answer(*sent) if sent else {}
                if event:
                    answered.append(event["requestId"])
                if sent and "responseStatusCode" in event:
                    deliveries[index] = self._delivered(sent[0], event)
                elif not sent or (event and self._proxy.connections[paused.request.origin] == connections):
                    deliveries[index] = Delivery(state="not_sent")
                    obstacle = self._proxy.obstacles.get(paused.request.origin, Obstacle("no connection"))
                    self._not_sent(paused.request, obstacle.why if sent else "the page had given it up")
        for request_id in answered:
            await attempt(self._session.send("Fetch.continueRequest", {"requestId": request_id}), 5)

    async def _send(self, approved: Paused) -> tuple[Paused, asyncio.Future[Event]] | None:
        """Lets the request go or, if the page gave that up and tried again, the very same one."""
        for paused in [approved, *(other for other in self.waiting if other.request == approved.request)]:
            if paused in self.waiting:
                self.waiting.remove(paused)
            answer = self._answers[paused.id] = asyncio.get_running_loop().create_future()
            try:
                await self._session.send(
                    "Fetch.continueRequest", {"requestId": paused.id, "interceptResponse": True}
                )
                return paused, answer
            except BrowserError as error:
                del self._answers[paused.id]
                if "Invalid InterceptionId" not in error.message:
                    raise
        return None

    async def _answer(self, paused: Paused, answer: asyncio.Future[Event]) -> Event:
        deadline = time.monotonic() + ANSWER_SECONDS
        while time.monotonic() < deadline:
            await asyncio.wait([answer], timeout=1)
            if answer.done() or not await self._is_wanted(paused):
                break
        self._answers.pop(paused.id, None)
        return answer.result() if answer.done() else {}

    def _delivered(self, paused: Paused, event: Event) -> Delivery:
        status = event["responseStatusCode"]
        headers = {header["name"].lower(): header["value"] for header in event.get("responseHeaders", [])}
        location = headers.get("location", "") if 300 <= status < 400 else ""
        if status in (307, 308):
            self._redirected[paused.id] = paused.request
        return Delivery(
            state="sent", status=status, location=location and urljoin(paused.request.url, location)
        )


def _follows(approved: Request, request: Request) -> bool:
    """Whether a request repeats the approved one. An approval covers the site's own 307 or 308 of that body."""
    return (approved.method, approved.origin, approved.data) == (request.method, request.origin, request.data)
