"""Keeps the steps since the last page that was opened by GET, so that another browser can do them again."""

import asyncio
import hashlib
import secrets
from collections import deque
from collections.abc import Mapping, Sequence
from urllib.parse import unquote_plus, urldefrag

from playwright.async_api import Page, Response

from sandbox import aiming
from sandbox.actions import Action, Keypress, MouseClick, Move, OnElement, Type
from sandbox.controls import Control
from sandbox.fingerprint import IssuedTokens, essence, fingerprint, overwritten
from sandbox.masking import Masker
from sandbox.request import Request
from sandbox.settling import is_page
from sandbox.snapshots import Snapshots
from sandbox.tabs import Tabs
from sandbox.wire import Aim, HeldRequest, SiteRules, Trail, TrailStep

MAX_STEPS = 200


def rules_digest(rules: SiteRules) -> str:
    deciding = rules.model_dump_json(include={"ask", "ask_words", "reads", "sockets"}, exclude_defaults=True)
    return hashlib.sha256(deciding.encode()).hexdigest()


def _waits(step: TrailStep) -> bool:
    return step.action.get("type") == "wait"


class Tracker:
    def __init__(self, rules: SiteRules, masker: Masker, snapshots: Snapshots) -> None:
        self._rules, self._masker, self._snapshots = rules, masker, snapshots
        self._steps: list[TrailStep] = []
        """Empty while no address leads to where the browser is."""
        self._typed: deque[str] = deque(maxlen=1000)
        self._loaded = ""
        """The address of a page that has arrived since the last step."""
        self._by_get = False
        self._in_batch = False
        self._spoken = 0
        self.salt = secrets.token_hex(16)
        self.fingerprint = ""
        """Of the newest hold."""
        self.aims: deque[Aim] = deque()
        """In a replay: one for each action of the batch that has yet to run."""

    def page_arrived(self, response: Response) -> None:
        if is_page(response.request):
            self._loaded, self._by_get = response.url, response.request.method == "GET"

    def begin_order(self) -> None:
        self._in_batch = False

    def went_to(self, url: str) -> None:
        self._typed.append(unquote_plus(url))
        self._steps, self._loaded = [TrailStep(kind="goto", text=url)], ""

    def released(self) -> None:
        """Forgets the steps, which would lead to a write that has been sent."""
        self._steps = []

    def note_sockets(self, spoken: int) -> None:
        """Forgets the steps if the page has spoken since the first, lest a replay run a notebook's cell again.

        It may do so long after the step, as when a kernel has yet to start. A new page is a new start.
        """
        if spoken != self._spoken and any(step.kind != "goto" and not _waits(step) for step in self._steps):
            self._steps, self._by_get = [], self._by_get and bool(self._loaded)
        self._spoken = spoken

    def add(self, step: TrailStep) -> None:
        if 0 < len(self._steps) <= MAX_STEPS:
            self._steps.append(step)

    async def start_here_if_possible(self, tabs: Tabs) -> Page:
        page = (await tabs.active()).page
        is_new, self._loaded = urldefrag(self._loaded).url == urldefrag(page.url).url, ""
        # A second tab may be a picker, which is of no use without the form that opened it.
        reachable = self._by_get and len(tabs.pages) == 1 and self._masker.url(page.url) == page.url
        if reachable and (is_new or not self._steps):
            self._steps = [TrailStep(kind="goto", text=page.url)]
        return page

    async def follow(self, action: Action, tabs: Tabs) -> Action:
        """Notes an action that is about to run. In a replay, returns it aimed at where its element is now."""
        if action.type == "screenshot":
            return action
        page, aim = await self.start_here_if_possible(tabs), Aim()
        if self.aims:
            if isinstance(action, OnElement):
                ref = self._snapshots.adopt(await aiming.find(page, self.aims[0]))
                action = action.model_copy(update={"ref": ref})
            elif self.aims[0].selectors:
                action = action.model_copy(update=await aiming.find_point(page, self.aims[0]))
            aim = self.aims.popleft()
        elif isinstance(action, OnElement):
            aim = await aiming.aim_at(await self._snapshots.element(page, action.ref))
        elif isinstance(action, MouseClick | Move):
            aim = await aiming.aim_at_point(page, action.x, action.y)
        if isinstance(action, Type | OnElement):
            self._typed.append(action.text)
        elif isinstance(action, Keypress) and len(action.keys[-1]) == 1:
            self._typed.append(action.keys[-1])
        self.add(TrailStep(kind="act", action=action.model_dump(), aim=aim, joined=self._in_batch))
        self._in_batch = True
        return action

    async def trail_to(
        self, held: Sequence[Request], shown: Sequence[HeldRequest], controls: Mapping[str, Control]
    ) -> Trail:
        visible = {name for name, control in controls.items() if not control.hidden}
        tokens = IssuedTokens(self._rules.tokens, visible, [*self._typed])
        self.fingerprint = await asyncio.to_thread(
            lambda: fingerprint(essence(held, tokens) + overwritten(shown, tokens), self.salt)
        )
        steps = [*self._steps]
        while steps and _waits(steps[-1]):
            steps.pop()
        if not 0 < len(self._steps) <= MAX_STEPS or self._hold_a_secret(steps, controls):
            return Trail()
        return Trail(
            steps=steps, rules=rules_digest(self._rules), salt=self.salt, fingerprint=self.fingerprint
        )

    def _hold_a_secret(self, steps: list[TrailStep], controls: Mapping[str, Control]) -> bool:
        typed = "".join(step.action.get("text") or "".join(step.action.get("keys", ())) for step in steps)
        texts = [typed, *(selector for step in steps for selector in step.aim.selectors)]
        return (
            # The masker does not know a password of a few characters.
            (bool(typed) and any(control.password for control in controls.values()))
            or any(self._masker.text(text) != text for text in texts)
            or any(self._masker.url(step.text) != step.text for step in steps)
        )
