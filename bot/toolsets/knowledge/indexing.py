"""Makes one base's documents in the local index equal to its folder.

A new version takes an earlier one's place in one transaction, so a run that is cut short loses nothing.
"""

import asyncio
import hashlib
import time
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from bot.config import Knowledge
from bot.documents.result import Unreadable
from bot.toolsets.knowledge.context import SyncContext, SyncReport
from bot.toolsets.knowledge.folder import Listing, load, unreadable
from bot.toolsets.knowledge.index import LocalIndex, globs_over
from bot.toolsets.knowledge.mirror import WITHDRAWN
from bot.toolsets.knowledge.names import title_of
from bot.toolsets.knowledge.splitting import passages_of
from bot.toolsets.knowledge.written import FOLDER, path_of, text_of
from bot.words import ENGLISH
from storage.questions import Questions

if TYPE_CHECKING:
    from bot.toolsets.knowledge.embeddings import Embeddings
    from storage.vectors import Vectors

_BYTES_PER_TOKEN = 3


class Indexer:
    def __init__(
        self, tools: SyncContext, index: LocalIndex, report: SyncReport, knowledge: Knowledge, settings: str
    ) -> None:
        self._tools, self._index, self._report = tools, index, report
        self._knowledge, self._settings = knowledge, settings
        self._kept: set[str] = set()
        self._model_is_down = False
        # Searches rely on documents being stored in the order of their ids.
        self._storing = asyncio.Lock()

    async def run(self, listing: Listing, digests: dict[str, str]) -> None:
        """`digests` are those of the documents in the index, by path."""
        tools, report, store, readers = self._tools, self._report, self._index.store, self._knowledge.readers
        report.skipped |= listing.skipped | listing.unknown
        report.skipped |= {
            path: ENGLISH("sync.link_to_restricted")
            for path, target in listing.links.items()
            if not globs_over(target, readers) <= globs_over(path, readers)
        }
        files = [path for path in listing.files if path not in report.skipped]
        self._kept = {
            path
            for path in (digests if listing.unknown else ())
            if any(str(part) in listing.unknown for part in (path, *PurePosixPath(path).parents))
        }
        if readers and not tools.dry_run:
            # It may have been moved under a glob, which cannot wait for a sync that is slow or fails.
            for path in digests.keys() - {*files} - self._kept:
                if not path.startswith(FOLDER):
                    await store.withdraw(report.name, path)
        await tools.each(report.name, "reading", files, partial(self._take, digests))
        await self._take_written(digests)
        report.removed = sorted(digests.keys() - self._kept)
        used = await tools.in_thread(
            lambda: {glob for path in self._kept for glob in globs_over(path, readers)}
        )
        report.idle_globs = sorted(readers.keys() - used)
        report.notes += [f"readers: {glob} covers no document." for glob in report.idle_globs]
        if not tools.dry_run:
            for path in report.removed:
                await store.withdraw(report.name, path)
            await store.sweep()
            await tools.records.update_base(report.name, synced_at=time.time(), skipped=len(report.skipped))

    async def _take(self, digests: dict[str, str], path: str) -> None:
        tools, report, folder = self._tools, self._report, self._knowledge.path
        assert folder
        try:
            data, digest = await tools.in_thread(lambda: load(folder / path, self._settings))
            if digests.get(path) == digest:
                report.unchanged += 1
            else:
                extract = await tools.read(path, data, digest)
                if not tools.dry_run:
                    await self._store(path, extract.text, digest)
                (report.changed if path in digests else report.added).append(path)
                report.notes += extract.caveats(path, ENGLISH)
        except Unreadable as error:
            report.skipped[path] = ENGLISH(f"files.{error.cause}", limit=error.limit)
            if error.cause in WITHDRAWN:
                return
        except OSError as error:
            report.skipped[path] = unreadable(error)
        if path in report.skipped and path in digests:
            report.skipped[path] += f" {ENGLISH('sync.kept')}"
        self._kept.add(path)

    async def _take_written(self, digests: dict[str, str]) -> None:
        report = self._report
        for written in await Questions(self._index.store.database).answers(report.name):
            path, text = path_of(written), text_of(written)
            digest = hashlib.sha256((self._settings + text).encode()).hexdigest()
            if digests.get(path) == digest:
                report.unchanged += 1
            else:
                if not self._tools.dry_run:
                    await self._store(path, text, digest)
                (report.changed if path in digests else report.added).append(path)
            self._kept.add(path)

    async def _store(self, path: str, text: str, digest: str) -> None:
        tools, knowledge, also, model = self._tools, self._knowledge, None, ""
        masked = await tools.in_thread(lambda: tools.redact(text))
        title = tools.redact(title_of(path, masked))
        new = await tools.in_thread(
            lambda: passages_of(title, masked, knowledge.chunk_tokens * _BYTES_PER_TOKEN)
        )
        async with self._storing:
            if knowledge.embeddings:
                embeddings = self._index.embeddings(knowledge.embeddings)
                texts = [" ".join(filter(None, [title, each.section, each.text])) for each in new]
                if (vectors := await self._vectors(embeddings, texts)) is None:
                    # Keywords find it meanwhile, and the next sync takes it for changed.
                    digest = ""
                else:
                    also, model = partial(embeddings.store.add, vectors), embeddings.model
            about = {"title": title, "digest": digest, "embeddings": model}
            await self._index.store.put(new, also, base=self._report.name, path=path, **about)

    async def _vectors(self, embeddings: "Embeddings", texts: list[str]) -> "Vectors | None":
        """None if they cannot be made, which the report then says."""
        from bot.toolsets.knowledge.embeddings import NoEmbeddings

        try:
            return None if self._model_is_down else await embeddings.of(texts)
        except NoEmbeddings as error:
            self._report.error = ENGLISH("sync.no_embeddings", reason=error)
        try:
            # It may have refused only this document.
            await embeddings.test()
        except NoEmbeddings:
            self._model_is_down = True
        return None
