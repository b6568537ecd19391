"""The page of a live view, and the relay between it and the sandbox. It keeps and logs nothing that passes."""

import hmac
from importlib.resources import files
from urllib.parse import urlsplit

import jinja2
import structlog
from aiohttp import web
from pydantic import ValidationError

from adapters.console.pages import words_for
from bot.accounts.logins import LINK_SECONDS, VIEW, SiteLogins, ViewLink
from bot.chain.items import digest
from bot.config import Config
from bot.toolsets.browser.client import Sandbox, SandboxDown
from bot.words import Words
from sandbox.wire import Screen, ViewOrder, Visit

log = structlog.get_logger()

_COOKIE = "sayso_view"
_FILES = {"view.js": "text/javascript", "view.css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def _answer(**values: object) -> web.Response:
    return web.json_response(values, headers=_HEADERS)


class LiveViewPages:
    def __init__(
        self, config: Config, logins: SiteLogins, sandbox: Sandbox, connect_url: str | None = None
    ) -> None:
        self._sites, self._logins, self._sandbox = config.sites, logins, sandbox
        self._texts = {
            name: (files(__package__) / name).read_text("utf-8") for name in (*_FILES, "view.html")
        }
        self._template = jinja2.Template(self._texts["view.html"], autoescape=True)
        self._template.globals["connect_url"] = connect_url

    def routes(self) -> list[web.RouteDef]:
        return [web.get(VIEW, self._page), web.post(VIEW, self._step)]

    async def _page(self, request: web.Request) -> web.Response:
        """Uses nothing up, since chat apps and mail scanners open links too."""
        if (name := request.match_info["token"]) in _FILES:
            return web.Response(text=self._texts[name], content_type=_FILES[name], headers=_HEADERS)
        link = await self._logins.find(name)
        site = self._sites[link.sign_in.server] if link else None
        text = self._template.render(
            words=Words(link.sign_in.locale) if link else words_for(request),
            sign_in=link and link.sign_in,
            site=site,
        )
        return web.Response(
            text=text, status=200 if link else 404, content_type="text/html", headers=_HEADERS
        )

    async def _step(self, request: web.Request) -> web.Response:
        token = request.match_info["token"]
        # Another site's page cannot send this type.
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send JSON.")
        try:
            screen = Screen.model_validate_json(await request.read())
        except ValidationError:
            raise web.HTTPBadRequest(text="That is not what the page of a live view sends.") from None
        if (link := await self._logins.find(token)) is None:
            return _answer(state="expired")
        if not link.holder:
            return await self._claim(token, link) if screen.start else _answer(state="new")
        if not hmac.compare_digest(digest(request.cookies.get(_COOKIE, "")), link.holder):
            return _answer(state="taken")
        return _answer(state="done", code=link.code) if link.code else await self._relay(token, link, screen)

    async def _claim(self, token: str, link: ViewLink) -> web.Response:
        if (cookie := await self._logins.claim(token, link)) is None:
            return _answer(state="taken")
        response, address = (
            _answer(state="claimed"),
            urlsplit(self._logins.public_url + VIEW.format(token=token)),
        )
        response.set_cookie(
            _COOKIE,
            cookie,
            max_age=LINK_SECONDS,
            path=address.path,
            secure=address.scheme == "https",
            httponly=True,
            samesite="Strict",
        )
        return response

    async def _relay(self, token: str, link: ViewLink, screen: Screen) -> web.Response:
        sign_in = link.sign_in
        visit = Visit(
            site=sign_in.server,
            rules=self._sites[sign_in.server].rules,
            locale=sign_in.locale,
            timezone=link.timezone,
        )
        order = ViewOrder(visit=visit, owner=digest(sign_in.person.id), screen=screen)
        try:
            host, sight = await self._sandbox.view(sign_in.aside, order, link.host)
        except SandboxDown as error:
            log.error("the sandbox failed", error=str(error))
            return _answer(state="down")
        if sight.state == "done":
            return _answer(state="done", code=await self._logins.finish(token, link, sight.login))
        if host != link.host:
            await self._logins.note_host(token, link, host)
        return _answer(**sight.model_dump(exclude={"login"}))
