"""The browsers: one for each thread, a cap on their number, and one command at a time in each."""

import asyncio
import time
from weakref import WeakValueDictionary

import structlog
from cachetools import FIFOCache

from sandbox.browser import CRASHED, Browser, Step
from sandbox.launcher import Launcher
from sandbox.results import MAX_RECEIPTS, CommandKey, Results
from sandbox.settings import SandboxSettings
from sandbox.tasks import Tasks, log_failure
from sandbox.wire import VERSION, Act, Close, Command, Drop, Goto, Health, Order, Release, Result, Visit

log = structlog.get_logger()

YIELD_SECONDS = 120
"""At the cap, a browser that has been idle for this long gives its place to a task that needs one."""

LOGIN_PAUSE_SECONDS = 60
"""After a failed login, so that a wrong password does not lock the service account."""

_REOPENED = (
    "The browser had been closed, so a new one was opened on the site's start page. "
    "What was typed and not saved is gone, and this step did not run."
)


class Pool:
    def __init__(self, settings: SandboxSettings, launcher: Launcher) -> None:
        self._settings = settings
        self._launcher = launcher
        self._browsers: dict[str, Browser] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._evicted: FIFOCache[str, None] = FIFOCache(MAX_RECEIPTS)
        self._running: dict[CommandKey, asyncio.Task[Result]] = {}
        self._failed_logins: dict[str, tuple[float, Visit, Result]] = {}
        self._results = Results()
        self._tasks = Tasks()
        self._closing = Tasks()
        self._tasks.spawn(self._sweep())

    def health(self) -> Health:
        return Health(
            version=VERSION,
            isolation=self._launcher.confinement.isolation,
            why=self._launcher.why,
            warning=self._launcher.confinement.warning,
            browsers=len(self._browsers),
            max_browsers=self._settings.sandbox_max_browsers,
        )

    async def run(self, name: str, command: Command) -> Result:
        key = CommandKey(name, command.order.kind, command.key)
        if stored := self._results.get(key):
            return stored
        if key not in self._running:
            self._running[key] = self._tasks.spawn(self._run_once(key, command.order))
        # A client that goes away must not stop a release halfway.
        return await asyncio.shield(self._running[key])

    async def close(self) -> None:
        self._tasks.cancel()
        for name in list(self._browsers):
            self._discard(name)
        await self._closing.wait(20)

    async def _run_once(self, key: CommandKey, order: Order) -> Result:
        started = time.monotonic()
        try:
            async with self._locks.setdefault(key.browser, asyncio.Lock()):
                result = await self._run_alone(key.browser, order)
            if result.problem != "busy":
                self._results.put(key, result)
        finally:
            del self._running[key]
        seconds = round(time.monotonic() - started, 3)
        log.info("command", browser=key.browser, kind=key.kind, problem=result.problem, seconds=seconds)
        return result

    async def _run_alone(self, name: str, order: Order) -> Result:
        try:
            result = await self._obey(name, order)
        except Exception as error:
            # As a result it is stored, so a repeat cannot run the order a second time.
            log_failure("a command failed", error)
            if name in self._browsers:
                self._discard(name)
            return Result(problem="crashed", notes=[CRASHED])
        if browser := self._browsers.get(name):
            browser.used = time.monotonic()
            if result.problem == "login_failed":
                until = browser.used + LOGIN_PAUSE_SECONDS
                self._failed_logins[browser.visit.site] = (until, browser.visit, result)
            if not browser.alive:
                self._discard(name)
        return result

    async def _obey(self, name: str, order: Order) -> Result:
        if name in self._browsers and not await self._browsers[name].check():
            self._evict(name)
        browser = self._browsers.get(name)
        match order:
            case Close():
                self._evicted.pop(name, None)
                if browser:
                    await asyncio.wait([self._discard(name)])
                return Result()
            case Release() | Drop():
                if not (browser and browser.hold and browser.hold.id == order.hold):
                    return Result(problem="lost")
                return await browser.decide(order)
        if browser and browser.hold:
            return Result(problem="holding", hold=browser.hold)
        if browser and browser.visit.site != order.visit.site:
            self._discard(name)
        elif browser and browser.visit.rules != order.visit.rules:
            self._evict(name)
        elif browser:
            return await browser.step(order)
        return await self._open(name, order)

    async def _open(self, name: str, order: Step) -> Result:
        until, visit, failure = self._failed_logins.get(order.visit.site, (0, order.visit, Result()))
        if time.monotonic() < until and visit.rules == order.visit.rules:
            return Result(problem=failure.problem, notes=failure.notes)
        limit = self._settings.sandbox_max_browsers
        if len(self._browsers) >= limit:
            if not (idle := self._idle_for(YIELD_SECONDS)):
                return Result(problem="busy", notes=[f"All {limit} browsers are in use."])
            self._evict(idle[0])
        browser = self._browsers[name] = Browser(order.visit, self._launcher, self._settings.home)
        if name in self._evicted or (isinstance(order, Act) and order.resume):
            self._evicted.pop(name, None)
            # The model aimed at a screen that is gone; only an address still means the same.
            if not isinstance(order, Goto):
                browser.journal.note(_REOPENED)
                order = Act(visit=order.visit, actions=[])
        return await browser.step(order)

    def _idle_for(self, seconds: float) -> list[str]:
        """The browsers that may be evicted, longest idle first."""
        before = time.monotonic() - seconds
        working = {key.browser for key in self._running}
        idle = [
            name
            for name, browser in self._browsers.items()
            if name not in working and (not browser.alive or browser.needed_until < before)
        ]
        return sorted(idle, key=lambda name: self._browsers[name].needed_until)

    async def _sweep(self) -> None:
        seconds = self._settings.sandbox_idle_seconds
        while True:
            await asyncio.sleep(min(seconds / 4, 5))
            for name in self._idle_for(seconds):
                self._evict(name)

    def _evict(self, name: str) -> None:
        log.info("a browser was evicted", browser=name)
        self._evicted[name] = None
        self._discard(name)

    def _discard(self, name: str) -> asyncio.Task[None]:
        return self._closing.spawn(self._browsers.pop(name).close())
