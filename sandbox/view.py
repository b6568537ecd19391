"""A browser that a person works by hand, only to sign in. Nothing of it reaches a result, a journal or the log."""

import base64
import hashlib
from typing import Any

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, ViewportSize

from sandbox import frames
from sandbox.arrival import error_code
from sandbox.basic_auth import BasicAuth
from sandbox.downloads import Downloads
from sandbox.journal import Journal
from sandbox.launcher import Chromium, Launcher
from sandbox.login import PASSWORD, is_signed_out, shows
from sandbox.proxy import Proxy
from sandbox.request import Request, origin_or_none
from sandbox.saved_logins import HttpLogin, SavedLogin
from sandbox.settling import NAVIGATION_SECONDS
from sandbox.tabs import Tabs
from sandbox.tasks import attempt
from sandbox.view_policy import carries, is_sign_in_path, verdict_in_view
from sandbox.wire import Gesture, Sight, ViewOrder, Visit

_TYPED_IN = "input:not([type=checkbox], [type=radio], [type=submit], [type=button], [type=image]), textarea"
_PLACES = """(all) => all.slice(0, 30).map((each) => {
  const { x, y, width, height } = each.getBoundingClientRect();
  return { x, y, width, height, secret: each.type === "password", focused: each.matches(":focus") };
})"""


class LiveView:
    def __init__(self, visit: Visit) -> None:
        self._visit, self._rules = visit, visit.rules
        self._start = visit.rules.login.url if visit.rules.login else visit.rules.origins[0]
        self._chromium: Chromium | None = None
        self._basic = BasicAuth()
        self._passwords: set[str] | None = set()
        self._sent_password = self._sent_anything = False
        self._blocked = self._unreachable = ""

    async def open(self, launcher: Launcher, order: ViewOrder) -> None:
        chromium = self._chromium = await launcher.launch(Proxy(self._rules.reachable, lambda _: None))
        self._context = await chromium.browser.new_context(
            viewport=_size(order),
            device_scale_factor=order.screen.scale,
            locale=self._visit.locale,
            timezone_id=self._visit.timezone,
            accept_downloads=False,
        )
        await self._context.add_init_script(path=frames.SCRIPT)
        unread, self._tasks = Journal(), chromium.tasks
        self._tabs = Tabs(self._context, unread, self._tasks, Downloads(chromium.jail.downloads, unread))
        self._session = await chromium.browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._paused)
        self._session.on("Fetch.authRequired", self._challenged)
        await self._session.send(
            "Fetch.enable", {"patterns": [{"urlPattern": "*"}], "handleAuthRequests": True}
        )
        await self._go_to_start()

    async def close(self) -> None:
        if self._chromium:
            await self._chromium.close()

    def _challenged(self, event: dict[str, Any]) -> None:
        self._tasks.spawn(self._session.send("Fetch.continueWithAuth", self._basic.answer(event)))

    def _paused(self, event: dict[str, Any]) -> None:
        request, which = Request.paused(event, "utf-8"), {"requestId": event["requestId"]}
        verdict = verdict_in_view(self._rules, request, self._passwords)
        if verdict == "login":
            self._sent_anything = True
            self._sent_password |= carries(request, self._passwords or ())
        if verdict in ("pass", "read", "login"):
            self._tasks.spawn(self._session.send("Fetch.continueRequest", which))
            return
        if verdict in ("held", "denied"):
            self._blocked = f"{request.method} {request.origin}{request.path[:200]}"
        elif verdict == "refused" and request.kind == "Document":
            self._blocked = request.origin
        self._tasks.spawn(self._session.send("Fetch.failRequest", which | {"errorReason": "Aborted"}))

    async def _go_to_start(self) -> None:
        self._basic.wanted_by = self._unreachable = ""
        try:
            await (await self._tabs.active()).page.goto(
                self._start, wait_until="commit", timeout=NAVIGATION_SECONDS * 1000
            )
        except BrowserError as error:
            if not (self._basic.wanted_by or self._blocked):
                self._unreachable = error_code(error.message) or "no answer"

    async def step(self, order: ViewOrder) -> Sight:
        for gesture in order.screen.gestures:
            await attempt(self._perform(gesture), NAVIGATION_SECONDS)
        tab = await self._tabs.active()
        page = tab.page
        if page.viewport_size != _size(order):
            await attempt(page.set_viewport_size(_size(order)), 5)
        is_ready = await self._is_signed_in(page)
        if is_ready and order.screen.finish:
            return Sight(state="done", login=(await self._login()).model_dump_json())
        picture = await attempt(page.screenshot(type="jpeg", quality=70, caret="initial"), 3) or b""
        mark = hashlib.sha256(picture).hexdigest()[:16] if picture else order.screen.seen
        places = await attempt(page.locator(_TYPED_IN).locator("visible=true").evaluate_all(_PLACES), 1)
        return Sight(
            state="ready" if is_ready else "open",
            picture="" if mark == order.screen.seen else base64.b64encode(picture).decode(),
            mark=mark,
            origin=origin_or_none(page.url) or "",
            fields=places or [],
            basic=self._basic.wanted_by,
            blocked=self._blocked,
            unreachable=self._unreachable,
        )

    async def _perform(self, gesture: Gesture) -> None:
        page = (await self._tabs.active()).page
        if gesture.kind in ("click", "key"):
            await self._watch_passwords(page)
        if gesture.kind != "scroll":
            self._blocked = ""
        match gesture.kind:
            case "click":
                await page.mouse.click(gesture.x, gesture.y)
            case "scroll":
                await page.mouse.move(gesture.x, gesture.y)
                await page.mouse.wheel(gesture.right, gesture.down)
            case "type":
                await page.keyboard.type(gesture.text)
            case "key":
                await page.keyboard.press(gesture.key)
            case "restart":
                await self._go_to_start()
            case "basic" if origin := self._basic.wanted_by:
                self._basic.login = HttpLogin(origin=origin, user=gesture.user, password=gesture.text)
                self._sent_anything = True
                await self._go_to_start()

    async def _watch_passwords(self, page: Page) -> None:
        """Notes what the password fields hold, until a page without one follows a password that was sent."""
        if self._sent_password and await _is_loaded(page) and not await shows(page, PASSWORD):
            self._passwords = None
        elif self._passwords is not None:
            self._passwords = {each for reading in await frames.read(page, 1) for each in reading.passwords}

    async def _is_signed_in(self, page: Page) -> bool:
        if (
            self._basic.wanted_by
            or not self._sent_anything
            or origin_or_none(page.url) not in self._rules.origins
        ):
            return False
        if not await _is_loaded(page) or await is_signed_out(page, self._rules):
            return False
        asks_more = is_sign_in_path(self._rules, Request("GET", page.url).path) and await shows(
            page, _TYPED_IN
        )
        if not (asks_more or await shows(page, PASSWORD)):
            self._passwords = None if self._sent_password else self._passwords
        return not asks_more

    async def _login(self) -> SavedLogin:
        """The provider's session opens all the company's apps, so it is kept only if it is to renew this one."""
        state = await self._context.storage_state(indexed_db=True)
        saved, login = SavedLogin.model_validate({**state, "basic": self._basic.login}), self._rules.login
        return saved.only_for(self._rules.reachable if login and login.renewals else self._rules.origins)


def _size(order: ViewOrder) -> ViewportSize:
    return {"width": order.screen.width, "height": order.screen.height}


async def _is_loaded(page: Page) -> bool:
    return await attempt(page.evaluate("document.readyState"), 1) in ("interactive", "complete")
