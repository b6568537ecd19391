"""A thread's browser in the sandbox."""

import structlog

from bot.chain.items import digest
from bot.tools.context import ToolContext
from bot.toolsets.browser.client import Sandbox, SandboxDown
from bot.values import Value
from sandbox.wire import Close, Order, Result

log = structlog.get_logger()


def grant_for(site: str) -> str:
    return f"site:{site}"


class BrowserState(Value):
    browser: str = ""
    """Its id in the sandbox."""
    site: str | None = None
    browser_open: bool = False
    silenced: list[tuple[str, str, str]] = []
    """The shapes of the requests that it drops, after "Deny and stop asking"."""


class BrowserSession:
    def __init__(self, sandbox: Sandbox, ctx: ToolContext) -> None:
        self.state = ctx.state.read(BrowserState)
        names = (name for name in ctx.scope.profile.sites if grant_for(name) in ctx.grants)
        self.sites = {name: ctx.scope.config.sites[name] for name in names}
        """Those that this person may use."""
        self._sandbox, self._ctx = sandbox, ctx

    @property
    def site(self) -> str | None:
        """Where the browser is, if this person may work there, or else their first site."""
        return self.state.site if self.state.site in self.sites else next(iter(self.sites), None)

    def update(self, **changes: object) -> None:
        self.state = self.state.model_copy(update=changes)
        self._ctx.state.write(self.state)

    async def send(self, key: str, order: Order) -> Result:
        if not self.state.browser:
            # Not random: a step that runs again after a crash must find the same browser.
            self.update(browser=digest(f"{self._ctx.scope.thread.id} {key}"))
        return await self._sandbox.send(self.state.browser, key, order)

    async def close(self) -> None:
        if self.state.site:
            try:
                await self._sandbox.send(self.state.browser, f"close:{self._ctx.key}", Close(), patience=0)
            except SandboxDown:
                log.warning("the sandbox is out of reach, so a browser is left to its idle limit")
            self.update(browser_open=False)
