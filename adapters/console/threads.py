"""The console's threads: stored, and announced to the pages that watch them."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from aiohttp import web

from adapters.console.entries import ENTRY, Download, Entry
from adapters.console.roles import VIEWER
from bot.markup.text import one_line
from bot.platform import WorkState
from bot.values import File
from storage.console import ConsoleStore, ThreadRow

_TITLE_CHARS = 120
_MAX_LISTED = 200


def new_id() -> str:
    return secrets.token_hex(12)


@dataclass(frozen=True, slots=True)
class Stored:
    """An entry, with its id and the revision of its last change."""

    id: str
    revision: int
    entry: Entry


class Threads:
    def __init__(self, store: ConsoleStore) -> None:
        self.store = store
        self._watchers: dict[asyncio.Event, set[str]] = {}

    @contextmanager
    def watch(self, *topics: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever this process changes a topic: a thread, or the list of an owner's."""
        changed = asyncio.Event()
        self._watchers[changed] = {*topics}
        try:
            yield changed
        finally:
            del self._watchers[changed]

    def _announce(self, *topics: str) -> None:
        for changed, watched in self._watchers.items():
            if watched.intersection(topics):
                changed.set()

    async def own(self, request: web.Request, thread_id: str) -> ThreadRow | None:
        """The viewer's thread, or None if it is yet to begin. Anybody else's is not found, whatever the role."""
        thread = await self.store.thread(thread_id)
        if thread and thread.opened_for not in request[VIEWER].own_ids:
            raise web.HTTPNotFound
        return thread

    async def listed(self, request: web.Request) -> list[ThreadRow]:
        return await self.store.threads(request[VIEWER].own_ids, _MAX_LISTED)

    async def open(self, thread_id: str, title: str, *, to: str = "") -> None:
        """Makes the thread, or brings it to the top of the list. `to` is whose it is."""
        await self.store.open_thread(thread_id, one_line(title, _TITLE_CHARS), to)
        self._announce(to)

    async def set_state(self, thread_id: str, state: WorkState) -> None:
        self._announce(thread_id, await self.store.set_state(thread_id, state) or "")

    async def put(self, thread_id: str, entry_id: str, entry: Entry) -> int | None:
        """Adds or replaces an entry. Returns its position, from 1, or None if the thread is gone."""
        position = await self.store.put_entry(thread_id, entry_id, entry.model_dump_json())
        self._announce(thread_id)
        return position

    async def entries(self, thread_id: str, after: int = 0) -> list[Stored]:
        """The entries that changed after a revision, in reading order."""
        return [
            Stored(row.id, row.revision, ENTRY.validate_json(row.body))
            for row in await self.store.entries(thread_id, after)
        ]

    async def entry(self, thread_id: str, entry_id: str) -> Entry | None:
        body = await self.store.entry(thread_id, entry_id)
        return None if body is None else ENTRY.validate_json(body)

    async def keep(self, thread_id: str, file_id: str, file: File) -> Download:
        name = one_line(file.name, 255) or "file"
        await self.store.put_file(thread_id, file_id, name, file.data)
        return Download(id=file_id, name=name, size=len(file.data))
