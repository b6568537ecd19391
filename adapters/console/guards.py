"""Who may use the console: the Host check, the token, the session cookie and the CSRF check."""

import hmac
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from adapters.console.pages import CSRF, form_of, refusal, render, wants_page

SESSION_SECONDS = 7 * 24 * 3600
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def _same(given: object, expected: str) -> bool:
    return isinstance(given, str) and given.isascii() and hmac.compare_digest(given, expected)


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


class Guards:
    def __init__(self, token: str, hosts: Sequence[str], metrics_token: str | None) -> None:
        if not token or not token.isascii():
            raise ValueError("The console's token must be ASCII text, and not empty.")
        self._token = token
        self._metrics_token = metrics_token
        self._hosts = {_hostname(host) for host in (*_LOOPBACK, *hosts)} - {None}
        # Cookies ignore ports, so two consoles on one machine need different names.
        self._cookie = f"sayso_{self._sign('cookie')[:6]}"

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        return [web.post("/sign-in", self._sign_in), web.post("/sign-out", self._sign_out)]

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # A page elsewhere can point a name of its own at this machine; it cannot change the Host header.
        if _hostname(request.host) not in self._hosts:
            return refusal(request, 421, "console.wrong_host")
        if request.path == "/sign-in" or request.match_info.route.name == "static":
            return await handler(request)
        if request.method == hdrs.METH_GET and "token" in request.query:
            return self._admit(
                request, request.query["token"], str(request.rel_url.without_query_params("token"))
            )
        tokens = filter(None, [self._token, request.path == "/metrics" and self._metrics_token])
        if any(_same(request.headers.get(hdrs.AUTHORIZATION), f"Bearer {token}") for token in tokens):
            return await handler(request)
        session = request.cookies.get(self._cookie, "")
        if not self._is_live(session):
            if wants_page(request):
                then = str(request.rel_url) if request.method == hdrs.METH_GET else "/"
                return render(request, "sign_in.html", status=401, then=then, wrong=False)
            response = refusal(request, 401, "console.signed_out")
            response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
            return response
        request[CSRF] = self._sign(f"csrf {session}")
        if request.method not in (hdrs.METH_GET, hdrs.METH_HEAD):
            given: object = request.headers.get("X-CSRF-Token")
            if given is None and request.method == hdrs.METH_POST:
                given = (await form_of(request)).get("csrf")
            if not _same(given, request[CSRF]):
                return refusal(request, 403, "console.wrong_csrf")
        return await handler(request)

    def _sign(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(), "sha256").hexdigest()

    def _session(self, expires: int) -> str:
        """Holds no token, and ends when the token changes."""
        return f"{expires}.{self._sign(f'session {expires}')}"

    def _is_live(self, session: str) -> bool:
        try:
            expires = int(session.partition(".")[0])
        except ValueError:
            return False
        return expires > time.time() and _same(session, self._session(expires))

    def _admit(self, request: web.Request, token: object, then: str) -> web.Response:
        if not then.startswith("/") or then.startswith(("//", "/\\")) or not then.isprintable():
            then = "/"
        if not _same(token, self._token):
            return render(request, "sign_in.html", status=401, then=then, wrong=True)
        response = web.Response(status=303, headers={hdrs.LOCATION: then})
        # A live session is kept, since the pages that are already open hold its CSRF token.
        if not self._is_live(request.cookies.get(self._cookie, "")):
            response.set_cookie(
                self._cookie,
                self._session(int(time.time()) + SESSION_SECONDS),
                max_age=SESSION_SECONDS,
                httponly=True,
                samesite="Lax",
                secure=request.secure or request.headers.get(hdrs.X_FORWARDED_PROTO) == "https",
            )
        return response

    async def _sign_in(self, request: web.Request) -> web.Response:
        form = await form_of(request)
        return self._admit(request, str(form.get("token", "")).strip(), str(form.get("then", "/")))

    async def _sign_out(self, request: web.Request) -> web.Response:
        response = web.Response(status=303, headers={hdrs.LOCATION: "/"})
        response.del_cookie(self._cookie)
        return response
