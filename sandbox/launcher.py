"""Finds Chromium, probes how well the host can confine it, and starts it behind a proxy."""

import asyncio
import base64
import re
import shutil
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from playwright.async_api import Browser, Playwright, async_playwright
from playwright.async_api import Error as BrowserError

from sandbox.jail import Jail, confinements, remove_abandoned
from sandbox.proxy import Proxy
from sandbox.settings import SandboxSettings, SandboxStartError
from sandbox.tasks import Tasks, attempt, log_failure
from sandbox.wire import ISOLATION_LEVELS

# Each of these keeps a process or a library in memory that a headless browser has no use for.
IDLE_FEATURES = (
    "SpareRendererForSitePerProcess,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup"
)
_FLAGS = [
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    # With each of these a page can have Chromium itself send a request, which the gate does not see.
    "--disable-features=Reporting,NetworkErrorLogging,BackgroundFetch,FedCm,WebPayments",
    "--disable-blink-features=BackgroundFetch,FedCm,AttributionReporting,AdInterestGroupAPI,Fledge",
    f"--disable-features={IDLE_FEATURES}",
    "--disable-software-rasterizer",
    "--disable-smooth-scrolling",
    "--disable-gpu",
]


def find_chromium(named: str | None, playwright: Playwright) -> Path:
    names = [named] if named else ["chromium", "chromium-browser", playwright.chromium.executable_path]
    if found := next(filter(None, map(shutil.which, names)), None):
        # It ignores preferences, so a page could have it prefetch any address of the site, unseen by the gate.
        if re.search("headless.shell", Path(found).name):
            raise SandboxStartError(
                "SAYSO_CHROMIUM: the gate has a gap in the headless shell; give the path of Chromium"
            )
        return Path(found).resolve()
    if named:
        raise SandboxStartError(f"SAYSO_CHROMIUM: {named} is not a program; give the path of Chromium")
    raise SandboxStartError("No Chromium was found: run `playwright install chromium`, or set SAYSO_CHROMIUM")


def _certificates(ca_file: Path | None) -> list[bytes]:
    if not ca_file:
        return []
    try:
        authorities = ssl.create_default_context(cafile=ca_file).get_ca_certs(binary_form=True)
    except OSError:
        authorities = []
    if not authorities:
        raise SandboxStartError(f"SAYSO_CA_FILE: {ca_file} must hold one or more CA certificates in PEM form")
    return authorities


def _cause(error: BrowserError) -> str:
    """The line of a failed launch's log that says why."""
    lines = re.findall(r"\[err\] (.+)", error.message)
    telling = [line for line in lines if re.search("bwrap:|FATAL|Error|sandbox", line)]
    return str([*telling, *reversed(lines), error.message.splitlines()[0]][0][:300])


@dataclass
class Chromium:
    browser: Browser
    jail: Jail
    proxy: Proxy
    tasks: Tasks = field(default_factory=Tasks)

    async def close(self) -> None:
        # First the way out, so that nothing held can slip through while the browser goes down.
        self.proxy.close()
        self.tasks.cancel()
        try:
            await attempt(self.browser.close(), 15)
        finally:
            self.jail.remove()


class Launcher:
    def __init__(self, settings: SandboxSettings) -> None:
        self._settings = settings
        self.authorities = _certificates(settings.ca_file)
        self._playwright: Playwright | None = None
        self._restarting = asyncio.Lock()
        self.why = ""

    async def start(self) -> None:
        remove_abandoned()
        self._playwright = await async_playwright().start()
        self._chromium = find_chromium(self._settings.chromium, self._playwright)
        await self._probe()
        level, least = self.confinement.isolation, self._settings.sandbox_min_isolation
        if ISOLATION_LEVELS.index(level) < ISOLATION_LEVELS.index(least):
            allowed = f"this host allows only {level}: {self.why}"
            raise SandboxStartError(f"SAYSO_SANDBOX_MIN_ISOLATION is {least}, but {allowed}")

    async def _probe(self) -> None:
        """Starts a real browser at each level, best first, and keeps the first that works."""
        choices, causes = confinements(), []
        if not shutil.which("bwrap"):
            choices = [choice for choice in choices if choice.isolation == "proxy"]
            causes = ["bubblewrap (bwrap) is not installed"]
        for self.confinement in choices:
            try:
                await (await self.launch(Proxy([], lambda _: None))).close()
            except (BrowserError, OSError) as error:
                causes.append(_cause(error) if isinstance(error, BrowserError) else str(error))
            else:
                self.why = "; ".join(dict.fromkeys(causes))
                return
        raise SandboxStartError(f"Chromium ({self._chromium}) does not start: {causes[-1]}")

    async def _running_playwright(self) -> Playwright:
        """Playwright, restarted if need be. Its process can die alone, as when a page uses up its memory."""
        async with self._restarting:
            assert self._playwright
            try:
                await (await self._playwright.request.new_context()).dispose()
            except Exception as error:
                log_failure("Playwright died", error)
                self._playwright = await async_playwright().start()
            return self._playwright

    async def launch(self, proxy: Proxy) -> Chromium:
        playwright = await self._running_playwright()
        trusted = [base64.b64encode(each).decode() for each in (*self.authorities, *proxy.authorities)]
        jail = Jail(self._chromium, self.confinement, self._settings.home, trusted)
        handover = asyncio.create_task(_take_over(jail.handover, proxy))
        try:
            browser = await playwright.chromium.launch(
                executable_path=jail.script,
                args=_FLAGS,
                env=jail.env,
                chromium_sandbox=self.confinement.sandboxed,
                downloads_path=jail.downloads,
                # A scrollbar shows the model that there is more.
                ignore_default_args=["--hide-scrollbars"],
                # The sandbox closes its browsers itself, proxy first.
                handle_sigint=False,
                handle_sigterm=False,
                handle_sighup=False,
                timeout=90_000,
            )
            await handover
        except BaseException:
            handover.cancel()
            await asyncio.wait([handover])
            proxy.close()
            jail.remove()
            raise
        browser.on("disconnected", lambda _: proxy.close())
        return Chromium(browser, jail, proxy)

    async def close(self) -> None:
        if self._playwright:
            await attempt(self._playwright.stop(), 15)


async def _take_over(handover: socket.socket, proxy: Proxy) -> None:
    line, _ = await asyncio.get_running_loop().sock_accept(handover)
    with line:
        line.settimeout(30)
        _, descriptors, _, _ = await asyncio.to_thread(socket.recv_fds, line, 1, 2)
    await proxy.serve(*(socket.socket(fileno=descriptor) for descriptor in descriptors))
