"""What `sayso knowledge sync` has put into vector stores."""

import fcntl
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from storage.database import Conflict, Database
from storage.tables import Prose, metadata

_SYNC_LOCK = 0x5A751

stores = sa.Table(
    "knowledge_stores",
    metadata,
    sa.Column("place", sa.Text, primary_key=True),
    # Stored before the store is made, and given to it as its name: a crash in between can find it again.
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("store_id", sa.Text),
)

bases = sa.Table(
    "knowledge_bases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("place", sa.Text, nullable=False),
    # Part of the name of every upload, so that one whose id a crash lost can be told from other people's.
    sa.Column("tag", sa.Text, nullable=False),
    sa.Column("uploading_since", sa.Double),
    sa.Column("synced_at", sa.Double),
    sa.Column("skipped", sa.Integer, nullable=False, server_default="0"),
)

documents = sa.Table(
    "knowledge_documents",
    metadata,
    sa.Column("file_id", sa.Text, primary_key=True),
    sa.Column("base", sa.Text, nullable=False, index=True),
    sa.Column("store_id", sa.Text, nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("title", Prose, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
)

syncs = sa.Table(
    "knowledge_syncs",
    metadata,
    sa.Column("base", sa.Text, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("error", Prose),
    sa.Column("skipped", sa.JSON),
)


@dataclass(frozen=True, slots=True)
class LastSync:
    base: str
    at: float
    error: str | None
    """Empty if it succeeded. None if it has not ended: it is running, or was cut short."""
    skipped: dict[str, str] | None
    """Why, by path."""


@dataclass(frozen=True, slots=True)
class Base:
    name: str
    place: str
    tag: str
    uploading_since: float | None
    synced_at: float | None
    skipped: int
    store_id: str | None


@dataclass(frozen=True, slots=True)
class Document:
    file_id: str
    base: str
    store_id: str
    path: str
    title: str
    digest: str


class KnowledgeRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def _change(self, *statements: sa.Executable) -> None:
        async with self._database.write() as connection:
            for statement in statements:
                await connection.execute(statement)

    @asynccontextmanager
    async def sync_lock(self) -> AsyncIterator[None]:
        """Holds the sync lock, or raises `Conflict` if another process has it. It never outlives its process."""
        if self._database.file is not None:
            with self._database.file.with_suffix(".sync.lock").open("w") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise Conflict from None
                yield
            return
        async with self._database.read() as connection:
            if not await connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_SYNC_LOCK))):
                raise Conflict
            try:
                yield
            finally:
                await connection.invalidate()

    async def bases(self) -> dict[str, Base]:
        query = sa.select(bases, stores.c.store_id).outerjoin(stores, stores.c.place == bases.c.place)
        async with self._database.read() as connection:
            return {row["name"]: Base(**row) for row in (await connection.execute(query)).mappings()}

    async def place_base(self, name: str, place: str) -> Base:
        """Records which store a base is in. One that moves counts as not synced until it has arrived."""
        insert = self._database.insert(bases).values(name=name, place=place, tag=secrets.token_hex(4))
        await self._change(
            insert.on_conflict_do_update(
                index_elements=["name"],
                set_={"place": place, "synced_at": None},
                where=bases.c.place != place,
            )
        )
        return (await self.bases())[name]

    async def update_base(self, name: str, **values: float | None) -> None:
        await self._change(bases.update().where(bases.c.name == name).values(values))

    async def delete_base(self, name: str) -> None:
        await self._change(
            bases.delete().where(bases.c.name == name), syncs.delete().where(syncs.c.base == name)
        )

    async def note_sync(self, base: str, **values: object) -> None:
        values["at"] = time.time()
        insert = self._database.insert(syncs).values(base=base, **values)
        await self._change(insert.on_conflict_do_update(index_elements=["base"], set_=values))

    async def last_syncs(self) -> dict[str, LastSync]:
        async with self._database.read() as connection:
            return {row.base: LastSync(*row) for row in await connection.execute(syncs.select())}

    async def store(self, place: str) -> tuple[str, str | None] | None:
        """The store's label and, once it is made, its id."""
        async with self._database.read() as connection:
            row = (await connection.execute(stores.select().where(stores.c.place == place))).first()
            return (row.label, row.store_id) if row else None

    async def plan_store(self, place: str, label: str) -> None:
        """Records a store that is about to be made. Bases in an earlier one at this place count as not synced."""
        await self._change(
            stores.delete().where(stores.c.place == place),
            stores.insert().values(place=place, label=label),
            bases.update().where(bases.c.place == place).values(synced_at=None),
        )

    async def set_store(self, place: str, store_id: str) -> None:
        await self._change(stores.update().where(stores.c.place == place).values(store_id=store_id))

    async def documents(self, base: str, path: str | None = None) -> list[Document]:
        query = documents.select().where(documents.c.base == base)
        async with self._database.read() as connection:
            rows = await connection.execute(query.where(documents.c.path == path) if path else query)
            return [Document(*row) for row in rows]

    async def document(self, file_id: str) -> Document | None:
        async with self._database.read() as connection:
            row = (await connection.execute(documents.select().where(documents.c.file_id == file_id))).first()
            return Document(*row) if row else None

    async def counts(self) -> dict[str, int]:
        query = sa.select(documents.c.base, sa.func.count(documents.c.path.distinct()))
        async with self._database.read() as connection:
            return {row[0]: row[1] for row in await connection.execute(query.group_by(documents.c.base))}

    async def add_document(self, document: Document) -> None:
        await self._change(documents.insert().values(asdict(document)))

    async def delete_document(self, file_id: str) -> None:
        await self._change(documents.delete().where(documents.c.file_id == file_id))
