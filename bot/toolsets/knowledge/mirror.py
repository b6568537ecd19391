"""Makes one base's documents in a vector store equal to its folder.

A document is uploaded, recorded, attached and indexed, and only then is its earlier version deleted, first
at the provider and then in the record. The store itself says which records are live, so a run that is cut
short anywhere leaves nothing that the next one does not finish or clear away.
"""

import asyncio
import time
from collections import defaultdict
from pathlib import Path, PurePosixPath

from bot.documents.result import Unreadable
from bot.model.sdk import openai
from bot.toolsets.knowledge.context import SyncContext, SyncReport
from bot.toolsets.knowledge.folder import Listing, load, unreadable
from bot.toolsets.knowledge.names import title_of, upload_name
from bot.toolsets.knowledge.remote import explain
from bot.words import ENGLISH
from storage.knowledge import Base, Document

_INDEXING_SECONDS = 600
"""How long to wait while no file at all finishes."""
WITHDRAWN = ("empty", "encrypted", "drm")
"""A file that became one of these was changed on purpose. Any other fault may be a copy in progress."""


class Mirror:
    def __init__(
        self,
        tools: SyncContext,
        report: SyncReport,
        base: Base,
        folder: Path,
        chunk_tokens: int,
        settings: str,
    ) -> None:
        self._tools = tools
        self._report = report
        self._base = base
        self._folder = folder
        self._chunk_tokens = chunk_tokens
        self._settings = settings
        self._uploading_since = base.uploading_since
        self._states: dict[str, str] = {}
        self._live: dict[str, list[Document]] = defaultdict(list)
        """By path, what the store held at the start."""
        self._wanted: dict[str, Document] = {}
        """By path, the version that stays."""

    async def run(self, listing: Listing, documents: list[Document]) -> None:
        tools, report, name = self._tools, self._report, self._base.name
        if self._base.store_id and documents:
            self._states = await tools.remote.states(self._base.store_id)
        for document in documents:
            if self._states.get(document.file_id) in ("completed", "in_progress"):
                self._live[document.path].append(document)
        report.skipped |= listing.skipped | listing.unknown
        for path in list(self._live):
            if any(str(part) in listing.unknown for part in (path, *PurePosixPath(path).parents)):
                self._keep_earlier(path)
        await tools.each(name, "reading", listing.files, self._mirror)
        if not tools.dry_run:
            await self._wait_for_indexing()
        report.removed = sorted(self._live.keys() - self._wanted.keys())
        if not tools.dry_run:
            kept = set(self._wanted.values())
            await tools.delete(
                name, (each for each in await tools.records.documents(name) if each not in kept)
            )
            await tools.sweep(self._base, self._uploading_since)
            await tools.records.update_base(name, synced_at=time.time(), skipped=len(report.skipped))

    def _keep_earlier(self, path: str) -> bool:
        for document in self._live.get(path, ()):
            if self._states.get(document.file_id) == "completed":
                self._wanted[path] = document
                return True
        return False

    def _skip(self, path: str, why: str, *, keep: bool = True) -> None:
        self._wanted.pop(path, None)
        kept = keep and self._keep_earlier(path)
        self._report.skipped[path] = f"{why} {ENGLISH('sync.kept')}" if kept else why

    async def _mirror(self, path: str) -> None:
        try:
            data, digest = await self._tools.in_thread(lambda: load(self._folder / path, self._settings))
            if same := next((each for each in self._live.get(path, ()) if each.digest == digest), None):
                self._wanted[path] = same
                self._report.unchanged += 1
                return
            extract = await self._tools.read(path, data, digest)
            await self._upload(path, extract.text, digest)
        except Unreadable as error:
            why = ENGLISH(f"files.{error.cause}", limit=error.limit)
            self._skip(path, why, keep=error.cause not in WITHDRAWN)
        except OSError as error:
            self._skip(path, unreadable(error))
        except openai.BadRequestError as error:
            self._fail(path, f"{ENGLISH('sync.refused')} {explain(error)}")
        else:
            (self._report.changed if path in self._live else self._report.added).append(path)
            self._report.notes += extract.caveats(path, ENGLISH)

    def _fail(self, path: str, why: str) -> None:
        self._skip(path, why)
        self._report.error = ENGLISH("sync.not_all_taken")

    async def _upload(self, path: str, text: str, digest: str) -> None:
        tools, base = self._tools, self._base
        if tools.dry_run:
            self._wanted[path] = Document("", base.name, "", path, "", digest)
            return
        assert base.store_id
        if self._uploading_since is None:
            now = time.time()
            await tools.records.update_base(base.name, uploading_since=now)
            self._uploading_since = now
        masked = await tools.in_thread(lambda: tools.redact(text))
        file_id = await tools.remote.upload(upload_name(tools.redact(path), base.tag), masked)
        document = Document(file_id, base.name, base.store_id, path, title_of(path, masked), digest)
        await tools.records.add_document(document)
        await tools.remote.attach(base.store_id, file_id, base.name, self._chunk_tokens)
        self._wanted[path] = document

    async def _wait_for_indexing(self) -> None:
        remote, store_id = self._tools.remote, str(self._base.store_id)
        new = {d.file_id: d for d in self._wanted.values() if self._states.get(d.file_id) != "completed"}
        if not new:
            return
        left, moved_at, pause = len(new), time.monotonic(), 0.1
        while busy := len(new.keys() & await remote.states(store_id, filter="in_progress")):
            self._tools.progress(self._base.name, "indexing", len(new) - busy, len(new))
            if busy < left:
                left, moved_at = busy, time.monotonic()
            if time.monotonic() - moved_at > _INDEXING_SECONDS:
                break
            await asyncio.sleep(pause := min(pause * 2, 10))
        self._tools.progress(self._base.name, "indexing", len(new) - busy, len(new))
        states = await remote.states(store_id)
        failed = set()
        for file_id, document in new.items():
            # A list can lag behind an attachment. The next sync sees how such a file has fared.
            if (state := states.get(file_id, "completed")) != "completed":
                reason = "it did not finish" if state == "in_progress" else state
                self._fail(document.path, ENGLISH("sync.unindexed", reason=reason))
                failed.add(document.path)
        for paths in (self._report.added, self._report.changed):
            paths[:] = [path for path in paths if path not in failed]
