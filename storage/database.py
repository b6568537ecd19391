"""The connection to SQLite or PostgreSQL, and its migrations."""

import asyncio
import math
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import sqlalchemy as sa
import structlog
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from storage.tables import memory, replicas

if TYPE_CHECKING:
    from alembic.config import Config
    from sqlalchemy.dialects import postgresql

    from storage.stalls import Stalls

log = structlog.get_logger()

T = TypeVar("T")

_DRIVERS = {
    "sqlite": "sqlite+aiosqlite",
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
}
_MIGRATION_LOCK = 0x5A750
_VERSION = sa.text("SELECT version_num FROM alembic_version")
_WAIT_SECONDS = 10
# Each size of a batch is a statement of its own, and the usual 128 a connection take long to fill 15 MB.
_ON_SQLITE = {"timeout": _WAIT_SECONDS, "cached_statements": 40}
IDLE_TRANSACTION_SECONDS = 10
"""Then PostgreSQL ends the transaction, so that a frozen replica's locks do not hold up the others."""
# Otherwise a query to a server that has vanished, as in a failover, waits for a quarter of an hour or more.
_KEEPALIVE = {"keepalives_idle": "10", "keepalives_interval": "5", "tcp_user_timeout": "20000"}
# PostgreSQL's "internal" errors include an ended transaction and a server that has become read-only.
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)
# The lock keeps the row until the commit, so every write of a replica comes before the takeover of its turns.
_FENCE = (
    sa.select(replicas.c.id)
    .where(replicas.c.id == sa.bindparam("id"))
    .with_for_update(read=True, key_share=True)
)


class DatabaseDown(Exception):
    """The database cannot be reached just now."""


class Deadlock(DatabaseDown):
    """PostgreSQL has undone this transaction, because it and another waited for each other."""


class NewerData(Exception):
    """A later version of Sayso has migrated this database."""


class Conflict(Exception):
    """Someone else changed the row first, and nothing of this transaction was stored."""


async def retry_while_down(attempt: Callable[[], Awaitable[T]]) -> T:
    """Retries until the database is back. It is for storing what has happened and cannot be done again."""
    while True:
        try:
            return await attempt()
        except DatabaseDown as error:
            log.warning("waiting for the database", error=str(error))
            await asyncio.sleep(1)


async def with_deadline(work: Awaitable[T], seconds: float) -> T:
    """Awaits `work`, or raises `DatabaseDown` after `seconds`. A plain timeout would wait on a hung database."""
    task = asyncio.ensure_future(work)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    try:
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            raise DatabaseDown(f"no answer in {seconds:g} s")
        return task.result()
    finally:
        task.cancel()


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
    # Otherwise erased text stays in the file's free pages.
    cursor.execute("PRAGMA secure_delete=ON")
    cursor.close()


class EngineConnection(sqlite3.Connection):
    """A connection to the workflow engine's file, which does not wait for the disk at each commit.

    A power cut may take its newest commits but cannot damage it, and our own tables say what to do again.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute("PRAGMA synchronous=NORMAL")


def _tune_postgresql(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    cursor.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'")
    cursor.close()
    connection.commit()


class Database:
    def __init__(self, url: str) -> None:
        self._url = parse_url(url)
        self.shared = self._url.get_backend_name() == "postgresql"
        """Whether replicas can share it."""
        self.replica: str | None = None
        """Once set, this process writes only for as long as that replica counts as alive."""
        self._probed_at = -math.inf
        if self.shared:
            self._url = self._url.set(query={**_KEEPALIVE, **self._url.query})
        self._engine = create_async_engine(
            self._url,
            pool_size=10 if self.shared else 4,
            max_overflow=0,
            pool_timeout=_WAIT_SECONDS,
            pool_pre_ping=self.shared,
            # Errors reach the log, which holds no message text.
            hide_parameters=True,
            connect_args={"connect_timeout": _WAIT_SECONDS} if self.shared else _ON_SQLITE,
        )
        # Each statement sees its own snapshot anyway, so a transaction would only add two round trips.
        self._reading = (
            self._engine.execution_options(isolation_level="AUTOCOMMIT") if self.shared else self._engine
        )
        # SQLite makes a second writer poll; queueing here is quicker and fair.
        self._writing: AbstractAsyncContextManager[object] = nullcontext() if self.shared else asyncio.Lock()
        sa.event.listen(
            self._engine.sync_engine, "connect", _tune_postgresql if self.shared else _tune_sqlite
        )

    async def watch_for_stalls(self) -> "Stalls":
        """Starts over with connections that the result's `look` watches. PostgreSQL only."""
        from storage.stalls import Stalls

        stalls = Stalls(self._url.set(drivername="postgresql").render_as_string(hide_password=False))
        sa.event.listen(self._engine.sync_engine, "connect", stalls.add)
        await self._engine.dispose()
        return stalls

    @property
    def name(self) -> str:
        return self._url.set(drivername=self._url.get_backend_name(), query={}).render_as_string()

    @property
    def file(self) -> Path | None:
        return None if self.shared else Path(str(self._url.database))

    def read(self) -> AbstractAsyncContextManager[AsyncConnection]:
        return self._connect(self._reading)

    @asynccontextmanager
    async def _connect(self, engine: AsyncEngine) -> AsyncIterator[AsyncConnection]:
        try:
            async with engine.connect() as connection:
                yield connection
        except OUTAGES as error:
            cause = getattr(error, "orig", error)
            kind = Deadlock if getattr(cause, "sqlstate", "") == "40P01" else DatabaseDown
            raise kind(str(cause).partition("\n")[0]) from error

    @asynccontextmanager
    async def write(self, *, fenced: bool = True) -> AsyncIterator[AsyncConnection]:
        """Opens a write transaction. Do nothing slow inside: on SQLite every other write waits for it."""
        async with self._writing, self._connect(self._engine) as connection, connection.begin():
            if fenced and self.replica and not await connection.scalar(_FENCE, {"id": self.replica}):
                raise DatabaseDown("this replica was taken for dead")
            yield connection

    def insert(self, table: sa.Table) -> "sqlite.Insert | postgresql.Insert":
        """An insert that offers `on_conflict_do_nothing` and `on_conflict_do_update`."""
        if not self.shared:
            return sqlite.insert(table)
        # Slow to import.
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    async def ping(self) -> None:
        """Raises unless a write works. A read would succeed on a database that is locked, read-only or deleted."""
        if self.file and not self.file.exists():
            raise DatabaseDown("its file is gone")
        async with self.write() as connection:
            # Only a real change finds a full disk. Anyone can ask, so there is at most one a second.
            if time.monotonic() - self._probed_at < 1:
                await connection.execute(memory.delete().where(sa.false()))
                return
            probe = {"value": {"at": time.time()}}
            insert = self.insert(memory).values(key="probe", **probe)
            await connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_=probe))
        self._probed_at = time.monotonic()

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
        async with other.read():
            pass
        await other.close()
        return url

    async def close(self) -> None:
        await self._engine.dispose()


def migration_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "storage:migrations")
    return config


def _upgrade(connection: sa.Connection) -> None:
    newest = max(Path(__file__).with_name("migrations").glob("versions/r*.py")).name[1:5]
    if sa.inspect(connection).has_table("alembic_version") and connection.scalar(_VERSION) == newest:
        return
    # Slow to import, and most starts have nothing to migrate.
    from alembic import command
    from alembic.util import CommandError

    try:
        command.upgrade(migration_config(connection), "head")
    except CommandError as error:
        raise NewerData(str(error)) from error
