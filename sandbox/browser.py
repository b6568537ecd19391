"""One thread's browser: it runs orders, and stops at the first write."""

import asyncio
import re
import time
import uuid
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, cast
from urllib.parse import urljoin

from playwright.async_api import Error as BrowserError
from playwright.async_api import StorageState

from sandbox import actions, frames, login
from sandbox.describe import Control, describe
from sandbox.downloads import DOWNLOAD_SECONDS, Downloads
from sandbox.gate import Gate, Paused
from sandbox.journal import MAX_TEXT, Failure, Journal
from sandbox.launcher import Chromium, Launcher
from sandbox.masking import Masker
from sandbox.policy import is_autosave
from sandbox.proxy import Proxy
from sandbox.request import Request, origin_or_none
from sandbox.saved_logins import load_login
from sandbox.settling import NAVIGATION_SECONDS, Settling
from sandbox.tabs import HEIGHT, WIDTH, Tabs
from sandbox.tasks import Tasks, attempt, log_failure
from sandbox.wire import (
    MAX_FILE_BYTES,
    Act,
    Back,
    Delivery,
    Drop,
    Goto,
    Hold,
    Problem,
    Release,
    Result,
    Upload,
    Visit,
)

ACTION_SECONDS = 45


class Browser:
    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.journal = Journal()
        self.hold: Hold | None = None
        self.used = time.monotonic()
        self.ready = False
        self._held: list[Paused] = []
        self._masker = Masker()
        self._tasks = Tasks()
        self._proxy = Proxy(visit.rules.reachable, self._websocket_refused)
        self._chromium: Chromium | None = None
        self._controls: dict[str, Control] = {}
        self._stopped = asyncio.Event()
        self._typing = False
        self._park_order = 0
        self._screenshot: bytes | None = None

    @property
    def alive(self) -> bool:
        return bool(self._chromium and self._chromium.browser.is_connected() and not self._tabs.crashed)

    async def start(self, launcher: Launcher, home: Path) -> None:
        rules = self.visit.rules
        saved = load_login(home, self.visit.site)
        self._chromium = await launcher.launch(self._proxy)
        self._chromium.browser.on("disconnected", lambda _: self._proxy.close())
        session = await self._chromium.browser.new_browser_cdp_session()
        self._gate = Gate(session, rules, self._proxy, self.journal, self._tasks, self._write_held)
        context = await self._chromium.browser.new_context(
            viewport={"width": WIDTH, "height": HEIGHT},
            device_scale_factor=1,
            locale=self.visit.locale,
            timezone_id=self.visit.timezone,
            storage_state=cast(StorageState, saved.model_dump()) if saved else None,
        )
        await self._gate.open()
        await context.add_init_script(path=frames.SCRIPT)
        self._downloads = Downloads(self._chromium.jail.downloads, self.journal)
        self._tabs = Tabs(context, self.journal, self._tasks, self._downloads)
        self._settling = Settling(context, self._tabs)
        await self._run(self._navigate(rules.origins[0]))
        self.ready = True

    async def close(self) -> None:
        self._proxy.close()
        self._tasks.cancel()
        if self._chromium:
            await self._chromium.close()

    def _websocket_refused(self, target: str) -> None:
        self.journal.remark(f"A WebSocket to {target} was refused.")

    def _write_held(self, request: Request) -> None:
        if not (self._typing and is_autosave(self.visit.rules, request)):
            self._stopped.set()
            self._tasks.spawn(self._park(True))

    async def _park(self, parked: bool) -> None:
        self._park_order += 1
        await asyncio.gather(
            *(frames.call(page, "park", self._park_order, parked, seconds=1) for page in self._tabs.pages)
        )

    async def _race(self, work: Coroutine[Any, Any, Any]) -> None:
        task, stop = asyncio.ensure_future(work), self._tasks.spawn(self._stopped.wait())
        await asyncio.wait([task, stop], return_when=asyncio.FIRST_COMPLETED)
        stop.cancel()
        if task.done():
            task.result()

    async def _run(self, work: Coroutine[Any, Any, Any]) -> None:
        self._settling.mark()
        await self._race(work)
        await self._race(self._settling.wait())

    async def _navigate(self, url: str) -> None:
        try:
            await (await self._tabs.active()).page.goto(url, wait_until="commit")
        except BrowserError as error:
            if "ERR_ABORTED" not in error.message:
                raise Failure("unreachable", "The site did not answer") from None

    async def step(self, order: Act | Goto | Back | Upload) -> Result:
        if isinstance(order, Goto):
            await self._run(self._navigate(urljoin(self.visit.rules.origins[0], order.url)))
        elif isinstance(order, Back):
            await self._run(self._tabs.back())
        elif isinstance(order, Act):
            for given in order.actions:
                if self._gate.waiting:
                    break
                for reading in await frames.read((await self._tabs.active()).page, 1):
                    self._controls |= reading.by_name()
                try:
                    await self._run(actions.perform(actions.parse(given), self._tabs, self.journal))
                except ValueError as error:
                    self.journal.note(str(error))
                    break
        return await self._result([])

    async def decide(self, order: Release | Drop) -> Result:
        held, self._held, self.hold = self._held, [], None
        deliveries = []
        self._settling.mark()
        self._stopped.clear()
        if isinstance(order, Release):
            deliveries = [Delivery(state="not_sent")] * len(held)
            await self._gate.release(held, deliveries)
        else:
            await self._gate.drop(held, order.stop_asking)
        await self._park(False)
        await self._race(self._settling.wait())
        return await self._result(deliveries)

    async def _result(self, deliveries: list[Delivery]) -> Result:
        if self._gate.waiting:
            self._held = self._gate.take()
            requests = [describe(paused.request, self._controls, self._masker) for paused in self._held]
            self.hold = Hold(id=uuid.uuid4().hex, requests=requests, dialog=self._tabs.confirmed)
        tab = await self._tabs.active()
        self._screenshot = await tab.screenshot(5) or self._screenshot
        journal = self.journal
        result = Result(
            screenshot=self._screenshot,
            url=tab.page.url,
            title=await tab.title(),
            notes=journal.notes,
            hold=self.hold,
            deliveries=deliveries,
            downloads=journal.downloads,
            opened=journal.opened,
            gate=journal.gate,
        )
        journal.clear()
        return result
