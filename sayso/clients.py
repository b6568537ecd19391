"""The connections that the service and the commands share. Each follows the proxy variables and the CA."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from pathlib import Path
from typing import IO, cast
from urllib.request import getproxies

import aiohttp

from bot.config import Config
from bot.config.models import ModelTable
from bot.model.client import Key, Model, ModelAddress
from bot.model.sdk import OnFirstUse, openai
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


def database_of(settings: Settings) -> Database:
    return Database(settings.database_url or f"sqlite:///{settings.home.resolve() / 'sayso.db'}")


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    """Migrated."""
    make_home(settings)
    database = database_of(settings)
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
    async with open_http(settings) as http, AsyncExitStack() as stack:
        key: Key | None = settings.openai_api_key
        if settings.openai_auth == "entra":
            # Slow to import, and few need it.
            from sayso.entra import token_provider

            key = token_provider(http)
        own = endpoints(config)
        if not key and (config.at_provider(config.knowledge) or not all(each.url for each in own.values())):
            raise SetupError(
                "Set OPENAI_API_KEY, in the environment or in .env. To look around without one: sayso demo"
            )
        # The SDK wants a key, even where no model is the provider's.
        key = key or "none"
        timeout = config.api.timeout_seconds

        def connect() -> "openai.AsyncOpenAI":
            return openai.AsyncOpenAI(
                api_key=key,
                base_url=settings.openai_base_url,
                http_client=stack.push_async_exit(openai.DefaultAsyncHttpxClient(verify=settings.tls)),
                timeout=openai.Timeout(timeout, connect=10),
            )

        yield Model(cast("openai.AsyncOpenAI", OnFirstUse(connect)), key, http, timeout, own)


def endpoints(config: Config) -> dict[str, ModelAddress]:
    return {name: _endpoint(name, table) for name, table in config.models_in_use.items()}


def _endpoint(name: str, table: ModelTable) -> ModelAddress:
    key = os.environ.get(table.key_env, "").strip() if table.key_env else ""
    if table.key_env and not (key and key.isascii() and key.isprintable()):
        raise SetupError(
            f"models.{name}.key_env: set {table.key_env} to the key, in the environment or in .env"
        )
    return ModelAddress(str(table.url or ""), key, table.model or "")


@asynccontextmanager
async def open_openai(settings: Settings, config: Config) -> "AsyncIterator[openai.AsyncOpenAI]":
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


def only_process(lock_file: Path, otherwise: str) -> IO[str]:
    lock = lock_file.open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise SetupError(otherwise) from None
    return lock
