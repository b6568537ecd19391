"""Who may use the console: the Host check, the token, the session cookie, the CSRF check and the route's role."""

import hmac
import time
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from adapters.console import attempts
from adapters.console.pages import CSRF, form_of, refusal, render, wants_page
from adapters.console.roles import OPERATOR, VIEWER, Viewer, needs, role_of, viewer_for
from adapters.console.sessions import Session, Sessions
from bot.config.console import ConsoleAccess
from storage.key_values import KeyValues

SESSION_SECONDS = 7 * 24 * 3600
"""Of a session that the token opened."""
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


async def still_signed_in(request: web.Request) -> bool:
    """Whether what let the request in still would. A stream can outlast a session, a role or the token."""
    guards = request.app[GUARDS]
    return await guards.viewer(request) is not None if CSRF in request else guards.access().token


def is_secure(request: web.Request) -> bool:
    return request.secure or request.headers.get(hdrs.X_FORWARDED_PROTO) == "https"


def own_path(then: str) -> str:
    """Where a sign-in leads: nowhere but into the console."""
    return then if then.startswith("/") and not then.startswith(("//", "/\\")) and then.isprintable() else "/"


def too_many_tries(request: web.Request) -> web.Response:
    response = refusal(request, 429, "console.too_many_tries")
    response.headers[hdrs.RETRY_AFTER] = str(attempts.SECONDS)
    return response


def _same(given: object, expected: str) -> bool:
    return isinstance(given, str) and given.isascii() and hmac.compare_digest(given, expected)


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


class Guards:
    def __init__(
        self,
        token: str,
        hosts: Sequence[str],
        metrics_token: str | None,
        memory: KeyValues | None,
        access: Callable[[], ConsoleAccess],
        tries: attempts.Attempts,
    ) -> None:
        if not token or not token.isascii():
            raise ValueError("The console's token must be ASCII text, and not empty.")
        self.access, self.attempts = access, tries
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
        if role == "anyone":
            return await handler(request)
        if request.method == hdrs.METH_GET and "token" in request.query:
            return await self._admit(
                request, request.query["token"], str(request.rel_url.without_query_params("token"))
            )
        scheme, _, bearer = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        if scheme == "Bearer" and self._is_token(request, bearer):
            request[VIEWER] = OPERATOR
            return await handler(request)
        if (viewer := await self.viewer(request)) is None:
            return self._turn_away(request, has_tried=scheme == "Bearer")
        request[VIEWER] = viewer
        request[CSRF] = self._sign(f"csrf {request.cookies[self._cookie]}")
        if not viewer.has(role):
            return refusal(request, 403, f"console.needs_{role}")
        if request.method not in (hdrs.METH_GET, hdrs.METH_HEAD):
            given: object = request.headers.get("X-CSRF-Token")
            if given is None and request.method == hdrs.METH_POST:
                given = (await form_of(request)).get("csrf")
            if not _same(given, request[CSRF]):
                return refusal(request, 403, "console.wrong_csrf")
        return await handler(request)

    async def viewer(self, request: web.Request) -> Viewer | None:
        """Whose session the request has, with what today's config gives them. None if that is nothing."""
        session, access = await self._sessions.find(request.cookies.get(self._cookie, "")), self.access()
        if session and session.identity:
            return viewer_for(access, session.identity)
        return OPERATOR if session and access.token else None

    async def open_session(self, request: web.Request, response: web.Response, session: Session) -> None:
        await self._sessions.end(request.cookies.get(self._cookie, ""))
        response.set_cookie(
            self._cookie,
            await self._sessions.open(session),
            max_age=round(session.expires_at - time.time()),
            httponly=True,
            samesite="Lax",
            secure=is_secure(request),
        )

    def sign_in_page(self, request: web.Request, status: int, then: str, problem: str = "") -> web.Response:
        """`problem` is a key among the bot's words."""
        by_company, by_token = "company" in request.app.router, self.access().token
        ways = {"by_company": by_company, "by_token": by_token}
        return render(request, "sign_in.html", status=status, then=then, problem=problem, **ways)

    def _sign(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(), "sha256").hexdigest()

    def _is_token(self, request: web.Request, given: str, *, for_session: bool = False) -> bool:
        if self.attempts.are_spent(request):
            return False
        is_scrape = request.path == "/metrics" and not for_session
        tokens = [self._token if self.access().token else None, self._metrics_token if is_scrape else None]
        if not (is_right := any(_same(given, token) for token in tokens if token)):
            self.attempts.count(request, given)
        return is_right

    def _turn_away(self, request: web.Request, *, has_tried: bool) -> web.Response:
        if has_tried and self.attempts.are_spent(request):
            return too_many_tries(request)
        if wants_page(request):
            then = str(request.rel_url) if request.method == hdrs.METH_GET else "/"
            return self.sign_in_page(request, 401, then)
        is_off = has_tried and not self.access().token
        response = refusal(request, 401, "console.token_off" if is_off else "console.signed_out")
        response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
        return response

    async def _admit(self, request: web.Request, token: str, then: str) -> web.Response:
        if self.attempts.are_spent(request):
            return too_many_tries(request)
        if not self._is_token(request, token, for_session=True):
            problem = "console.wrong_token" if self.access().token else "console.token_off"
            return self.sign_in_page(request, 401, own_path(then), problem)
        response = web.Response(status=303, headers={hdrs.LOCATION: own_path(then)})
        # A live session is kept, since the pages that are already open hold its CSRF token.
        if await self.viewer(request) is not OPERATOR:
            await self.open_session(request, response, Session(expires_at=time.time() + SESSION_SECONDS))
        return response

    @needs("anyone")
    async def _show_sign_in(self, request: web.Request) -> web.Response:
        if "token" in request.query:
            return await self._admit(request, request.query["token"], "/")
        if await self.viewer(request):
            raise web.HTTPSeeOther("/")
        return self.sign_in_page(request, 200, "/")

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


GUARDS = web.AppKey("guards", Guards)
