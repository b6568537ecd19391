"""Takes what a browser downloads out of its folder and into the result."""

import asyncio
import contextlib
import os
import re
import time
from pathlib import Path

from playwright.async_api import Download
from playwright.async_api import Error as BrowserError

from sandbox.journal import Journal
from sandbox.tasks import Tasks, attempt
from sandbox.wire import MAX_FILE_BYTES, Transfer

MAX_FILES = 10
DOWNLOAD_SECONDS = 60
_TOO_LARGE = f"one step may download {MAX_FILES} files and {MAX_FILE_BYTES >> 20} MB"


class Downloads:
    def __init__(self, folder: Path, journal: Journal) -> None:
        self._folder = folder
        self._journal = journal
        self.tasks = Tasks()

    def receive(self, download: Download) -> None:
        self.tasks.spawn(self._receive(download))

    async def _receive(self, download: Download) -> None:
        name = re.sub(r"[^\w .()-]", "_", download.suggested_filename)[-120:].strip(" .") or "download"
        try:
            data = await asyncio.to_thread(_read, await self._finished(download))
            taken = self._journal.downloads
            if len(taken) >= MAX_FILES or len(data) + sum(len(file.data) for file in taken) > MAX_FILE_BYTES:
                raise ValueError(_TOO_LARGE)
            taken.append(Transfer(name=name, data=data))
            self._journal.note(f'The file "{name}" ({len(data):,} bytes) was downloaded for the user.')
        except (BrowserError, OSError, ValueError) as error:
            why = str(error) if isinstance(error, ValueError) else "it was interrupted"
            self._journal.remark(f'The download of "{name}" failed: {why}.')
            await attempt(download.cancel(), 5)
        await attempt(download.delete(), 5)

    async def _finished(self, download: Download) -> Path:
        path = asyncio.ensure_future(download.path())
        deadline = time.monotonic() + DOWNLOAD_SECONDS
        try:
            while not (await asyncio.wait([path], timeout=0.1))[0]:
                if self._weight() > MAX_FILE_BYTES:
                    raise ValueError(_TOO_LARGE)
                if time.monotonic() > deadline:
                    raise ValueError(f"it took more than {DOWNLOAD_SECONDS} seconds")
            return path.result()
        finally:
            path.cancel()

    def _weight(self) -> int:
        with contextlib.suppress(FileNotFoundError):
            return sum(path.lstat().st_size for path in self._folder.iterdir())
        return 0


def _read(path: Path) -> bytes:
    # The browser can write to this folder, so a link there must not lead the sandbox to its own files.
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(MAX_FILE_BYTES + 1)
