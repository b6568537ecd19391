"""One running Chromium behind its gate: does a piece of work, and waits until the page rests or writes."""

import asyncio
from collections.abc import Coroutine
from typing import Any, Self, cast

from playwright.async_api import BrowserContext, CDPSession, StorageState
from playwright.async_api import Error as BrowserError
from playwright.async_api import TimeoutError as BrowserTimeout

from sandbox import frames
from sandbox.arrival import Arrival, error_code
from sandbox.controls import Control
from sandbox.downloads import Downloads
from sandbox.gate import Gate, Paused
from sandbox.journal import Failure, Journal
from sandbox.launcher import Chromium
from sandbox.loaded import Loaded
from sandbox.masking import Masker, is_secret
from sandbox.policy import is_autosave
from sandbox.request import Request
from sandbox.saved_logins import SavedLogin
from sandbox.settling import NAVIGATION_SECONDS, Settling
from sandbox.tabs import HEIGHT, WIDTH, Tabs
from sandbox.tasks import attempt
from sandbox.wire import Delivery, SiteRules, Visit

WORK_SECONDS = NAVIGATION_SECONDS + 5
ALIVE_SECONDS = 30
_HUNG_SECONDS = 1
"""How long to wait for a page while a write is held, which may be hanging it."""


class Driver:
    def __init__(
        self,
        chromium: Chromium,
        session: CDPSession,
        context: BrowserContext,
        rules: SiteRules,
        journal: Journal,
        masker: Masker,
    ) -> None:
        self._chromium = chromium
        self._session = session
        self._context = context
        self._rules = rules
        self._journal = journal
        self._masker = masker
        self._tasks = chromium.tasks
        self.gate = Gate(session, rules, chromium.proxy, journal, self._tasks, self._write_held)
        self.downloads = Downloads(chromium.jail.downloads, journal)
        self.tabs = Tabs(context, journal, self._tasks, self.downloads)
        self._settling = Settling(session, context, self.tabs, self.gate)
        self.arrival = Arrival(context, chromium.proxy, journal)
        self.controls: dict[str, Control] = {}
        self.loaded = Loaded(context)
        self.pressed = ""
        """The page's name for the control that the last action pressed."""
        self.rested = True
        self._stopped = asyncio.Event()
        self._typing = False
        self._park_order = 0
        self._screenshot: bytes | None = None
        self._tidying: asyncio.Task[None] | None = None

    @classmethod
    async def open(
        cls, chromium: Chromium, visit: Visit, saved: SavedLogin | None, journal: Journal, masker: Masker
    ) -> Self:
        context = await chromium.browser.new_context(
            viewport={"width": WIDTH, "height": HEIGHT},
            device_scale_factor=1,
            locale=visit.locale,
            timezone_id=visit.timezone,
            storage_state=cast(StorageState, saved.model_dump(exclude={"basic"})) if saved else None,
        )
        await context.add_init_script(path=frames.SCRIPT)
        session = await chromium.browser.new_browser_cdp_session()
        driver = cls(chromium, session, context, visit.rules, journal, masker)
        await context.expose_function("saysoPressed", driver._note_press)
        await driver.gate.open()
        await session.send(
            "Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "shared_worker"}]}
        )
        return driver

    def _note_press(self, name: object = "", *_: object) -> None:
        self.pressed = str(name)[:200]

    @property
    def only_autosaves(self) -> bool:
        return all(is_autosave(self._rules, paused.request) for paused in self.gate.waiting)

    async def cookies(self) -> list[dict[str, Any]] | None:
        return cast(list[dict[str, Any]] | None, await attempt(self._context.cookies(), _HUNG_SECONDS))

    async def answers(self) -> bool:
        """Whether the browser still responds. Playwright reports neither a frozen one nor its own death."""
        try:
            await asyncio.wait_for(self._session.send("Browser.getVersion"), ALIVE_SECONDS)
        except Exception:
            return False
        return True

    async def run(self, work: Coroutine[Any, Any, object], *, typing: bool = False) -> None:
        self._begin(typing)
        task = asyncio.create_task(work)
        try:
            await self._until_stopped(task, WORK_SECONDS)
            if typing:
                await asyncio.wait([task], timeout=5 * _HUNG_SECONDS)
            if task.done():
                task.result()
            elif not self._stopped.is_set():
                raise Failure("crashed", "The page stopped responding, so the browser was closed.")
        except BrowserError as error:
            # A click may close its own tab.
            if "has been closed" not in error.message or not self._chromium.browser.is_connected():
                raise
        finally:
            task.cancel()
        await self.settle()

    def _begin(self, typing: bool) -> None:
        if self._tidying:
            self._tidying.cancel()
        self._typing = typing
        self.tabs.confirmed = self.pressed = ""
        self._settling.mark()

    async def settle(self) -> None:
        task = self._tasks.spawn(self._settling.wait())
        await self._until_stopped(task, None)
        self.rested = task.result() if task.done() else True
        task.cancel()

    async def _until_stopped(self, task: asyncio.Task[Any], seconds: float | None) -> None:
        stop = self._tasks.spawn(self._stopped.wait())
        await asyncio.wait([task, stop], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        stop.cancel()

    def _write_held(self, request: Request) -> None:
        # While typing goes on the page's timers must run, so that it saves again and replaces this one.
        if not (self._typing and is_autosave(self._rules, request)):
            self._stop()

    def _stop(self) -> None:
        self._stopped.set()
        self._tasks.spawn(self._park(True))

    async def _park(self, parked: bool) -> None:
        self._park_order += 1
        arguments = ("park", self._park_order, parked)
        await asyncio.gather(
            *(frames.call(page, *arguments, seconds=_HUNG_SECONDS) for page in self.tabs.pages)
        )

    async def unpark(self) -> None:
        if self._stopped.is_set():
            self._stopped.clear()
            await self._park(False)

    async def carry_on(self, decision: Coroutine[Any, Any, None]) -> None:
        """Releases or drops a hold, and lets the page go on unless another write is waiting."""
        self._begin(typing=False)
        await decision
        await self.gate.prune()
        if not self.gate.waiting:
            await self.unpark()
            await self.settle()

    async def release(self, held: list[Paused], deliveries: list[Delivery]) -> None:
        await self.carry_on(self.gate.release(held, deliveries))
        if not self.gate.waiting:
            await frames.call((await self.tabs.active()).page, "written", seconds=_HUNG_SECONDS)

    async def gather_writes(self) -> None:
        """Lets the writes of one moment arrive, so that they share a hold, and keeps the page waiting."""
        self._typing = False
        if not self.gate.waiting:
            return
        if not self._stopped.is_set():
            self._stop()
        if any(paused.request.kind == "Document" for paused in self.gate.waiting):
            await asyncio.sleep(0.05)
        elif await self._settling.wait(_HUNG_SECONDS):
            before = self.controls
            await self.read_page()
            self.controls |= before
        for cookie in await self.cookies() or []:
            if cookie["httpOnly"] or "sess" in cookie["name"].lower() or is_secret(cookie["name"], "?"):
                self._masker.learn_token(cookie["value"])
        await self.gate.prune()
        if not self.gate.waiting:
            await self.unpark()
            await self.settle()

    async def read_page(self) -> None:
        readings = await frames.read((await self.tabs.active()).page, _HUNG_SECONDS, self.loaded.posted)
        self.controls = {}
        for reading in reversed(readings):
            self.controls |= reading.by_name()
            for password in reading.passwords:
                self._masker.learn(password)
            if reading.controls:
                self.gate.page_charset = reading.charset

    async def navigate(self, url: str) -> None:
        await self.run(self._navigate(url))
        await self.arrival.check()

    async def _navigate(self, url: str) -> None:
        tab = await self.tabs.active()
        try:
            await tab.page.goto(url, wait_until="commit", timeout=NAVIGATION_SECONDS * 1000)
        except BrowserTimeout:
            await tab.session.send("Page.stopLoading")
            raise self.arrival.failure(url, f"no answer in {NAVIGATION_SECONDS} seconds") from None
        except BrowserError as error:
            if code := error_code(error.message):
                raise self.arrival.failure(url, code) from None

    async def screenshot(self, holding: bool) -> bytes | None:
        tab, begun = await self.tabs.active(), self._settling.begun
        shot = await tab.screenshot(3 * _HUNG_SECONDS if holding else 10)
        if not holding and self.rested and (begun != self._settling.begun or not shot):
            await self.settle()
            shot = await (await self.tabs.active()).screenshot(5)
        if not shot:
            self._journal.note("The page could not be pictured, so the screenshot is the one from before.")
        self._screenshot = shot or self._screenshot
        self._tidying = self._tasks.spawn(tab.tidy())
        return self._screenshot
