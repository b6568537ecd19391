"""The console's threads: stored, and announced to the pages that watch them."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from adapters.console.entries import ENTRY, Download, Entry
from bot.markup.text import one_line
from bot.platform import WorkState
from bot.values import File
from storage.console import ConsoleStore

LIST = "list"
"""The topic of the list of threads. Every other topic is a thread's id."""

_TITLE_CHARS = 120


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
        """An event that is set whenever this process changes one of the topics."""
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

    async def open(self, thread_id: str, title: str, *, to: str = "") -> None:
        """Makes the thread, or brings it to the top of the list. `to` is whom the bot opened it for."""
        await self.store.open_thread(thread_id, one_line(title, _TITLE_CHARS), to)
        self._announce(LIST)

    async def set_state(self, thread_id: str, state: WorkState) -> None:
        await self.store.set_state(thread_id, state)
        self._announce(LIST, thread_id)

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
