"""The browsers: one for each thread, a cap on their number, and one command at a time in each."""

import asyncio
import time
from weakref import WeakValueDictionary

import structlog
from cachetools import FIFOCache

from sandbox.browser import CRASHED, Browser, Step
from sandbox.launcher import Launcher
from sandbox.places import Tenancy, at_work, share_of
from sandbox.replay import replay
from sandbox.results import MAX_RECEIPTS, CommandKey, Results
from sandbox.settings import SandboxSettings
from sandbox.tasks import Tasks, log_failure
from sandbox.tracker import rules_digest
from sandbox.wire import (
    OWN_SHARE,
    VERSION,
    Act,
    Close,
    Command,
    Drop,
    Goto,
    Health,
    Order,
    Release,
    Replay,
    Result,
    Visit,
)

log = structlog.get_logger()

LOGIN_PAUSE_SECONDS = 60
"""After a failed login, so that a wrong password does not lock the service account."""

_REOPENED = (
    "The browser had been closed, so a new one was opened on the site's start page. "
    "What was typed and not saved is gone, and this step did not run."
)


def _can_release(browser: Browser, order: Replay) -> bool:
    """Whether it still has the hold, and not under a login that its person has since given up."""
    has_hold = browser.hold is not None and browser.hold.id == order.hold
    return has_hold and browser.visit.signed_in_as == order.visit.signed_in_as


class Pool:
    def __init__(self, settings: SandboxSettings, launcher: Launcher) -> None:
        self._settings = settings
        self._launcher = launcher
        self._places: dict[str, Tenancy] = {}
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
            browsers=len(self._places),
            max_browsers=self._settings.sandbox_max_browsers,
        )

    async def run(self, name: str, command: Command, asker: str | None = None) -> Result:
        key = CommandKey(name, command.order.kind, command.key)
        if stored := self._results.get(key):
            return stored
        if key not in self._running:
            self._running[key] = self._tasks.spawn(self._run_once(key, command.order, asker))
        # A client that goes away must not stop a release halfway.
        return await asyncio.shield(self._running[key])

    def rest(self, name: str) -> None:
        if place := self._places.get(name):
            place.resting = True

    async def close(self) -> None:
        self._tasks.cancel()
        for name in list(self._places):
            self._discard(name)
        await self._closing.wait(20)

    async def _run_once(self, key: CommandKey, order: Order, asker: str | None) -> Result:
        started = time.monotonic()
        try:
            async with self._locks.setdefault(key.browser, asyncio.Lock()):
                result = await self._run_alone(key.browser, order, asker)
            if result.problem != "busy":
                self._results.put(key, result)
        finally:
            del self._running[key]
        seconds = round(time.monotonic() - started, 3)
        log.info("command", browser=key.browser, kind=key.kind, problem=result.problem, seconds=seconds)
        return result

    async def _run_alone(self, name: str, order: Order, asker: str | None) -> Result:
        try:
            result = await self._obey(name, order, asker)
        except Exception as error:
            # As a result it is stored, so a repeat cannot run the order a second time.
            log_failure("a command failed", error)
            if name in self._places:
                self._discard(name)
            return Result(problem="crashed", notes=[CRASHED])
        if (place := self._places.get(name)) and result.problem not in ("busy", "lost", "holding"):
            browser, is_replay = place.browser, isinstance(order, Replay)
            approved = (
                isinstance(order, Replay) and browser.hold is not None and browser.hold.id == order.hold
            )
            place.used, place.asker = time.monotonic(), asker
            place.resting = bool(asker and browser.hold and not approved)
            # What has changed in one replay may well change in the next.
            has_steps = bool(asker and result.trail and result.trail.steps)
            place.replayable = has_steps and not is_replay
            if result.problem == "login_failed":
                until = place.used + LOGIN_PAUSE_SECONDS
                self._failed_logins[browser.visit.site] = (until, browser.visit, result)
            if not browser.alive:
                self._discard(name)
        return result

    async def _obey(self, name: str, order: Order, asker: str | None) -> Result:
        if name in self._places and not await self._places[name].browser.check():
            self._evict(name)
        browser = self._places[name].browser if name in self._places else None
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
            case Replay() if browser and _can_release(browser, order):
                return Result(hold=browser.hold, trail=order.trail)
            case Replay() if not order.trail.steps:
                return Result(problem="lost")
            case Replay() if order.trail.rules != rules_digest(order.visit.rules):
                return Result(notes=["The steps were not done again, because the site's rules have changed."])
            case Replay() if browser:
                self._discard(name)
                browser = None
        if browser and browser.hold:
            return Result(problem="holding", hold=browser.hold)
        if asker and self._has_their_share(asker, name):
            return Result(
                problem="busy", cause=OWN_SHARE, notes=["This person has their share of the browsers."]
            )
        if browser and browser.visit.site != order.visit.site:
            self._discard(name)
        elif browser and (browser.visit.rules, browser.visit.signed_in_as) != (
            order.visit.rules,
            order.visit.signed_in_as,
        ):
            self._evict(name)
        elif browser and not isinstance(order, Replay):
            self._places[name].asker, self._places[name].resting = asker, False
            return await browser.step(order)
        return await self._open(name, order, asker)

    async def _open(self, name: str, order: Step | Replay, asker: str | None) -> Result:
        until, visit, failure = self._failed_logins.get(order.visit.site, (0, order.visit, Result()))
        if time.monotonic() < until and visit.rules == order.visit.rules:
            return Result(problem=failure.problem, notes=failure.notes)
        if not self._make_room():
            return Result(problem="busy", notes=[f"All {len(self._places)} browsers are in use."])
        browser = Browser(order.visit, self._launcher, self._settings.home)
        self._places[name] = Tenancy(browser, asker)
        reopened = name in self._evicted or (isinstance(order, Act) and order.resume)
        self._evicted.pop(name, None)
        if isinstance(order, Replay):
            return await replay(browser, order)
        # The model aimed at a screen that is gone; only an address still means the same.
        if reopened and not isinstance(order, Goto):
            browser.journal.note(_REOPENED)
            order = Act(visit=order.visit, actions=[])
        return await browser.step(order)

    def _has_their_share(self, asker: str, name: str) -> bool:
        """Whether this browser would be one too many. One that is at work already goes on."""
        if (own := self._places.get(name)) and not own.gives_way:
            return False
        others = {other: place for other, place in self._places.items() if other != name}
        running = {key.browser for key in self._running}
        return at_work(others, running, asker) >= share_of(self._settings.sandbox_max_browsers)

    def _make_room(self) -> bool:
        if len(self._places) < self._settings.sandbox_max_browsers:
            return True
        if spare := [name for name, place in self._between_commands() if place.gives_way]:
            self._evict(min(spare, key=lambda name: self._places[name].worth))
        return bool(spare)

    def _between_commands(self) -> list[tuple[str, Tenancy]]:
        running = {key.browser for key in self._running}
        return [(name, place) for name, place in self._places.items() if name not in running]

    async def _sweep(self) -> None:
        limits = self._settings.sandbox_idle_seconds, self._settings.sandbox_hold_seconds
        while True:
            await asyncio.sleep(min(min(limits) / 4, 5))
            for name, place in self._between_commands():
                if place.is_spent(*limits):
                    self._evict(name)

    def _evict(self, name: str) -> None:
        log.info("a browser was evicted", browser=name)
        self._evicted[name] = None
        self._discard(name)

    def _discard(self, name: str) -> asyncio.Task[None]:
        return self._closing.spawn(self._places.pop(name).browser.close())
