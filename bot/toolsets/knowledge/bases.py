"""The knowledge bases as a turn uses them: the search tool, and the source behind a citation."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from urllib.parse import quote

import structlog

from bot.config import Config, Knowledge
from bot.draft import Source
from bot.markup.text import paragraphs
from bot.model.sdk import openai
from bot.toolsets.knowledge.index import LocalIndex, Rights
from bot.toolsets.knowledge.names import split_upload_name
from bot.toolsets.knowledge.places import ATTRIBUTE, LOCAL, MAX_STORES, SHARED
from bot.toolsets.knowledge.written import FOLDER
from storage.database import Database, DatabaseDown, with_deadline
from storage.knowledge import Base, KnowledgeRecords

log = structlog.get_logger()

_FRESH_SECONDS = 5
"""How long a sync that replaced a store can go unnoticed."""
_LOOKUP_SECONDS = 3
_READ_SECONDS = 20
_REMEMBERED_FILES = 10_000


@dataclass(frozen=True, slots=True)
class Search:
    tool: dict[str, Any] | None = None
    """The `file_search` tool that reaches exactly the bases in `grants`."""
    grants: frozenset[str] = frozenset()
    """One token for each base, which changes when the base gets another store."""
    missing: tuple[str, ...] = ()
    """Bases that wait for a sync."""


@dataclass(frozen=True, slots=True)
class BaseStatus:
    name: str
    origin: str
    """The folder, or the id of a store that somebody else fills."""
    store_id: str | None
    """None until a folder is synced."""
    documents: int | None = None
    """None for a store that somebody else fills."""
    skipped: int = 0
    synced_at: float | None = None


class KnowledgeBases:
    def __init__(self, database: Database, client: "openai.AsyncOpenAI", config: Config) -> None:
        self.index = LocalIndex(config, database, client)
        self._records = KnowledgeRecords(database)
        self._client = client
        self._knowledge = {name: base for name, base in config.knowledge.items() if not base.sharepoint}
        self._bases: dict[str, Base] = {}
        self._read_at = float("-inf")
        self._holders: dict[str, Knowledge | None] = {}

    async def unsynced(self, names: Sequence[str]) -> list[str]:
        """The local bases among these whose first sync has not ended."""

        def waiting() -> list[str]:
            found = ((name, self._bases.get(name)) for name in names)
            return [name for name, base in found if not (base and base.synced_at and base.place == LOCAL)]

        if waiting():
            self._bases = await self._records.bases()
        return waiting()

    async def search(self, names: Sequence[str]) -> Search:
        """The provider's search over those of the bases that it holds."""
        wanted = sorted({name for name in names if not self._knowledge[name].is_local})
        search = self._compose(wanted)
        is_stale = time.monotonic() - self._read_at > _FRESH_SECONDS
        if search.missing or (is_stale and any(self._knowledge[name].path for name in wanted)):
            # Set first, so that the turns that start meanwhile do not all read too.
            self._read_at = time.monotonic()
            self._bases = await self._records.bases()
            search = self._compose(wanted)
        return search

    def _compose(self, names: list[str]) -> Search:
        stores = {name: store for name in names if (store := self._knowledge[name].vector_store)}
        filtered = not stores
        for name in names:
            base = self._bases.get(name)
            if name in stores or not (base and base.synced_at and base.store_id):
                continue
            # After a change of config, a base can still be where this profile must not, or cannot, search.
            if (filtered or base.place != SHARED) and len({*stores.values(), base.store_id}) <= MAX_STORES:
                stores[name] = base.store_id
        missing = tuple(name for name in names if name not in stores)
        if not stores:
            return Search(missing=missing)
        tool: dict[str, Any] = {"type": "file_search", "vector_store_ids": sorted(set(stores.values()))}
        if filtered:
            tool["filters"] = _one_of(sorted(stores))
        return Search(tool, frozenset(f"{name}@{store}" for name, store in stores.items()), missing)

    async def source(self, file_id: str, filename: str) -> Source:
        # This runs in mid-answer, and a link is not worth losing that.
        with suppress(DatabaseDown):
            if document := await with_deadline(self._records.document(file_id), _LOOKUP_SECONDS):
                url = link(self._knowledge.get(document.base), document.path)
                name = None if url else f"{document.base}/{document.path}"
                return Source(title=document.title, url=url, document=name)
        title, tag = split_upload_name(filename)
        url = None if tag else link(await self._holder(file_id), filename)
        return Source(title=title, url=url, document=None if url or tag else file_id)

    async def read(self, name: str, rights: Rights) -> tuple[str, str] | None:
        """The title of a `Source.document`, and the text that a search sees now. None if it is gone or closed."""
        client = self._client.with_options(timeout=_READ_SECONDS, max_retries=0)
        base, _, path = name.partition("/")
        if base in self._knowledge and self._knowledge[base].is_local:
            passages = await self.index.read(base, path, rights)
            sections = groupby(passages, lambda each: each.section)
            parts = (
                paragraphs(name and f"## {name}", *(each.text for each in own)) for name, own in sections
            )
            return (passages[0].title, paragraphs(*parts)) if passages else None
        if path:
            places = [(d.store_id, d.file_id, d.title) for d in await self._records.documents(base, path)]
        else:
            places = [(each.vector_store, name, "") for each in self._knowledge.values() if each.vector_store]
        for store_id, file_id, title in places:
            with suppress(openai.NotFoundError):
                content = await client.vector_stores.files.content(file_id, vector_store_id=store_id)
                text = "\n\n".join(part.text or "" for part in content.data)
                return title or (await client.files.retrieve(file_id)).filename, text
        return None

    async def _holder(self, file_id: str) -> Knowledge | None:
        """Finds the base that holds a cited file, since a citation does not say which store it is from."""
        foreign = [base for base in self._knowledge.values() if base.vector_store]
        if len(foreign) == 1:
            return foreign[0]
        if file_id not in self._holders:
            if len(self._holders) >= _REMEMBERED_FILES:
                self._holders.clear()
            try:
                self._holders[file_id] = await self._ask_stores(file_id, foreign)
            except openai.APIError as error:
                log.warning("a citation got no link", error=type(error).__name__)
        return self._holders.get(file_id)

    async def _ask_stores(self, file_id: str, bases: list[Knowledge]) -> Knowledge | None:
        files = self._client.with_options(timeout=_LOOKUP_SECONDS, max_retries=0).vector_stores.files
        for base in bases:
            if base.base_url and base.vector_store:
                try:
                    await files.retrieve(file_id, vector_store_id=base.vector_store)
                except openai.NotFoundError:
                    continue
                return base
        return None

    async def titles(self, name: str) -> dict[str, str]:
        """The titles of a base's documents, by path."""
        if self._knowledge[name].is_local:
            return await self.index.store.listed(name, "title")
        return {document.path: document.title for document in await self._records.documents(name)}

    async def status(self) -> list[BaseStatus]:
        """Every configured base, from the database alone."""
        bases, counts = await self._records.bases(), await self._records.counts()
        found = []
        for name, knowledge in self._knowledge.items():
            base, folder = bases.get(name), str(knowledge.path)
            if knowledge.vector_store:
                found.append(BaseStatus(name, knowledge.vector_store, knowledge.vector_store))
            elif base and base.synced_at and knowledge.is_local == (base.place == LOCAL):
                counts[name] = len(await self.titles(name)) if knowledge.is_local else counts.get(name, 0)
                found.append(
                    BaseStatus(name, folder, base.store_id, counts[name], base.skipped, base.synced_at)
                )
            else:
                found.append(BaseStatus(name, folder, None, 0))
        return found


def _one_of(names: list[str]) -> dict[str, Any]:
    """A search filter for any of these bases, spelled with `eq` and `or`, which servers had before `in`."""
    rules = [{"type": "eq", "key": ATTRIBUTE, "value": name} for name in names]
    return dict(rules[0]) if len(rules) == 1 else {"type": "or", "filters": rules}


def link(base: Knowledge | None, path: str) -> str | None:
    if base is None or base.base_url is None or path.startswith(FOLDER):
        return None
    start = str(base.base_url)
    return start + ("" if start.endswith(("/", "=")) else "/") + quote(path)
