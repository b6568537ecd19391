"""Turns the files of one message into what the model can take, and says what was left out."""

import asyncio
import base64
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import structlog

from bot.documents.extractor import Extractor
from bot.documents.limits import MB
from bot.documents.result import Extract, Unreadable
from bot.markup.markdown import code
from bot.platform import NoFilesHere, PlatformError, TooLong
from bot.values import Attachment
from bot.words import Words

log = structlog.get_logger()

MAX_FILES = 10
MAX_FILE_BYTES = 25 * MB
MAX_CHARACTERS = 150_000
"""Of one message's files together. Every later turn of the thread pays for them again."""
MAX_SCAN_PAGES = 30
MAX_SCAN_BYTES = 25 * MB
"""Of one message's scans together: a request takes 50 MB of files, and base64 adds a third."""
SCAN, PAGES = "scan.pdf", "pages.pdf"
"""What the model is told that a PDF is called. Its real name stands in the text, where `redact` applies."""
_MAX_WHOLE_CHARACTERS = 10_000_000
_DOWNLOAD_SECONDS = 60
_READ_SECONDS = 60
_FILES_IN_MEMORY = 8

Download = Callable[[Attachment, int], Awaitable[bytes]]


@dataclass(frozen=True, slots=True)
class Reading:
    name: str
    text: str = ""
    part: dict[str, Any] | None = None
    """A Responses content part, for what only a model can read."""
    notice: str = ""
    """Markdown for the thread, if the file was cut or skipped."""


class Reader:
    def __init__(self) -> None:
        self._extractor = Extractor(seconds=_READ_SECONDS)
        self._room = asyncio.Semaphore(_FILES_IN_MEMORY)

    async def read(
        self,
        files: Sequence[Attachment],
        download: Download,
        words: Words,
        *,
        scans: bool,
        pages: bool,
        analysable: bool = False,
    ) -> list[Reading]:
        """One reading for each attachment, in their order. A bad file gets a notice; nothing is raised.

        `scans` and `pages` say whether the model may be shown a PDF that has no text, and one that has.
        """
        # Two at a time, so that one person's ten files do not make everybody else wait.
        turn, seen = asyncio.Semaphore(2), ["images", "pdf"] if scans else ["images"]

        async def fetch(file: Attachment) -> Extract | str:
            async with turn, self._room:
                return await self._fetch(file, download, words, seen)

        results = await asyncio.gather(*map(fetch, files[:MAX_FILES]))
        results += [words("files.too_many_files", limit=MAX_FILES)] * len(files[MAX_FILES:])
        _keep_scan_limits(results, words, pages=pages)
        share = _fair_share([len(result.text) for result in results if isinstance(result, Extract)])
        return [
            _reading(file.name, each, share, words, analysable)
            for file, each in zip(files, results, strict=True)
        ]

    async def whole(
        self, file: Attachment, get: Download, words: Words, *, as_text: bool
    ) -> tuple[bytes, str]:
        """All of a file, or all of its text in UTF-8, and a notice of what is missing. Empty if it was skipped."""
        async with self._room:
            if as_text:
                got: Extract | bytes | str = await self._fetch(file, get, words, [], _MAX_WHOLE_CHARACTERS)
            else:
                got = await self._download(file, get, words) or words("files.empty")
        if isinstance(got, str):
            return b"", words("files.skipped", name=code(file.name), why=got)
        if isinstance(got, Extract):
            return got.text.encode(), " ".join(got.caveats(code(file.name), words))
        return got, ""

    async def _download(self, file: Attachment, get: Download, words: Words) -> bytes | str:
        """Returns a file's bytes, or why there are none."""
        too_big = words("files.too_big", limit=MAX_FILE_BYTES // MB)
        if (file.size or 0) > MAX_FILE_BYTES:
            return too_big
        try:
            async with asyncio.timeout(_DOWNLOAD_SECONDS):
                return await get(file, MAX_FILE_BYTES)
        except TooLong:
            return too_big
        except NoFilesHere:
            return words("files.not_here")
        except (PlatformError, TimeoutError) as error:
            reason = str(error) or "timeout"
            log.warning("a file could not be fetched", reason=reason)
            return words("files.unreachable", reason=code(reason))

    async def _fetch(
        self, file: Attachment, get: Download, words: Words, seen: list[str], most: int = MAX_CHARACTERS
    ) -> Extract | str:
        """Downloads and reads a file. Returns the extract, or why there is none."""
        if isinstance(data := await self._download(file, get, words), str):
            return data
        try:
            extract = await self._extractor.extract(file.name, data, most, seen)
        except Unreadable as unreadable:
            return words(f"files.{unreadable.cause}", limit=unreadable.limit)
        return replace(extract, media=data) if extract.pages else extract

    async def close(self) -> None:
        await self._extractor.close()


def _keep_scan_limits(results: list[Extract | str], words: Words, *, pages: bool) -> None:
    """Limits the PDF pages that the model is shown. Scans come first, since the other PDFs still have text."""
    pdfs = {place: each for place, each in enumerate(results) if isinstance(each, Extract) and each.pages}
    count = size = 0
    for place, pdf in sorted(pdfs.items(), key=lambda pair: bool(pair[1].text)):
        fits = count + pdf.pages <= MAX_SCAN_PAGES and size + len(pdf.media) <= MAX_SCAN_BYTES
        if fits and (pages or not pdf.text):
            results[place] = replace(pdf, omitted={})
            count, size = count + pdf.pages, size + len(pdf.media)
        elif pdf.text:
            results[place] = replace(pdf, media=b"")
        else:
            results[place] = words("files.long_scan", pages=MAX_SCAN_PAGES, size=MAX_SCAN_BYTES // MB)


def _fair_share(lengths: list[int]) -> int:
    """The most that one file may have: short files stay whole, and long ones share the rest."""
    left = MAX_CHARACTERS
    for done, length in enumerate(sorted(lengths)):
        if length > (share := left // (len(lengths) - done)):
            return share
        left -= length
    return MAX_CHARACTERS


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def pdf_part(data: bytes, name: str = PAGES) -> dict[str, Any]:
    return {"type": "input_file", "filename": name, "file_data": _data_url("application/pdf", data)}


def _reading(name: str, result: Extract | str, share: int, words: Words, analysable: bool) -> Reading:
    if isinstance(result, str):
        return Reading(name, notice=words("files.skipped", name=code(name), why=result))
    extract, part = result.cut(share), None
    if extract.media and extract.pages:
        part = pdf_part(extract.media, PAGES if result.text else SCAN)
    elif extract.media:
        url = _data_url(extract.media_type, extract.media)
        part = {"type": "input_image", "image_url": url, "detail": "high"}
    return Reading(
        name, extract.text, part, " ".join(extract.caveats(code(name), words, analysable=analysable))
    )
