"""A thread's browser: in which sandbox it is, and waiting until one has room for it."""

import asyncio
import unicodedata
from typing import TYPE_CHECKING

import structlog

from bot.chain.items import digest
from bot.draft import Status
from bot.tools.context import ToolContext
from bot.tools.deadline import Interrupted
from bot.tools.toolset import NeedsSignIn
from bot.toolsets.browser.client import Sandbox, SandboxDown, SandboxTooOld
from bot.values import Attachment, Value
from sandbox.wire import OWN_SHARE, Close, Order, OwnLogin, Replay, Result, Visit

if TYPE_CHECKING:
    from bot.accounts.logins import SiteLogins

log = structlog.get_logger()

_RESTART_SECONDS = 60
"""How long an approved write waits for a sandbox that is down."""


def grant_for(site: str, person_id: str = "") -> str:
    """The right to use a site or, with a person's id, that person's login to it."""
    return f"site:{site} {person_id}".rstrip()


class BrowserState(Value):
    browser: str = ""
    """Its id in the sandbox."""
    browser_host: str = ""
    site: str | None = None
    browser_open: bool = False
    browser_working: bool = False
    """It has been used in this turn."""
    browser_replays: bool = False
    """Its sandbox is newer than release 0.1."""
    silenced: list[tuple[str, str, str]] = []
    """The shapes of the requests that it drops, after "Deny and stop asking"."""


class BrowserSession:
    def __init__(self, sandbox: Sandbox, logins: "SiteLogins | None", ctx: ToolContext) -> None:
        self.state = ctx.state.read(BrowserState)
        names = (name for name in ctx.scope.profile.sites if grant_for(name) in ctx.grants)
        self.sites = {name: ctx.scope.config.sites[name] for name in names}
        """Those that this person may use."""
        self._sandbox, self._logins, self._ctx = sandbox, logins, ctx

    @property
    def site(self) -> str | None:
        """Where the browser is, if this person may work there, or else their first site."""
        return self.state.site if self.state.site in self.sites else next(iter(self.sites), None)

    @property
    def host(self) -> str:
        hosts = self._sandbox.hosts
        return self.state.browser_host if self.state.browser_host in hosts else hosts[0]

    def visit(self, site: str) -> Visit:
        scope = self._ctx.scope
        return Visit(
            by_text=scope.config.browses_by_text(scope.profile, site),
            site=site,
            rules=self.sites[site].rules,
            locale=scope.profile.locale,
            timezone=scope.profile.timezone,
            hold_seconds=self.sites[site].approval_minutes * 60,
            muted=self.state.silenced if self.state.browser_replays else [],
        )

    def attachments(self) -> dict[str, Attachment]:
        """By name, the files that may be uploaded."""
        ctx = self._ctx
        # Of several with one name, the asker's newest comes last and wins. macOS takes a name's syllables apart.
        in_order = sorted(ctx.state.attachments, key=lambda each: each.posted_by == ctx.scope.person.id)
        return {unicodedata.normalize("NFC", each.name): each for each in in_order}

    def update(self, **changes: object) -> None:
        self.state = self.state.model_copy(update=changes)
        self._ctx.state.write(self.state)

    async def send(self, key: str, order: Order, *, host: str | None = None, patience: float = 10) -> Result:
        """Sends an order to one sandbox, by default the browser's own."""
        if not self.state.browser:
            # Not random: a step that runs again after a crash must find the same browser.
            self.update(browser=digest(f"{self._ctx.scope.thread.id} {key}"))
        host, asker = host or self.host, digest(self._ctx.scope.person.id)
        result = await self._sandbox.send(
            self.state.browser, key, await self._signed_in(order), host=host, asker=asker, patience=patience
        )
        if self._logins and (renewed := result.renewed) and (site := self.state.site) in self.sites:
            await self._logins.renew(site, self._ctx.scope.person.id, renewed.id, renewed.state)
        if result.problem not in ("busy", "lost"):
            replays = result.trail is not None if result.hold else self.state.browser_replays
            self.update(browser_host=host, browser_working=True, browser_replays=replays)
        return result

    async def _signed_in(self, order: Order) -> Order:
        """Adds the person's own login. At the last moment, so that no order which is kept holds one."""
        visit, logins = getattr(order, "visit", None), self._logins
        if not (logins and visit and visit.rules.account == "person"):
            return order
        kept = await logins.get(visit.site, self._ctx.scope.person.id)
        own = OwnLogin(id=kept.id, state=kept.state) if kept else None
        return order.model_copy(update={"visit": visit.model_copy(update={"own": own})})

    async def sign_in(self, site: str) -> NeedsSignIn:
        """With a link only for a person: nobody is there to follow an automation's."""
        scope, logins = self._ctx.scope, self._logins
        return NeedsSignIn(
            site, await logins.link(site, scope) if logins and scope.person.kind == "member" else ""
        )

    async def send_where_there_is_room(self, key: str, order: Order) -> Result:
        """Sends an order that releases nothing, and waits for a browser. Once it has one no stop interrupts."""
        ctx, waiting = self._ctx, None
        try:
            while (result := await self._try_each(key, order)).problem == "busy":
                why = "browser.busy_own" if result.cause == OWN_SHARE else "browser.busy"
                ctx.output.set_status(waiting := Status(id="busy", text=ctx.scope.words(why)))
                ctx.output.show()
                try:
                    async with ctx.deadline.interruptible():
                        await asyncio.sleep(1)
                except Interrupted:
                    raise Interrupted(f"{why}_too_long") from None
        finally:
            if waiting:
                ctx.output.set_status(waiting.model_copy(update={"state": "done"}))
        return result

    async def _try_each(self, key: str, order: Order) -> Result:
        is_replay = isinstance(order, Replay)
        if len(self._sandbox.hosts) == 1:
            return await self.send(key, order, patience=_RESTART_SECONDS if is_replay else 10)
        own = [self.host] if self.state.browser_open else []
        busy, failures = None, list[SandboxDown]()
        async for host in self._sandbox.roomiest(after=own):
            try:
                result = await self.send(key, order, host=host, patience=2 if host in own else 0)
            except SandboxDown as error:
                log.warning("a sandbox failed, so the next is tried", host=host, error=str(error))
                failures.append(error)
                continue
            # Its page may still be there, which is worth the wait.
            if result.problem != "busy" or (host in own and result.cause == OWN_SHARE and not is_replay):
                return result
            busy = result
        if busy is None and is_replay and not any(isinstance(error, SandboxTooOld) for error in failures):
            # All of them may be restarting, and the approval should not be lost to that.
            return await self.send(key, order, patience=_RESTART_SECONDS)
        if busy is None:
            raise max(failures, key=lambda error: (error.reached, isinstance(error, SandboxTooOld)))
        return busy

    async def rest(self) -> None:
        """Tells the sandbox that the turn is over, so that the browser gives way to whoever needs one."""
        if self.state.browser_working:
            self.update(browser_working=False)
            await self._sandbox.rest(self.state.browser, self.host)

    async def close(self) -> None:
        if self.state.site:
            try:
                key = f"close:{self._ctx.key}"
                await self._sandbox.send(self.state.browser, key, Close(), host=self.host, patience=0)
            except SandboxDown:
                log.warning("the sandbox is out of reach, so a browser is left to its idle limit")
            self.update(browser_open=False, browser_working=False)
