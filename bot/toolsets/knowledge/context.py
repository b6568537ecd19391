"""What the bases of one sync share, and what each reports."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from bot.documents.extractor import Extractor
from bot.documents.result import Cause, Extract, Unreadable
from bot.toolsets.knowledge.remote import Remote
from storage.knowledge import Base, Document, KnowledgeRecords

T = TypeVar("T")

_AT_ONCE = 8
MAX_CHARACTERS = 15_000_000
"""The provider indexes five million tokens of one file."""

Refused = dict[tuple[str, str], tuple[Cause, int]]
"""By path and digest, why a file could not be read. Finding that out again can take minutes."""

Stage = Literal["reading", "indexing", "removing"]
Progress = Callable[[str, Stage, int, int], None]
"""Is told the base, the stage, how many files are done, and of how many."""


@dataclass
class SyncReport:
    name: str
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    """Why, by path."""
    notes: list[str] = field(default_factory=list)
    idle_globs: list[str] = field(default_factory=list)
    """Those of `readers` that cover no document."""
    error: str = ""
    """Why the base is not up to date, if it is not."""


@dataclass(frozen=True)
class SyncContext:
    records: KnowledgeRecords
    remote: Remote
    extractor: Extractor
    threads: Executor
    redact: Callable[[str], str]
    progress: Progress
    dry_run: bool
    refused: Refused

    async def read(self, path: str, data: bytes, digest: str) -> Extract:
        """All of a file's text, or raises `Unreadable`."""
        if (path, digest) in self.refused:
            raise Unreadable(*self.refused[path, digest])
        try:
            extract = await self.extractor.extract(path, data, MAX_CHARACTERS)
            if extract.media_type:
                raise Unreadable("no_text")
            if extract.read < extract.total:
                raise Unreadable("too_much_text", MAX_CHARACTERS)
        except Unreadable as error:
            if error.cause != "reader_failed":
                self.refused[path, digest] = error.cause, error.limit
            raise
        return extract

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.threads, work)

    async def each(
        self, name: str, stage: Stage, items: list[T], work: Callable[[T], Awaitable[None]]
    ) -> None:
        """Runs `work` on every item, a few at a time. The first error ends them all."""
        waiting, done = iter(items), 0

        async def worker() -> None:
            nonlocal done
            for item in waiting:
                await work(item)
                done += 1
                self.progress(name, stage, done, len(items))

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(_AT_ONCE):
                    group.create_task(worker())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def delete(self, name: str, documents: Iterable[Document]) -> None:
        async def one(document: Document) -> None:
            await self.remote.delete(document.file_id, document.store_id)
            await self.records.delete_document(document.file_id)

        await self.each(name, "removing", list(documents), one)

    async def sweep(self, base: Base, since: float | None) -> None:
        """Deletes the uploads whose ids never reached the record: a crash or a retry leaves those."""
        if since is None:
            return
        known = {document.file_id for document in await self.records.documents(base.name)}
        for file_id in await self.remote.uploads(base.tag, since):
            if file_id not in known:
                await self.remote.delete(file_id)
        await self.records.update_base(base.name, uploading_since=None)
