"""Says why a page did not open, whether an order, a click or a redirect led there."""

import re

from playwright.async_api import BrowserContext, Request, Response

from sandbox.journal import Failure, Journal
from sandbox.proxy import PROXY_AUTH, Obstacle, Proxy
from sandbox.request import origin_or_none
from sandbox.settling import is_page
from sandbox.tasks import attempt

_SCHEME = re.compile(r"(?:^|,)\s*(Basic|Digest|NTLM|Negotiate)(?![^\s,])", re.IGNORECASE | re.MULTILINE)
_OBSTACLES = {
    "PROXY_AUTH": PROXY_AUTH,
    "CLIENT_AUTH|CERTIFICATE_REQUIRED": Obstacle("it asks for a client certificate", "client_certificate"),
    "CERT_AUTHORITY": Obstacle(
        "its certificate's signer is unknown; if that is a private CA, an admin must set SAYSO_CA_FILE",
        "certificate",
    ),
    "CERT_DATE": Obstacle("its certificate has expired, or is not valid yet", "certificate"),
    "CERT_COMMON_NAME": Obstacle("its certificate is for another host name", "certificate"),
    "CERT": Obstacle("its certificate is not valid", "certificate"),
    "SSL": Obstacle("no secure connection could be agreed on", "tls"),
    "TOO_MANY_REDIRECTS": Obstacle("it redirects without end", "redirects"),
}
"""By a pattern over Chromium's error code. The first that matches counts."""


def error_code(message: str) -> str:
    """Chromium's code, unless the gate, a download or the screenshot says what happened instead."""
    found = re.search(r"net::(?!ERR_ABORTED|ERR_HTTP_RESPONSE_CODE_FAILURE)(\w+)", message)
    return found[1] if found else ""


def _challenge(response: Response) -> str:
    """The kinds of HTTP authentication that a response asks for."""
    header = response.headers.get("www-authenticate", "") if response.status == 401 else ""
    return " or ".join(dict.fromkeys(_SCHEME.findall(header)))


def _asks_for(schemes: str) -> str:
    return f"it asks for HTTP authentication ({schemes}), and this browser has no login that it accepts"


class Arrival:
    def __init__(self, context: BrowserContext, proxy: Proxy, journal: Journal) -> None:
        self._proxy = proxy
        self._journal = journal
        self._page: Request | None = None
        """The last request for a page, until it is checked."""
        context.on("request", self._began)
        context.on("response", self._answered)

    def _began(self, request: Request) -> None:
        if is_page(request):
            self._page = request

    def _answered(self, response: Response) -> None:
        if (schemes := _challenge(response)) and not is_page(response.request):
            self._journal.remark(f"A part of the page was refused: {_asks_for(schemes)}.")

    def failure(self, url: str, code: str) -> Failure:
        """The failure to report for an address that did not open, given Chromium's error code."""
        page, self._page = self._page, None
        return _failure(url, self._obstacle(page.url if page else url, code))

    async def check(self) -> None:
        """Raises `Failure` if the last page was kept away by something that an admin has to mend."""
        page = self._page
        if not page or not (page.failure or page.existing_response):
            return
        self._page, response = None, page.existing_response
        if response and response.status == 407:
            raise _failure(page.url, PROXY_AUTH)
        if response and (schemes := _challenge(response)):
            if not await _offers_another_way(page, schemes):
                raise _failure(page.url, Obstacle(_asks_for(schemes), "http_auth"))
            self._journal.note(f"The site shows this page because {_asks_for(schemes)}.")
        elif (code := error_code(page.failure or "")) and (obstacle := self._obstacle(page.url, code)).cause:
            raise _failure(page.url, obstacle)

    def _obstacle(self, url: str, code: str) -> Obstacle:
        # Chromium knows only that our proxy hung up.
        if obstacle := self._proxy.obstacles.get(origin_or_none(url) or ""):
            return obstacle
        for pattern, (why, cause) in _OBSTACLES.items():
            if re.search(pattern, code):
                return Obstacle(f"{why} ({code})", cause)
        return Obstacle(code)


async def _offers_another_way(page: Request, schemes: str) -> bool:
    """Whether the page offers another sign-in. Single sign-on often tries Negotiate first, with a form too."""
    if schemes.lower() != "negotiate" or page.failure:
        return False
    return await attempt(page.frame.locator("input, button, a[href]").count(), 2) != 0


def _failure(url: str, obstacle: Obstacle) -> Failure:
    return Failure("unreachable", f"{url} could not be opened: {obstacle.why}.", obstacle.cause)
