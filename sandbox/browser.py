"""One thread's browser: it runs orders, stops at the first write, and says what happened."""

import asyncio
import mimetypes
import time
import uuid
from collections.abc import Coroutine
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from playwright.async_api import Error as BrowserError

from sandbox import actions
from sandbox.actions import Action, Look, Move, Scroll, Type
from sandbox.describe import describe
from sandbox.downloads import DOWNLOAD_SECONDS
from sandbox.driver import Driver
from sandbox.gate import Paused
from sandbox.journal import MAX_TEXT, Failure, Journal
from sandbox.launcher import Chromium, Launcher
from sandbox.login import SiteAccount, login_for
from sandbox.masking import Masker
from sandbox.request import origin_or_none
from sandbox.snapshots import Snapshots
from sandbox.sockets import SocketProxy
from sandbox.tasks import log_failure
from sandbox.tracker import Tracker
from sandbox.wire import (
    MAX_FILE_BYTES,
    Act,
    Back,
    Delivery,
    Drop,
    Goto,
    Hold,
    Release,
    Result,
    Trail,
    TrailStep,
    Transfer,
    Upload,
    Visit,
)

BATCH_SECONDS = 60
ORDER_SECONDS = 600
"""Far past every other limit: it ends an order whose browser froze, which would keep its place for ever."""

Step = Act | Goto | Back | Upload

CRASHED = "The browser stopped working and was closed. The next step opens a new one on the start page."
_SIGNED_IN_AGAIN = (
    "The login had expired, so the site was signed in to again. "
    "The last step, even a request that was sent, may have had no effect: check before going on."
)


class Browser:
    def __init__(self, visit: Visit, launcher: Launcher, home: Path) -> None:
        self.visit = visit
        self.journal = Journal()
        self.hold: Hold | None = None
        self._launcher = launcher
        self._home = home
        self._masker = Masker()
        self._snapshots = Snapshots(self.journal, self._masker)
        self.tracker = Tracker(visit.rules, self._masker, self._snapshots)
        self._trail = Trail()
        self._by_text = False
        self._chromium: Chromium | None = None
        self._usable = False
        self._held: list[Paused] = []
        self._url = visit.rules.origins[0]

    @property
    def alive(self) -> bool:
        connected = self._chromium is not None and self._chromium.browser.is_connected()
        return self._usable and connected and not self._driver.tabs.crashed

    async def check(self) -> bool:
        self._usable = self.alive and await self._driver.answers()
        return self._usable

    async def step(self, order: Step) -> Result:
        self._by_text = order.visit.by_text
        self.tracker.begin_order()
        return await self._answer(self._step(order), [])

    async def decide(self, order: Release | Drop) -> Result:
        held, self._held, self.hold = self._held, [], None
        gate, deliveries = self._driver.gate, []
        self.tracker.add(TrailStep(kind="drop"))
        if isinstance(order, Release):
            self.tracker.released()
            deliveries = [Delivery(state="not_sent")] * len(held)
            return await self._answer(self._driver.release(held, deliveries), deliveries)
        return await self._answer(self._driver.carry_on(gate.drop(held, order.stop_asking)), deliveries)

    async def close(self) -> None:
        if self._chromium:
            await self._chromium.close()

    async def _start(self) -> None:
        saved = login_for(self.visit, self._home)
        proxy = self._proxy = SocketProxy(self.visit.rules, self.journal, self._launcher.authorities)
        self._chromium = await self._launcher.launch(proxy)
        self._driver = await Driver.open(self._chromium, self.visit, saved, self.journal, self._masker)
        self._driver.gate.mute(self.visit.muted)
        (await self._driver.tabs.active()).page.context.on("response", self.tracker.page_arrived)
        self._account = SiteAccount(self.visit, saved, self._driver, self.journal, self._masker)
        await self._account.arrive()
        self._usable = True

    async def _step(self, order: Step) -> None:
        if not self._chromium:
            await self._start()
        await self._driver.gather_writes()
        if isinstance(order, Act) and order.snapshot not in (None, self._snapshots.number or None):
            self.journal.note(
                f"Nothing ran: snapshot {order.snapshot} is not the newest. Use the refs below."
            )
        elif isinstance(order, Act):
            self._snapshots.part = order.part or self._snapshots.part
            await self._act(order.actions)
        elif self._driver.gate.waiting:
            self.journal.note("This step did not run, because the page had begun a write by itself.")
        elif isinstance(order, Goto):
            await self._goto(order.url.strip())
        elif isinstance(order, Back):
            await self.tracker.start_here_if_possible(self._driver.tabs)
            self.tracker.add(TrailStep(kind="back"))
            await self._driver.run(self._driver.tabs.back())
        else:
            await self._upload(order.file)

    async def _goto(self, given: str) -> None:
        origins = self.visit.rules.origins
        url = urljoin(self._url, given) if given.startswith("/") and not given.startswith("//") else given
        if origin_or_none(url) in origins:
            self._url = url
            self.tracker.went_to(url)
            await self._driver.navigate(url)
        else:
            self.journal.note(f"{given[:200]} was not opened: only addresses on {', '.join(origins)} are.")

    async def _upload(self, file: Transfer) -> None:
        chooser = self._driver.tabs.chooser
        if len(file.data) > MAX_FILE_BYTES:
            self.journal.note(f"The file was not chosen: it is over {MAX_FILE_BYTES >> 20} MB.")
        elif not chooser:
            self.journal.note("No file chooser is open. Click the page's file field first.")
        else:
            self._driver.tabs.chooser = None
            self.tracker.add(TrailStep(kind="upload", text=file.name))
            kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
            await self._driver.read_page()
            await self._driver.run(
                chooser.set_files({"name": Path(file.name).name, "mimeType": kind, "buffer": file.data})
            )

    async def _act(self, batch: list[dict[str, Any]]) -> None:
        driver, deadline = self._driver, time.monotonic() + BATCH_SECONDS
        previous: Action | None = None
        if not batch:
            await driver.settle()
        for number, given in enumerate(batch, 1):
            try:
                action = actions.parse(given)
                if number > actions.MAX_ACTIONS or time.monotonic() > deadline:
                    raise ValueError(
                        f"a batch ends after {actions.MAX_ACTIONS} actions or {BATCH_SECONDS} seconds"
                    )
                typing = actions.is_typing(action)
                if driver.gate.waiting and typing and driver.only_autosaves:
                    await driver.unpark()
                elif driver.gate.waiting and not _goes_on_typing(previous, action):
                    # The page may give its write up, and then nothing stands in the batch's way.
                    await driver.gather_writes()
                    if driver.gate.waiting:
                        raise ValueError("a write is held")
                if not (driver.gate.waiting or isinstance(action, Look | Move | Scroll)):
                    await driver.read_page()
                self.tracker.note_sockets(self._proxy.spoken)
                action = await self.tracker.follow(action, driver.tabs)
                self.journal.acted = True
                await driver.run(
                    actions.perform(action, driver.tabs, self.journal, self._masker, self._snapshots),
                    typing=typing,
                )
                previous = action
            except ValueError as error:
                rest = f"Action {number}" if number == len(batch) else f"Actions {number} to {len(batch)}"
                if any(other.get("type") != "screenshot" for other in batch[number - 1 :]):
                    self.journal.note(f"{rest} of {len(batch)} did not run: {error}.")
                return

    async def _answer(self, work: Coroutine[Any, Any, None], deliveries: list[Delivery]) -> Result:
        """Runs an order within its time and returns the result, which says what was sent whatever goes wrong."""
        try:
            result = await asyncio.wait_for(self._finish(work), ORDER_SECONDS)
        except Failure as failure:
            self._usable = False
            result = Result(problem=failure.problem, cause=failure.cause)
            self.journal.note(str(failure))
        except Exception as error:
            log_failure("a browser failed", error)
            self._usable = False
            result = Result(problem="crashed")
            self.journal.note(CRASHED)
        journal, mask = self.journal, self._masker
        told = {
            "deliveries": [
                each.model_copy(update={"location": mask.url(each.location)}) for each in deliveries
            ],
            "notes": [mask.url(note)[:MAX_TEXT] for note in journal.notes],
            "opened": [mask.url(url)[:MAX_TEXT] for url in journal.opened],
            "gate": [entry.model_copy(update={"path": mask.text(entry.path)}) for entry in journal.gate],
            "downloads": journal.downloads,
            "acted": journal.acted,
        }
        journal.clear()
        return result.model_copy(update=told)

    async def _finish(self, work: Coroutine[Any, Any, None]) -> Result:
        problem, cause = None, ""
        try:
            await work
            await self._driver.arrival.check()
        except Failure as failure:
            if failure.problem != "unreachable" or not self._usable:
                raise
            problem, cause = failure.problem, failure.cause
            self.journal.note(str(failure))
            await self._driver.settle()
        except BrowserError:
            if not await self.check():
                raise
            self.journal.note("The page changed under this step, so it may not have run to its end.")
        driver = self._driver
        if await self._account.keep_signed_in(self._url):
            self.journal.note(_SIGNED_IN_AGAIN)
        await driver.gather_writes()
        await driver.downloads.tasks.wait(DOWNLOAD_SECONDS)
        await self._take_hold()
        screenshot = await driver.screenshot(holding=self.hold is not None)
        if driver.tabs.crashed:
            raise Failure("crashed", CRASHED)
        if not driver.rested:
            self.journal.note("The page was still changing when the screenshot was taken.")
        tab = await driver.tabs.active()
        if origin_or_none(tab.page.url) in self.visit.rules.origins:
            self._url = tab.page.url
        # First, since it teaches the masker.
        snapshot = await self._snapshots.take(tab.page) if self._by_text and not self.hold else None
        return Result(
            snapshot=snapshot,
            problem=problem,
            cause=cause,
            screenshot=screenshot,
            url=self._masker.url(tab.page.url)[:MAX_TEXT],
            # A page without a title goes by its address.
            title=self._masker.url(await tab.title())[:MAX_TEXT],
            hold=self.hold,
            trail=self._trail if self.hold else None,
            renewed=await self._account.renewed(),
        )

    async def _take_hold(self) -> None:
        if held := self._driver.gate.take():
            controls, masker, pressed = self._driver.controls, self._masker, self._driver.pressed
            loaded = [await self._driver.loaded.documents(each.request) for each in held]
            requests = await asyncio.to_thread(
                lambda: [
                    describe(each.request, controls, masker, read)
                    for each, read in zip(held, loaded, strict=True)
                ]
            )
            self._held = held
            self.tracker.note_sockets(self._proxy.spoken)
            self._trail = await self.tracker.trail_to([each.request for each in held], requests, controls)
            self.hold = Hold(
                id=uuid.uuid4().hex,
                requests=requests,
                dialog=masker.text(self._driver.tabs.confirmed),
                pressed=masker.text(pressed),
            )


def _goes_on_typing(previous: Action | None, action: Action) -> bool:
    return isinstance(previous, Type) and isinstance(action, Type) and not previous.text.endswith("\n")
