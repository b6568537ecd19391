"""Waits until a page has done what an action started, and no longer."""

import asyncio
import time
from collections import deque
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Frame, Request
from playwright.async_api import Error as BrowserError

from sandbox import frames
from sandbox.gate import Gate
from sandbox.tabs import Tabs

SETTLE_SECONDS = 5
_PATIENCE = 6
NAVIGATION_SECONDS = SETTLE_SECONDS * _PATIENCE
_QUIET_SECONDS = 0.05
_ENDLESS = ("eventsource", "media", "ping")


def frame_of(request: Request) -> Frame | None:
    try:
        return request.frame
    except BrowserError:
        return None


def is_page(request: Request) -> bool:
    """Whether it loads a whole tab."""
    frame = frame_of(request)
    return request.is_navigation_request() and not (frame and frame.parent_frame)


def _is_awaited_page(request: Request) -> bool:
    return is_page(request) and not request.existing_response


class Settling:
    def __init__(self, session: CDPSession, context: BrowserContext, tabs: Tabs, gate: Gate) -> None:
        self._tabs = tabs
        self._gate = gate
        self._open: set[Request] = set()
        self._moved = 0.0
        self._worker_scripts: deque[str] = deque(maxlen=50)
        self._since = time.time()
        self.begun = 0
        """Counts requests, so that a screenshot can be checked against a late one."""
        session.on("Target.targetCreated", self._worker_started)
        context.on("request", self._began)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    def mark(self) -> None:
        """Notes that an action begins. What was already running, such as a long poll, is not waited for."""
        self._since = time.time()
        self._open = {request for request in self._open if _is_awaited_page(request)}

    def _began(self, request: Request) -> None:
        if request.resource_type not in _ENDLESS and len(self._open) < 1000:
            self._open.add(request)
            self.begun += 1

    def _worker_started(self, event: dict[str, Any]) -> None:
        """Notes a shared worker's script as loaded. Playwright reports its request, but never the end of it."""
        self._worker_scripts.append(event["targetInfo"]["url"])

    def _ended(self, request: Request) -> None:
        if request.is_navigation_request() and request.failure and not frame_of(request):
            self._tabs.expect(0)
        if request in self._open:
            self._open.remove(request)
            self._moved = time.monotonic()

    def _loading(self) -> list[Request]:
        for request in list(self._open):
            frame = frame_of(request)
            if request.url in self._worker_scripts or (
                frame and (frame.is_detached() or frame.page.is_closed())
            ):
                self._open.remove(request)
        held = {(paused.request.method, paused.request.url) for paused in self._gate.waiting}
        return [request for request in self._open if (request.method, request.url) not in held]

    async def wait(self, seconds: float = SETTLE_SECONDS) -> bool:
        """Waits for the page to come to rest, apart from its held requests. Returns whether it did."""
        started, acted = time.monotonic(), time.time()
        deadline = started + seconds
        while (left := deadline - time.monotonic()) > 0:
            loading = self._loading()
            if any(map(_is_awaited_page, loading)):
                # Until its page arrives there is nothing new to show, so the wait starts over then.
                deadline = min(time.monotonic() + seconds, started + seconds * _PATIENCE)
            elif not loading and not self._tabs.opening:
                tab, begun = await self._tabs.active(), self.begun
                times = (self._since * 1000 - 1, acted * 1000, min(left, 0.5) * 1000)
                rested = all(await frames.call(tab.page, "rest", *times, seconds=left))
                quiet = time.monotonic() - self._moved >= _QUIET_SECONDS and begun == self.begun
                if rested and quiet and not self._tabs.opening and tab is await self._tabs.active():
                    return True
            await asyncio.sleep(0.01)
        return False
