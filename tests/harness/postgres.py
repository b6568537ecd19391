"""A throwaway PostgreSQL cluster on loopback."""

import asyncio
import itertools
import os
import pwd
import shutil
import tempfile
from pathlib import Path

import psycopg

from tests.harness.service import free_port
from tests.harness.waiting import until

# The shell ends the server when its stdin closes, which happens however the test run dies.
_WATCHED = '"$@" & read -r _; kill -QUIT $!; wait'
_PGVECTOR = Path(__file__).parents[2] / ".tools/pgvector"


def program(name):
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or next(reversed(installed), None)
    assert found, f"PostgreSQL's {name} is missing. Install it: scripts/system-packages tests"
    return str(found)


class Postgres:
    """`async with Postgres() as postgres`, then `await postgres.database()` for each SAYSO_DATABASE_URL."""

    def __init__(self, *, pgvector=False):
        self._pgvector, self._program = pgvector, program
        self.port = free_port()
        self._numbers = itertools.count(1)
        self._process = None
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self._folder = Path(tempfile.mkdtemp(prefix="sayso-postgres-"))
        self._user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def url(self, name):
        return f"postgresql://sayso@127.0.0.1:{self.port}/{name}"

    def log(self):
        return (self._folder / "log").read_text(encoding="utf-8")

    async def database(self):
        """The URL of a new, empty database."""
        name = f"sayso{next(self._numbers)}"
        await query(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    async def start(self):
        options = (f"-p{self.port}", "-h127.0.0.1", "-k", "", "-F", "-N200", "-B2048")
        self._process = await self._spawn(
            "sh", "-c", _WATCHED, "sh", self._program("postgres"), "-Ddata", *options
        )
        await until(self._answers, timeout=120, describe=self.log)

    async def stop(self):
        """As in a power cut: every connection breaks, and the next start replays the log."""
        if self._process:
            self._process.stdin.close()
            await self._process.wait()

    async def _answers(self):
        try:
            return await query(self.url("postgres"), "SELECT 1")
        except psycopg.OperationalError:
            return False

    async def _spawn(self, *command):
        with (self._folder / "log").open("ab") as log:
            return await asyncio.create_subprocess_exec(
                *command,
                cwd=self._folder,
                stdin=asyncio.subprocess.PIPE,
                stdout=log,
                stderr=log,
                **self._user,
            )

    async def __aenter__(self):
        try:
            if self._pgvector:
                # Another user may be unable to enter this checkout.
                await asyncio.to_thread(shutil.copytree, _PGVECTOR, self._folder / "server", symlinks=True)
                self._program = lambda name: str(self._folder / "server/bin" / name)
            options = ("-Usayso", "-Atrust", "-EUTF8", "--no-locale", "--no-sync")
            made = await self._spawn(self._program("initdb"), "-Ddata", *options)
            assert await made.wait() == 0, self.log()
            await self.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_):
        await self.stop()
        shutil.rmtree(self._folder)


async def query(url, statement, *values):
    async with await psycopg.AsyncConnection.connect(url, autocommit=True) as connection:
        cursor = await connection.execute(statement, values or None)
        return await cursor.fetchall() if cursor.description else []
