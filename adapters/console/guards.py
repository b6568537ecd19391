"""Who may use the console: the Host check, the token, the session cookie and the CSRF check."""

import hmac
import time
from collections.abc import Awaitable, Callable, Sequence
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from adapters.console.pages import CSRF, form_of, refusal, render, wants_page
from adapters.console.roles import OPERATOR, VIEWER, needs, role_of
from adapters.console.sessions import Session, Sessions
from storage.key_values import KeyValues

SESSION_SECONDS = 7 * 24 * 3600
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_FIND_SESSION = web.RequestKey[Callable[[], Awaitable[Session | None]]]("find_session")


async def still_signed_in(request: web.Request) -> bool:
    """Whether the request's session is still open. An answer that takes a while can outlast it."""
    return _FIND_SESSION not in request or await request[_FIND_SESSION]() is not None


def _same(given: object, expected: str) -> bool:
    return isinstance(given, str) and given.isascii() and hmac.compare_digest(given, expected)


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


class Guards:
    def __init__(
        self, token: str, hosts: Sequence[str], metrics_token: str | None, memory: KeyValues | None
    ) -> None:
        if not token or not token.isascii():
            raise ValueError("The console's token must be ASCII text, and not empty.")
        self._token = token
        self._metrics_token = metrics_token
        self._sessions = Sessions(token, memory)
        self._hosts = {_hostname(host) for host in (*_LOOPBACK, *hosts)} - {None}
        # Cookies ignore ports, so two consoles on one machine need different names.
        self._cookie = f"sayso_{self._sign('cookie')[:6]}"

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        return [
            web.get("/sign-in", self._show_sign_in),
            web.post("/sign-in", self._sign_in),
            web.post("/sign-out", self._sign_out),
        ]

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # A page elsewhere can point a name of its own at this machine; it cannot change the Host header.
        if _hostname(request.host) not in self._hosts:
            return refusal(request, 421, "console.wrong_host")
        # An address that has no route is not told apart from the others before sign-in.
        role = "member" if request.match_info.http_exception else role_of(request.match_info.route)
        if role is None:
            return refusal(request, 403, "console.no_role_stated")
        request[VIEWER] = OPERATOR
        if role == "anyone":
            return await handler(request)
        if request.method == hdrs.METH_GET and "token" in request.query:
            return await self._admit(
                request, request.query["token"], str(request.rel_url.without_query_params("token"))
            )
        tokens = filter(None, [self._token, request.path == "/metrics" and self._metrics_token])
        if any(_same(request.headers.get(hdrs.AUTHORIZATION), f"Bearer {token}") for token in tokens):
            return await handler(request)
        cookie = request.cookies.get(self._cookie, "")
        request[_FIND_SESSION] = lambda: self._sessions.find(cookie)
        if not await still_signed_in(request):
            if wants_page(request):
                then = str(request.rel_url) if request.method == hdrs.METH_GET else "/"
                return render(request, "sign_in.html", status=401, then=then, wrong=False)
            response = refusal(request, 401, "console.signed_out")
            response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
            return response
        request[CSRF] = self._sign(f"csrf {cookie}")
        if request.method not in (hdrs.METH_GET, hdrs.METH_HEAD):
            given: object = request.headers.get("X-CSRF-Token")
            if given is None and request.method == hdrs.METH_POST:
                given = (await form_of(request)).get("csrf")
            if not _same(given, request[CSRF]):
                return refusal(request, 403, "console.wrong_csrf")
        return await handler(request)

    def _sign(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(), "sha256").hexdigest()

    async def _has_session(self, request: web.Request) -> bool:
        return await self._sessions.find(request.cookies.get(self._cookie, "")) is not None

    async def _admit(self, request: web.Request, token: object, then: str) -> web.Response:
        if not then.startswith("/") or then.startswith(("//", "/\\")) or not then.isprintable():
            then = "/"
        if not _same(token, self._token):
            return render(request, "sign_in.html", status=401, then=then, wrong=True)
        response = web.Response(status=303, headers={hdrs.LOCATION: then})
        # A live session is kept, since the pages that are already open hold its CSRF token.
        if not await self._has_session(request):
            response.set_cookie(
                self._cookie,
                await self._sessions.open(Session(expires_at=time.time() + SESSION_SECONDS)),
                max_age=SESSION_SECONDS,
                httponly=True,
                samesite="Lax",
                secure=request.secure or request.headers.get(hdrs.X_FORWARDED_PROTO) == "https",
            )
        return response

    @needs("anyone")
    async def _show_sign_in(self, request: web.Request) -> web.Response:
        if "token" in request.query:
            return await self._admit(request, request.query["token"], "/")
        if await self._has_session(request):
            raise web.HTTPSeeOther("/")
        return render(request, "sign_in.html", then="/", wrong=False)

    @needs("anyone")
    async def _sign_in(self, request: web.Request) -> web.Response:
        form = await form_of(request)
        return await self._admit(request, str(form.get("token", "")).strip(), str(form.get("then", "/")))

    @needs("member")
    async def _sign_out(self, request: web.Request) -> web.Response:
        await self._sessions.end(request.cookies.get(self._cookie, ""))
        # The browser's storage holds what was typed and not sent.
        response = web.Response(status=303, headers={hdrs.LOCATION: "/", "Clear-Site-Data": '"storage"'})
        response.del_cookie(self._cookie)
        return response
