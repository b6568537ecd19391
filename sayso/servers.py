"""The public port and the console's port."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import cast

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from adapters.base import Adapter
from adapters.console import ConsoleAdapter, console_app
from adapters.console.attempts import Attempts
from adapters.console.pages import Pages
from adapters.console.roles import needs
from bot.config.console import ConsoleAccess
from sayso.settings import Settings, SetupError
from storage.database import Database, DatabaseDown, with_deadline
from storage.history import History
from storage.store import Store

log = structlog.get_logger()

MAX_BODY_BYTES = 2**20


@web.middleware
async def _no_ack_without_database(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except DatabaseDown as error:
        log.error("refused a request, because the database is down", error=str(error))
        raise web.HTTPServiceUnavailable(text="The database is down. Try again.") from None


def not_before(ready: Callable[[], bool]) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not ready() and request.path != "/healthz":
            raise web.HTTPServiceUnavailable(text="Sayso is starting or stopping. Try again.")
        return await handler(request)

    return middleware


def public_app(
    routes: Sequence[web.AbstractRouteDef], problems: Callable[[], Awaitable[dict[str, str]]]
) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        return web.json_response({"ok": True})

    async def readyz(_: web.Request) -> web.Response:
        found = await problems()
        return web.json_response({"ok": not found, "problems": found}, status=503 if found else 200)

    app = web.Application(client_max_size=MAX_BODY_BYTES, middlewares=[_no_ack_without_database])
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), *routes])
    return app


async def problems_of(
    database: Database, adapters: Sequence[Adapter], known: dict[str, str]
) -> dict[str, str]:
    """What keeps the bot from hearing or answering, by part."""
    found = known | {adapter.name: problem for adapter in adapters if (problem := await adapter.problem())}
    try:
        await with_deadline(database.ping(), 3)
    except DatabaseDown as error:
        # Only in the log, since the cause can name hosts and users, and this port is public.
        log.warning("not ready", error=str(error))
        found["database"] = "it does not answer, or takes no writes"
    return found


def token_file(settings: Settings) -> Path:
    return settings.home / "console-token"


def console_token(settings: Settings) -> str:
    """The console's token: the configured one, or one kept in the data folder so that links outlive a restart."""
    if settings.console_token:
        return settings.console_token
    file = token_file(settings)
    if not file.exists():
        file.touch(mode=0o600)
    if not (token := file.read_text().strip()):
        file.write_text(token := secrets.token_urlsafe(24))
    return token


def private_app(
    settings: Settings,
    token: str,
    console: ConsoleAdapter,
    pages: Sequence[Pages],
    store: Store,
    access: Callable[[], ConsoleAccess],
    attempts: Attempts,
) -> web.Application:
    @needs("auditor")
    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = console_app(
        token,
        settings.console_names,
        metrics_token=settings.metrics_token,
        memory=store.memory,
        access=access,
        attempts=attempts,
    )
    app.middlewares.insert(0, _no_ack_without_database)
    app.add_routes([web.get("/metrics", metrics), *console.routes()])
    for each in pages:
        each.add_to(app)
    if settings.oidc_issuer:
        from adapters.console.company import CompanySignIn, Provider

        provider = Provider(
            settings.oidc_issuer, settings.oidc_client_id, settings.oidc_client_secret, settings.tls
        )
        app.add_routes(CompanySignIn(provider, History(store.database)).routes())
    return app


@asynccontextmanager
async def listen(
    newest: Callable[[], web.AppRunner], host: str, port: int, variable: str
) -> AsyncIterator[None]:
    """Gives each request to the newest app, also on a connection that was opened before a reload."""

    def app() -> web.Server:
        return cast(web.Server, newest().server)

    server = web.Server(
        lambda request: app().request_handler(request),
        request_factory=lambda *parts: app().request_factory(*parts),
        # An address can hold a token.
        access_log=None,
    )
    runner = web.ServerRunner(server, shutdown_timeout=3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise SetupError(f"{variable}: cannot listen on {host}:{port}: {error.strerror}") from None
        yield
    finally:
        await runner.cleanup()
