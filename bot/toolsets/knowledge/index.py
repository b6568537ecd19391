"""Searches the local bases, within what a reader may see."""

import asyncio
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fnmatch import translate
from functools import cache
from typing import TYPE_CHECKING

import structlog

from bot.config import Config
from bot.model.sdk import openai
from bot.toolsets.knowledge.splitting import terms_of
from storage.database import Database
from storage.passages import Allowed, Passage, PassageStore

if TYPE_CHECKING:
    from bot.toolsets.knowledge.embeddings import Embeddings

log = structlog.get_logger()

_MOST_TERMS = 64
_FUSED = 50
_DEEPEST = 5000
_EMBEDDING_SECONDS = 20

Rights = Mapping[str, Collection[str]]
"""By base, the globs of its `readers` that admit the reader. A base that is not named is not searched."""


def _plain(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/")


@cache
def _pattern(glob: str) -> re.Pattern[str]:
    """A glob that errs towards covering: case is ignored, `*` crosses folders, and a folder has its contents."""
    plain = _plain(glob).strip().removeprefix("./").strip("/")
    # Brackets are common in folders' names, so they count as themselves too.
    forms = {plain, plain.replace("**/", ""), plain.replace("[", "[[]")}
    return re.compile("|".join(translate(form + end) for form in forms for end in ("", "/*")))


def globs_over(path: str, readers: Collection[str]) -> frozenset[str]:
    """The globs that cover a path. A reader has to be admitted by every one."""
    plain = _plain(path)
    return frozenset(glob for glob in readers if _pattern(glob).match(plain))


@dataclass(frozen=True)
class Found:
    passages: list[Passage]
    by_keywords_only: bool = False
    """A base has embeddings, but they failed."""


class LocalIndex:
    def __init__(self, config: Config, database: Database, client: "openai.AsyncOpenAI") -> None:
        self.store = PassageStore(database)
        self._config, self._client = config, client
        self._embeddings: dict[str, Embeddings] = {}
        self._covered: dict[tuple[str, frozenset[str]], list[int]] = defaultdict(list)
        """The documents of the bases that have `readers`, by base and by the globs that cover them."""
        self._newest = 0
        self._reading = asyncio.Lock()

    def embeddings(self, name: str) -> "Embeddings":
        from bot.toolsets.knowledge.embeddings import Embeddings

        if name not in self._embeddings:
            self._embeddings[name] = Embeddings(name, self._config, self.store.database, self._client)
        return self._embeddings[name]

    def globs(self, passage: Passage) -> frozenset[str]:
        return globs_over(passage.path, self._config.knowledge[passage.base].readers)

    def rights_of(self, person: str | None, names: Collection[str]) -> Rights:
        """Those of a person who is in no group. None is whoever runs Sayso, who reads the folders anyway."""
        knowledge = self._config.knowledge
        return {
            name: [glob for glob, ids in knowledge[name].readers.items() if person is None or person in ids]
            for name in names
        }

    def may_read(self, base: str, path: str, rights: Rights) -> bool:
        return base in rights and globs_over(path, self._config.knowledge[base].readers) <= {*rights[base]}

    async def _allowed(self, rights: Rights) -> Allowed:
        knowledge = self._config.knowledge
        whole = [name for name, globs in rights.items() if knowledge[name].readers.keys() <= {*globs}]
        if len(whole) == len(rights):
            return Allowed(whole)
        async with self._reading:
            for number, (document, base, path) in enumerate(await self.store.paths_after(self._newest), 1):
                if base in knowledge and knowledge[base].readers:
                    self._covered[base, globs_over(path, knowledge[base].readers)].append(document)
                self._newest = max(self._newest, document)
                if number % 1000 == 0:
                    await asyncio.sleep(0)
        groups = (
            ids for (base, globs), ids in self._covered.items() if base in rights and globs <= {*rights[base]}
        )
        return Allowed(whole, [document for ids in groups for document in ids])

    async def search(self, query: str, rights: Rights, most: int) -> Found:
        """The best passages. What the reader may not see is left out before anything is ranked."""
        allowed, terms = await self._allowed(rights), [*dict.fromkeys(terms_of(query))][:_MOST_TERMS]
        knowledge = self._config.knowledge
        models = {name for base in rights if terms and (name := knowledge[base].embeddings)}
        depth = max(most, _FUSED) if models else most
        rankings = await asyncio.gather(
            self.store.rank(terms, allowed, depth),
            *(self._nearest(name, query, allowed, depth) for name in models),
        )
        scores = defaultdict[int, float](float)
        for ranking in rankings:
            for rank, passage in enumerate(ranking or (), 1):
                scores[passage] += 1 / (60 + rank)
        # A base without embeddings is in one ranking only, and would always come after the others.
        alone = 2 if any(rankings[1:]) else 1
        found = await self.store.get([*scores])
        found.sort(key=lambda each: -scores[each.id] * (1 if knowledge[each.base].embeddings else alone))
        return Found(found[:most], None in rankings)

    async def documents(self, query: str, rights: Rights, most: int) -> Found:
        """The best passage of each of the best documents."""
        depth = 4 * most
        while True:
            found = await self.search(query, rights, depth)
            best = {(each.base, each.path): each for each in reversed(found.passages)}
            if len(best) >= most or len(found.passages) < depth or depth > _DEEPEST:
                kept = [each for each in found.passages if best[each.base, each.path] is each]
                return Found(kept[:most], found.by_keywords_only)
            depth *= 4

    async def _nearest(self, name: str, query: str, allowed: Allowed, most: int) -> list[int] | None:
        from bot.toolsets.knowledge.embeddings import NoEmbeddings
        from storage.vectors import OtherVectors

        embeddings = self.embeddings(name)
        try:
            async with asyncio.timeout(_EMBEDDING_SECONDS):
                (vector,) = await embeddings.of([self._config.mask(query)])
            return await embeddings.store.rank(vector, allowed, most)
        except (NoEmbeddings, OtherVectors, TimeoutError) as error:
            log.warning("a search went by keywords alone", model=name, error=type(error).__name__)
            return None

    async def read(
        self, base: str, path: str, rights: Rights, start: int = 1, most: int | None = None
    ) -> list[Passage]:
        """A document's passages from a number on. Nothing for one that the reader may not see."""
        if not self.may_read(base, path, rights):
            return []
        return await self.store.of_document(base, path, start, most)
