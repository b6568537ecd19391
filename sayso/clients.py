"""The connections that the service and the commands share. Each follows the proxy variables and the CA."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from urllib.request import getproxies

import aiohttp
import openai

from bot.config import Config
from bot.model.client import Key, Model
from bot.process.jobs import every
from bot.process.lease import Lease
from bot.toolsets.browser.client import Sandbox
from sayso.child import ChildSandbox
from sayso.settings import Settings, SetupError
from storage.database import Database, DatabaseDown, NewerData


def make_home(settings: Settings) -> None:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"SAYSO_HOME: cannot make the folder {settings.home}: {error.strerror}") from None


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    """Migrated."""
    make_home(settings)
    database = Database(settings.database_url or f"sqlite:///{settings.home.resolve() / 'sayso.db'}")
    try:
        try:
            await database.migrate()
        except DatabaseDown as error:
            raise SetupError(f"SAYSO_DATABASE_URL: cannot open {database.name}: {error}") from None
        except NewerData:
            raise SetupError(
                f"{database.name} was written by a later version of Sayso; upgrade this one"
            ) from None
        yield database
    finally:
        await database.close()


def open_http(settings: Settings) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=settings.tls),
        # Looking for a proxy costs a thread on every request.
        trust_env=bool(getproxies()),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


@asynccontextmanager
async def open_model(settings: Settings, config: Config) -> AsyncIterator[Model]:
    async with open_http(settings) as http:
        key: Key | None = settings.openai_api_key
        if settings.openai_auth == "entra":
            # Slow to import, and few need it.
            from sayso.entra import token_provider

            key = token_provider(http)
        if not key:
            raise SetupError(
                "Set OPENAI_API_KEY, in the environment or in .env. To look around without one: sayso demo"
            )
        timeout = config.api.timeout_seconds
        async with openai.AsyncOpenAI(
            api_key=key,
            base_url=settings.openai_base_url,
            http_client=openai.DefaultAsyncHttpxClient(verify=settings.tls),
            timeout=openai.Timeout(timeout, connect=10),
        ) as client:
            yield Model(client, key, http, timeout)


@asynccontextmanager
async def open_openai(settings: Settings, config: Config) -> AsyncIterator[openai.AsyncOpenAI]:
    async with open_model(settings, config) as model:
        yield model.client


@asynccontextmanager
async def open_sandbox(
    settings: Settings, config: Config, lease: Lease | None = None
) -> AsyncIterator[Sandbox]:
    """The one at SAYSO_SANDBOX_URL, else a child, if there is a site for it to serve."""
    if settings.sandbox_url or not config.sites:
        async with open_http(settings) as http:
            yield Sandbox(http, settings.sandbox_url, settings.sandbox_token or "", lease)
        return
    # A plain session, since a proxy could not reach our loopback.
    async with aclosing(ChildSandbox(settings.home)) as child, aiohttp.ClientSession() as http:
        await child.start()
        keeper = asyncio.create_task(every(1, child.keep_alive))
        try:
            yield Sandbox(http, child.url, child.token, lease)
        finally:
            keeper.cancel()
