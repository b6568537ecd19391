"""The knowledge bases as their page lists them, and the passage of a document that an answer drew on."""

import re
from dataclasses import dataclass
from typing import get_args

from bot.documents.result import Cause
from bot.toolsets.knowledge.bases import BaseStatus, KnowledgeBases
from bot.toolsets.knowledge.index import Rights
from bot.words import Words, catalogue
from storage.knowledge import KnowledgeRecords, LastSync

MAX_LISTED = 200
_AROUND_CHARS = 100_000
_CLAIM_CHARS = 500
_PASSAGE = re.compile(r"(?:(?<=\n\n)|\A)(?=[\s\S]{1,1000}?(?:\n\n|\Z))(?:.+\n?)+|.+")
"""A paragraph, or a line of a long one."""


@dataclass(frozen=True)
class Shelf:
    base: BaseStatus
    last: LastSync | None
    documents: list[tuple[str, str]]
    """Paths and titles."""
    skipped: list[tuple[str, str]]
    """Paths and reasons."""

    @property
    def state(self) -> str:
        if self.base.documents is None:
            return "foreign"
        if self.last and self.last.error != "":
            return "sync_failed" if self.last.error else "sync_unfinished"
        return "synced" if self.base.synced_at else "unsynced"


async def shelves(
    library: KnowledgeBases, records: KnowledgeRecords, search: str, rights: Rights
) -> list[Shelf]:
    def matching(base: str, files: dict[str, str]) -> list[tuple[str, str]]:
        found = (file for file in files.items() if search.casefold() in " ".join(file).casefold())
        return sorted(file for file in found if library.index.may_read(base, file[0], rights))

    syncs, found = await records.last_syncs(), []
    for base in await library.status():
        last = syncs.get(base.name)
        titles, skipped = await library.titles(base.name), (last and last.skipped) or {}
        found.append(Shelf(base, last, matching(base.name, titles), matching(base.name, skipped)))
    return found


def translated(text: str, words: Words) -> str:
    """Translates a sync's notes for the reader. They are stored in English, as a sync has no reader to ask."""
    causes = [f"files.{cause}" for cause in get_args(Cause)]
    for key in causes + [key for key in catalogue() if key.startswith("sync.")]:
        english = re.sub(r"\\\{(\w+).*?\}", r"(?P<\1>.+?)", re.escape(catalogue()[key]["en"]))
        if found := re.search(english, text):
            # A number that was stored has its commas already.
            sentence = catalogue()[key][words.locale].replace(":,}", "}")
            text = text.replace(found[0], sentence.format(**found.groupdict()))
    return text


@dataclass(frozen=True)
class Excerpt:
    before: str
    passage: str
    after: str
    is_whole: bool


def _stems(text: str) -> set[str]:
    """The rough stems of the text's words: their first letters, without a plural's or a particle's ending."""
    return {word[: 5 if word.isascii() else 2] for word in re.findall(r"\w+", text.casefold())}


def excerpt(text: str, reply: str, number: int) -> Excerpt:
    """Finds the passage most like the reply's words before a citation's mark. A citation itself names none."""
    said, mark, _ = reply.partition(f"[{number}]")
    claims = (part for part in reversed(re.split(r"\[\d+\]", said)) if part.strip())
    claim = _stems(next(claims, "")[-_CLAIM_CHARS:] if mark else "")
    start = end = 0
    most = 1
    for passage in _PASSAGE.finditer(text) if claim else ():
        if (shared := len(claim & _stems(passage[0]))) > most:
            most, start, end = shared, passage.start(), min(passage.end(), passage.start() + _AROUND_CHARS)
    first, last = max(start - _AROUND_CHARS, 0), end + _AROUND_CHARS
    return Excerpt(text[first:start], text[start:end], text[end:last], not first and last >= len(text))
