"""A web server on loopback that serves what a test gives it, and records what arrives."""

import asyncio
import uuid
from typing import NamedTuple

from aiohttp import web

from sandbox.wire import Act, Close, Drop, Goto, Release, SiteRules, Visit

STYLE = """<!doctype html><style>body { margin: 0 }
.here { position: fixed; left: 0; top: 0; width: 200px; height: 40px; display: block }</style>"""
"""Puts the element of class `here` under CLICK."""

CLICK = {"type": "click", "x": 20, "y": 20, "button": "left"}
LOOK = {"type": "screenshot"}


def typed(text):
    return {"type": "type", "text": text}


def keys(*names):
    return {"type": "keypress", "keys": list(names)}


def button(script):
    handler = f"document.querySelector('.here').onclick = async () => {{ {script} }}"
    return f"<button class=here>Next</button><script>{handler}</script>"


class Arrival(NamedTuple):
    method: str
    path: str
    body: bytes
    headers: dict


def html(text, **options):
    return web.Response(text=STYLE + text, content_type="text/html", **options)


class Site:
    """`routes[path]` is HTML or a handler. A path that ends in .js is a script; any other answers "ok"."""

    def __init__(self, tls=None):
        self.routes = {}
        self.arrivals = []
        self.connections = 0
        self._tls = tls

    @property
    def writes(self):
        return [arrival for arrival in self.arrivals if arrival.method not in ("GET", "HEAD", "OPTIONS")]

    @property
    def paths(self):
        return [arrival.path for arrival in self.arrivals]

    def add(self, route, suffix=""):
        path = f"/page/{uuid.uuid4().hex[:8]}{suffix}"
        self.routes[path] = route
        return self.origin + path

    def redirect(self, to, status=302):
        return self.add(lambda _: web.Response(status=status, headers={"Location": to}))

    async def _handle(self, request):
        self.arrivals.append(
            Arrival(request.method, request.path, await request.read(), dict(request.headers))
        )
        route = self.routes.get(request.path, "ok")
        if callable(route):
            response = route(request)
            return await response if asyncio.iscoroutine(response) else response
        if request.path.endswith(".js"):
            return web.Response(text=route, content_type="text/javascript")
        return html(route)

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()

        def connected():
            self.connections += 1
            return self._runner.server()

        self._server = await asyncio.get_running_loop().create_server(
            connected, "127.0.0.1", 0, ssl=self._tls
        )
        self.port = self._server.sockets[0].getsockname()[1]
        self.origin = f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await self._runner.cleanup()


class Pilot:
    """Drives one browser of a sandbox, as the bot does."""

    def __init__(self, sandbox, site, *, name="test", **rules):
        self.sandbox = sandbox
        self.site = site
        self.id = uuid.uuid4().hex
        self.visit = Visit(site=name, rules=SiteRules(**{"origins": [site.origin], **rules}))
        self.hold = None

    async def send(self, order, key=None):
        result = await self.sandbox.send(self.id, order, key=key)
        self.hold = result.hold
        return result

    async def goto(self, url):
        return await self.send(Goto(visit=self.visit, url=url))

    async def open(self, page):
        return await self.goto(self.site.add(page))

    async def act(self, *actions):
        return await self.send(Act(visit=self.visit, actions=list(actions)))

    async def held(self):
        """For `until`: the hold, once the page has made its write."""
        return self.hold or (await self.act(LOOK)).hold

    async def release(self, key=None):
        return await self.send(Release(hold=self.hold.id), key)

    async def drop(self, **options):
        return await self.send(Drop(hold=self.hold.id, **options))

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.send(Close())


def told(result):
    return "\n".join(result.notes)
