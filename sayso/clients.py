"""The connections that the service and the commands share. Each follows the proxy variables and the CA."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.request import getproxies

import aiohttp
import openai

from bot.config import Config
from bot.model.client import connect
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


def open_openai(settings: Settings, config: Config) -> openai.AsyncOpenAI:
    if not settings.openai_api_key:
        raise SetupError(
            "Set OPENAI_API_KEY, in the environment or in .env. To look around without one: sayso demo"
        )
    return connect(
        settings.openai_api_key, settings.openai_base_url, settings.tls, config.api.timeout_seconds
    )
