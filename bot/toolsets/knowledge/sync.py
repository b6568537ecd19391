"""`sayso knowledge sync` and `sayso knowledge remove`, without their screens."""

import json
import secrets
import shutil
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace

import structlog

from bot.config import Config
from bot.documents.extractor import Extractor
from bot.model.sdk import openai
from bot.toolsets.knowledge.context import Progress, Refused, SyncContext, SyncReport
from bot.toolsets.knowledge.folder import list_folder
from bot.toolsets.knowledge.index import LocalIndex
from bot.toolsets.knowledge.indexing import Indexer
from bot.toolsets.knowledge.mirror import Mirror
from bot.toolsets.knowledge.places import LOCAL, kept_apart, place_of
from bot.toolsets.knowledge.remote import Remote, explain
from bot.toolsets.knowledge.written import FOLDER
from bot.words import ENGLISH
from storage.database import Conflict, Database, DatabaseDown
from storage.knowledge import Base, KnowledgeRecords
from storage.passages import PassageStore

log = structlog.get_logger()

_READ_SECONDS = 600
_TEXT_VERSION = 2
"""Raise it when files come out as better text, and every document is uploaded again."""


class SyncError(Exception):
    """A sync could not start. Nothing was done, and the message says why."""


def _quiet(*_: object) -> None:
    pass


@asynccontextmanager
async def _tools(
    database: Database,
    client: "openai.AsyncOpenAI",
    redact: Callable[[str], str],
    progress: Progress,
    dry_run: bool,
    refused: Refused,
) -> AsyncIterator[SyncContext]:
    records, extractor = KnowledgeRecords(database), Extractor(seconds=_READ_SECONDS)
    threads = ThreadPoolExecutor(2, "knowledge")
    try:
        async with records.sync_lock():
            yield SyncContext(records, Remote(client), extractor, threads, redact, progress, dry_run, refused)
    except Conflict:
        raise SyncError("Another sync is running. Wait for it to end.") from None
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        await extractor.close()


async def sync(
    database: Database,
    client: "openai.AsyncOpenAI",
    config: Config,
    names: Sequence[str] = (),
    *,
    dry_run: bool = False,
    progress: Progress = _quiet,
    refused: Refused | None = None,
) -> list[SyncReport]:
    """Mirrors the named bases, or all that have a path."""
    for name in names:
        if name not in config.knowledge:
            raise SyncError(
                f"There is no [knowledge.{name}]; defined: {', '.join(config.knowledge) or 'none'}."
            )
        if config.knowledge[name].path is None:
            raise SyncError(
                f"[knowledge.{name}] names a vector_store or sharepoint, so there is no folder to sync."
            )
    folders = [name for name, knowledge in config.knowledge.items() if knowledge.path]
    reports = [SyncReport(name) for name in dict.fromkeys(names or folders)]
    index = LocalIndex(config, database, client)
    refused = {} if refused is None else refused
    async with _tools(database, client, config.mask, progress, dry_run, refused) as tools:
        for report in reports:
            if not dry_run:
                await tools.records.note_sync(report.name, error=None)
            try:
                await _sync_base(tools, index, config, report)
            except openai.APIError as error:
                report.error = ENGLISH("sync.provider_failed", reason=explain(error))
            except DatabaseDown:
                raise
            except Exception as error:
                # Otherwise nobody hears of it, and the schedule never gets to the bases after this one.
                log.exception("a sync broke off", base=report.name)
                report.error = ENGLISH("sync.broke_off", reason=type(error).__name__)
            if not dry_run:
                await tools.records.note_sync(report.name, error=report.error, skipped=report.skipped)
        if not names:
            reports += [
                SyncReport(name, notes=[_left_over(name)])
                for name in await tools.records.bases()
                if name not in folders
            ]
    return reports


def _left_over(name: str) -> str:
    return f"It is no longer a folder in the config. `sayso knowledge remove {name}` deletes its uploads."


async def _sync_base(tools: SyncContext, index: LocalIndex, config: Config, report: SyncReport) -> None:
    name, knowledge = report.name, config.knowledge[report.name]
    folder = knowledge.path
    assert folder
    documents, indexed = await tools.records.documents(name), await index.store.listed(name, "digest")
    try:
        listing = await tools.in_thread(lambda: list_folder(folder))
    except OSError as error:
        report.error = ENGLISH("sync.no_folder", folder=folder, reason=error.strerror)
        return
    if (documents or any(not path.startswith(FOLDER) for path in indexed)) and not listing.files:
        report.skipped = listing.skipped | listing.unknown
        report.error = ENGLISH("sync.no_files", folder=folder, name=name)
        return
    settings = [_TEXT_VERSION, bool(shutil.which("tesseract")), knowledge.chunk_tokens, config.redact]
    if knowledge.is_local:
        model = knowledge.embeddings and index.embeddings(knowledge.embeddings).model
        indexer = Indexer(tools, index, report, knowledge, json.dumps([*settings, model]))
        if not tools.dry_run:
            await tools.records.place_base(name, LOCAL)
        if not knowledge.embeddings or await _has_room_for_vectors(index, knowledge.embeddings, report):
            await indexer.run(listing, indexed)
        if not (tools.dry_run or report.error):
            # What it had at the provider before it came here.
            await tools.delete(name, documents)
        return
    place = place_of(name, kept_apart(config))
    store_id = await _store(tools, place, report)
    base = Base(name, place, "", None, None, 0, None)
    if not tools.dry_run:
        base = await tools.records.place_base(name, place)
    mirror = Mirror(
        tools, report, replace(base, store_id=store_id), folder, knowledge.chunk_tokens, json.dumps(settings)
    )
    await mirror.run(listing, documents)
    if indexed and not tools.dry_run:
        await index.store.withdraw(name)
        await index.store.sweep()


async def _has_room_for_vectors(index: LocalIndex, model: str, report: SyncReport) -> bool:
    from storage.vectors import NoPgvector

    try:
        await index.embeddings(model).store.prepare()
    except NoPgvector as error:
        report.error = ENGLISH("sync.no_pgvector", reason=error)
        return False
    return True


async def _store(tools: SyncContext, place: str, report: SyncReport) -> str | None:
    """The id of the store at this place, which is made if need be. A dry run makes none."""
    label, store_id = await tools.records.store(place) or (None, None)
    if store_id:
        if await tools.remote.store_is_alive(store_id):
            return store_id
        report.notes.append(f"The vector store {store_id} is gone, so everything goes into a new one.")
        label = None
    if tools.dry_run:
        return None
    if label is None:
        label = f"Sayso {place} {secrets.token_hex(4)}"
        await tools.records.plan_store(place, label)
    store_id = await tools.remote.make_store(label)
    await tools.records.set_store(place, store_id)
    return store_id


async def remove(
    database: Database, client: "openai.AsyncOpenAI", name: str, progress: Progress = _quiet
) -> int:
    """Deletes all that was uploaded for a base, and returns how many documents that was."""
    async with _tools(database, client, str, progress, dry_run=False, refused={}) as tools:
        bases = await tools.records.bases()
        if name not in bases:
            raise SyncError(f"Nothing was uploaded for {name}; synced: {', '.join(bases) or 'none'}.")
        documents = await tools.records.documents(name)
        await tools.records.update_base(name, synced_at=None)
        await tools.delete(name, documents)
        await tools.sweep(bases[name], bases[name].uploading_since)
        store = PassageStore(database)
        indexed = await store.listed(name, "digest")
        await store.withdraw(name)
        await store.sweep()
        await tools.records.delete_base(name)
        return len(documents) + len(indexed)
