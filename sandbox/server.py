"""The sandbox's HTTP interface."""

import hmac
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from sandbox.pool import Pool
from sandbox.saved_logins import save_login
from sandbox.settings import SandboxSettings
from sandbox.views import Views
from sandbox.wire import ASKER_HEADER, MAX_FILE_BYTES, VERSION_HEADER, Command, Health, Result, ViewOrder

_UNKNOWN_TO_0_1: dict[str, Any] = {
    **dict.fromkeys(("acted", "cause", "snapshot", "trail", "version", "warning"), True),
    "hold": {
        "pressed": True,
        "requests": {"__all__": {"removed": True, "fields": {"__all__": {"was", "unchanged"}}}},
    },
}


def _respond(request: web.Request, answer: Health | Result) -> web.Response:
    unknown = None if VERSION_HEADER in request.headers else _UNKNOWN_TO_0_1
    return web.json_response(text=answer.model_dump_json(exclude=unknown))


def make_app(settings: SandboxSettings, pool: Pool, views: Views) -> web.Application:
    expected = f"Bearer {settings.sandbox_token.get_secret_value()}".encode()

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, expected):
            raise web.HTTPUnauthorized(text="Send SAYSO_SANDBOX_TOKEN as a bearer token.")
        try:
            return await handler(request)
        except ValidationError as error:
            first = error.errors()[0]
            raise web.HTTPBadRequest(text=f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None

    async def health(request: web.Request) -> web.Response:
        found = pool.health()
        if found.warning and VERSION_HEADER not in request.headers:
            found = found.model_copy(update={"why": f"{found.why}; {found.warning}"})
        return _respond(request, found)

    async def command(request: web.Request) -> web.Response:
        given = Command.model_validate_json(await request.read(), extra="forbid")
        asker = request.headers.get(ASKER_HEADER)
        return _respond(request, await pool.run(request.match_info["id"], given, asker))

    async def rest(request: web.Request) -> web.Response:
        pool.rest(request.match_info["id"])
        return web.Response(status=204)

    async def login(request: web.Request) -> web.Response:
        save_login(settings.home, request.match_info["site"], await request.read())
        return web.Response(status=204)

    async def view(request: web.Request) -> web.Response:
        sight = await views.step(
            request.match_info["id"], ViewOrder.model_validate_json(await request.read())
        )
        return web.json_response(text=sight.model_dump_json())

    # Base64 makes an upload a third larger.
    app = web.Application(middlewares=[guard], client_max_size=2 * MAX_FILE_BYTES)
    app.router.add_get("/health", health)
    app.router.add_post("/browsers/{id}/commands", command)
    app.router.add_post("/browsers/{id}/rest", rest)
    app.router.add_put("/logins/{site}", login)
    app.router.add_post("/views/{id}", view)
    return app
