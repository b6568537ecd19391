"""The connection to SQLite or PostgreSQL, and its migrations."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

_DRIVERS = {
    "sqlite": "sqlite+aiosqlite",
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
}
_MIGRATION_LOCK = 0x5A750
_WAIT_SECONDS = 10


class DatabaseDown(Exception):
    """The database cannot be reached just now."""


class NewerData(Exception):
    """A later version of Sayso has migrated this database."""


class Conflict(Exception):
    """Someone else changed the row first, and nothing of this transaction was stored."""


def parse_url(text: str) -> sa.URL:
    accepted = "write it as sqlite:///path/to/sayso.db or postgresql://user:password@host/name"
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise ValueError(accepted) from None
    if url.get_backend_name() not in _DRIVERS or url.database in (None, "", ":memory:"):
        raise ValueError(accepted)
    return url.set(drivername=_DRIVERS[url.get_backend_name()])


def _tune_sqlite(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    cursor.execute("PRAGMA journal_mode=WAL")
    cursor.close()


class Database:
    def __init__(self, url: str) -> None:
        self._url = parse_url(url)
        self.shared = self._url.get_backend_name() == "postgresql"
        """Whether replicas can share it."""
        self._engine = create_async_engine(
            self._url,
            pool_size=10 if self.shared else 4,
            max_overflow=0,
            pool_timeout=_WAIT_SECONDS,
            pool_pre_ping=self.shared,
            # Errors reach the log, which holds no message text.
            hide_parameters=True,
            connect_args={"connect_timeout" if self.shared else "timeout": _WAIT_SECONDS},
        )
        # SQLite makes a second writer poll; queueing here is quicker and fair.
        self._writing: AbstractAsyncContextManager[object] = nullcontext() if self.shared else asyncio.Lock()
        if not self.shared:
            sa.event.listen(self._engine.sync_engine, "connect", _tune_sqlite)

    @property
    def name(self) -> str:
        return self._url.set(drivername=self._url.get_backend_name()).render_as_string(hide_password=True)

    @property
    def file(self) -> Path | None:
        return None if self.shared else Path(str(self._url.database))

    @asynccontextmanager
    async def read(self) -> AsyncIterator[AsyncConnection]:
        try:
            async with self._engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            raise DatabaseDown(str(getattr(error, "orig", error)).partition("\n")[0]) from error

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        """One transaction. Do nothing slow inside: on SQLite every other write waits for it."""
        async with self._writing, self.read() as connection, connection.begin():
            yield connection

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that offers `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return postgresql.insert(table) if self.shared else sqlite.insert(table)

    async def ping(self) -> None:
        async with self.read() as connection:
            await connection.execute(sa.select(1))

    async def migrate(self) -> None:
        async with self.write() as connection:
            if self.shared:
                await connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            else:
                # The driver opens no transaction for DDL, so a crash would leave half a migration.
                await connection.exec_driver_sql("BEGIN IMMEDIATE")
            await connection.run_sync(_upgrade)

    async def engine_url(self) -> str:
        """Where the workflow engine keeps its own tables: on SQLite a second file, so neither waits."""
        if self.file is None:
            return self._url.render_as_string(hide_password=False)
        url = f"sqlite:///{self.file.with_suffix('.engine.db')}"
        # Connecting once puts the file in WAL mode, which the engine does not do by itself.
        other = Database(url)
        await other.ping()
        await other.close()
        return url

    async def close(self) -> None:
        await self._engine.dispose()


def migration_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "storage:migrations")
    return config


def _upgrade(connection: sa.Connection) -> None:
    try:
        command.upgrade(migration_config(connection), "head")
    except CommandError as error:
        raise NewerData(str(error)) from error
