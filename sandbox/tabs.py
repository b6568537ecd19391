"""A browser's tabs, and what they do that a screenshot cannot show: dialogs, downloads, file choosers."""

import asyncio
import base64
import time
from dataclasses import dataclass

from playwright.async_api import BrowserContext, CDPSession, Dialog, FileChooser, Frame, Page

from sandbox.downloads import Downloads
from sandbox.journal import Journal
from sandbox.tasks import Tasks, attempt

WIDTH, HEIGHT = 1440, 900
MAX_TABS = 8
_OPENING_SECONDS = 4


@dataclass
class Tab:
    page: Page
    session: CDPSession
    """Opened beforehand, because it still takes screenshots while a navigation is held."""

    async def screenshot(self, seconds: float) -> bytes | None:
        shot = await attempt(self.session.send("Page.captureScreenshot", {"optimizeForSpeed": True}), seconds)
        return base64.b64decode(shot["data"]) if shot else None

    async def tidy(self) -> None:
        """Frees the pages that were left, while the model thinks. Chromium would keep 70 MB of them."""
        await asyncio.sleep(0.5)
        await attempt(self.session.send("HeapProfiler.collectGarbage"), 5)

    async def title(self) -> str:
        """The tab's title, asked of the browser, since the page itself may be hanging on a held request."""
        found = await attempt(self.session.send("Target.getTargetInfo"), 1)
        return str(found["targetInfo"]["title"]) if found else ""

    async def travel(self, steps: int) -> bool:
        """Goes back or forward, if there is a page to go to."""
        history = await self.session.send("Page.getNavigationHistory")
        index, entries = history["currentIndex"] + steps, history["entries"]
        if not 0 <= index < len(entries) or entries[index]["url"] == "about:blank":
            return False
        await self.session.send("Page.navigateToHistoryEntry", {"entryId": entries[index]["id"]})
        return True


class Tabs:
    def __init__(self, context: BrowserContext, journal: Journal, tasks: Tasks, downloads: Downloads) -> None:
        self._context = context
        self._journal = journal
        self._tasks = tasks
        self._downloads = downloads
        self._tabs: dict[Page, asyncio.Task[Tab]] = {}
        """The active one is last."""
        self._expected_until = 0.0
        self.crashed = False
        self.chooser: FileChooser | None = None
        self.confirmed = ""
        """The text of the last `confirm()`."""
        self.prompted = False
        self.prompt_answer: str | None = None
        context.on("page", self._opened)
        context.on("dialog", self._answer)

    @property
    def pages(self) -> list[Page]:
        return list(self._tabs)

    @property
    def opening(self) -> bool:
        """Whether a new tab is still expected. It is reported some time after the click that opened it."""
        return time.monotonic() < self._expected_until

    async def active(self) -> Tab:
        while True:
            if not self._tabs:
                await self._context.new_page()
            page, attaching = next(reversed(self._tabs.items()))
            await asyncio.wait([attaching])
            if not page.is_closed():
                return attaching.result()

    async def switch(self) -> None:
        first = self.pages[0]
        self._tabs[first] = self._tabs.pop(first)
        await first.bring_to_front()

    async def back(self) -> None:
        if not await (await self.active()).travel(-1):
            await self.close_active("There is no earlier page to go back to.")

    async def close_active(self, otherwise: str = "The only tab stays open.") -> None:
        if len(self._tabs) > 1:
            await self.pages[-1].close()
        else:
            self._journal.note(otherwise)

    def _opened(self, page: Page) -> None:
        self.expect(0)
        if len(self._tabs) >= MAX_TABS:
            self._journal.remark(f"A new tab was closed, because {MAX_TABS} are open. CTRL+W closes one.")
            self._tasks.spawn(page.close())
            return
        if self._tabs:
            self._journal.remark("A new tab opened and is shown. CTRL+W closes it; CTRL+TAB switches tabs.")
        self._tabs[page] = self._tasks.spawn(self._attach(page))
        self._journal.visit(page.url)
        page.on("close", self._closed)
        page.on("crash", self._crashed)
        page.on("framenavigated", self._navigated)
        page.on("download", self._downloads.receive)
        page.on("filechooser", self._choosing)

    async def _attach(self, page: Page) -> Tab:
        session = await self._context.new_cdp_session(page)
        session.on("Page.windowOpen", lambda _: self.expect(_OPENING_SECONDS))
        session.on("Page.frameRequestedNavigation", self._link_followed)
        self._tasks.spawn(session.send("Page.enable"))
        return Tab(page, session)

    def _link_followed(self, event: dict[str, str]) -> None:
        if event["disposition"] in ("newTab", "newWindow"):
            self.expect(_OPENING_SECONDS)

    def expect(self, seconds: float) -> None:
        self._expected_until = time.monotonic() + seconds

    def _closed(self, page: Page) -> None:
        if page is self.pages[-1] and len(self._tabs) > 1:
            self._journal.remark("The tab closed, and the one before it is shown.")
        del self._tabs[page]

    def _crashed(self, _: Page) -> None:
        self.crashed = True

    def _navigated(self, frame: Frame) -> None:
        if self.chooser and frame.page is self.chooser.page and frame.parent_frame is None:
            self.chooser = None
        if frame.parent_frame is None:
            self._journal.visit(frame.url)

    def _choosing(self, chooser: FileChooser) -> None:
        self.chooser = chooser
        self._journal.remark("A file chooser is open. It takes only a file that the user attached.")

    def _answer(self, dialog: Dialog) -> None:
        """Answers a dialog at once, as an open one hangs clicks and screenshots. The gate still holds any write."""
        text = f'"{dialog.message[:1000]}"'
        if dialog.type == "prompt":
            answer, self.prompt_answer = self.prompt_answer, None
            self.prompted = answer is None
            self._tasks.spawn(dialog.dismiss() if answer is None else dialog.accept(answer))
            how = "It was cancelled. To answer it, type the answer as your next action, then open it again."
            self._journal.remark(
                f"The page asked for text: {text}. {how if self.prompted else 'It got yours.'}"
            )
            return
        self._tasks.spawn(dialog.accept())
        if dialog.type == "confirm":
            self.confirmed = dialog.message[:1000]
            self._journal.remark(f"The page asked {text} and was answered OK.")
        elif dialog.type == "alert":
            self._journal.remark(f"The page showed an alert: {text}")
        else:
            self._journal.remark("The page warned of unsaved changes, and was left.")
