"""The console's web application, without its pages: guards, headers and static files."""

from collections.abc import Callable, Sequence
from pathlib import Path

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from adapters.console.attempts import Attempts
from adapters.console.guards import GUARDS, Guards
from adapters.console.pages import SECTIONS, Section, refusal
from bot.config.console import ConsoleAccess
from storage.key_values import KeyValues

MAX_BODY_BYTES = 64 * 1024
"""For every request but a message, which has a limit of its own."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    is_static = request.match_info.route.name == "static"
    response.headers[hdrs.CACHE_CONTROL] = "no-cache" if is_static else "no-store"


@web.middleware
async def _explain_missing(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound:
        return refusal(request, 404, "console.not_found")
    except web.HTTPMethodNotAllowed as error:
        response = refusal(request, 405, "console.wrong_method")
        response.headers[hdrs.ALLOW] = error.headers[hdrs.ALLOW]
        return response


def console_app(
    token: str,
    hosts: Sequence[str],
    *,
    metrics_token: str | None = None,
    memory: KeyValues | None = None,
    access: Callable[[], ConsoleAccess] = ConsoleAccess,
    attempts: Attempts | None = None,
) -> web.Application:
    """Builds the console's web app. Every route added to it states its role, with `needs`.

    `hosts` are the names it answers to, besides loopback's. `memory` keeps the sessions, and `access` gives
    today's roles.
    """
    guards = Guards(token, hosts, metrics_token, memory, access, attempts or Attempts())
    app = web.Application(middlewares=[_explain_missing, guards.check], client_max_size=MAX_BODY_BYTES)
    app[GUARDS] = guards
    app[SECTIONS] = [Section("/", "console.chat", "chat")]
    app.on_response_prepare.append(_add_headers)
    app.add_routes(guards.routes())
    app.router.add_static("/static", Path(__file__).with_name("static"), name="static")
    return app
