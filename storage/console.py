"""The console's threads. Slack and Teams keep their own messages; the console's are kept here."""

import time
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from storage.database import Database
from storage.tables import Document, metadata

console_threads = sa.Table(
    "console_threads",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("title", sa.Text, nullable=False),
    # The channel or person whose it is. Empty when the operator opened it.
    sa.Column("opened_for", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False, server_default="idle"),
    # Counts the changes to its entries.
    sa.Column("revision", sa.Integer, nullable=False, server_default="0"),
    sa.Column("updated_at", sa.Double, nullable=False, index=True),
    sa.Index(None, "opened_for", "updated_at"),
)

console_entries = sa.Table(
    "console_entries",
    metadata,
    sa.Column("thread_id", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    # The thread's revision when the entry was added, and when it was last changed.
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("body", Document, nullable=False),
    sa.Column("at", sa.Double, nullable=False, default=time.time, server_default="0", index=True),
)

console_files = sa.Table(
    "console_files",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("thread_id", sa.Text, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Column("at", sa.Double, nullable=False, default=time.time, server_default="0", index=True),
)


@dataclass(frozen=True, slots=True)
class ThreadRow:
    id: str
    title: str
    opened_for: str
    state: str


@dataclass(frozen=True, slots=True)
class EntryRow:
    id: str
    revision: int
    body: str


@dataclass(frozen=True, slots=True)
class FileRow:
    name: str
    data: bytes
    thread_id: str


_THREADS = sa.select(*console_threads.c["id", "title", "opened_for", "state"])


class ConsoleStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def open_thread(self, thread_id: str, title: str, opened_for: str) -> None:
        """Makes a thread, or marks it as just used. One that exists keeps its title."""
        now = time.time()
        insert = self._database.insert(console_threads).values(
            id=thread_id, title=title, opened_for=opened_for, updated_at=now
        )
        async with self._database.write() as connection:
            await connection.execute(
                insert.on_conflict_do_update(index_elements=["id"], set_={"updated_at": now})
            )

    async def set_state(self, thread_id: str, state: str) -> str | None:
        """Returns whose thread it is."""
        change = console_threads.update().where(console_threads.c.id == thread_id).values(state=state)
        async with self._database.write() as connection:
            owner: str | None = await connection.scalar(change.returning(console_threads.c.opened_for))
            return owner

    async def thread(self, thread_id: str) -> ThreadRow | None:
        async with self._database.read() as connection:
            row = (await connection.execute(_THREADS.where(console_threads.c.id == thread_id))).first()
        return None if row is None else ThreadRow(*row)

    async def threads(self, owners: Collection[str], limit: int) -> list[ThreadRow]:
        """Lists their threads, the latest first."""
        query = (
            _THREADS.where(console_threads.c.opened_for.in_(owners))
            .order_by(console_threads.c.updated_at.desc())
            .limit(limit)
        )
        async with self._database.read() as connection:
            return [ThreadRow(*row) for row in await connection.execute(query)]

    async def put_entry(self, thread_id: str, entry_id: str, body: str) -> int | None:
        """Adds or replaces an entry. Returns its position, or None if there is no such thread."""
        async with self._database.write() as connection:
            # This locks the thread's row, so its revisions are committed in order.
            revision = await connection.scalar(
                console_threads.update()
                .where(console_threads.c.id == thread_id)
                .values(revision=console_threads.c.revision + 1)
                .returning(console_threads.c.revision)
            )
            if revision is None:
                return None
            changes = {"revision": revision, "body": body}
            position: int | None = await connection.scalar(
                self._database.insert(console_entries)
                .values(thread_id=thread_id, id=entry_id, position=revision, **changes)
                .on_conflict_do_update(index_elements=["thread_id", "id"], set_=changes)
                .returning(console_entries.c.position)
            )
            return position

    async def entries(self, thread_id: str, after: int) -> list[EntryRow]:
        query = (
            sa.select(*console_entries.c["id", "revision", "body"])
            .where(console_entries.c.thread_id == thread_id, console_entries.c.revision > after)
            .order_by(console_entries.c.position)
        )
        async with self._database.read() as connection:
            return [EntryRow(*row) for row in await connection.execute(query)]

    async def entry(self, thread_id: str, entry_id: str) -> str | None:
        query = sa.select(console_entries.c.body).where(
            console_entries.c.thread_id == thread_id, console_entries.c.id == entry_id
        )
        async with self._database.read() as connection:
            body: str | None = await connection.scalar(query)
            return body

    async def put_file(self, thread_id: str, file_id: str, name: str, data: bytes) -> None:
        insert = self._database.insert(console_files).values(
            id=file_id, thread_id=thread_id, name=name, data=data
        )
        async with self._database.write() as connection:
            await connection.execute(insert.on_conflict_do_nothing())

    async def file(self, file_id: str) -> FileRow | None:
        query = sa.select(*console_files.c["name", "data", "thread_id"]).where(console_files.c.id == file_id)
        async with self._database.read() as connection:
            row = (await connection.execute(query)).first()
        return None if row is None else FileRow(*row)
