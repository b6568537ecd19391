"""Reads files in worker processes, so that a slow or hostile one never holds up the event loop."""

import asyncio
import contextlib
import json
import os
import re
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Sequence
from typing import Any

import structlog

from bot.documents.limits import MAX_BYTES, MB
from bot.documents.result import LENGTHS, Extract, Unreadable, preamble

log = structlog.get_logger()

_IDLE_SECONDS = 120
"""A worker keeps the memory of its largest file, so one that is not needed goes."""
_INHERITED = re.compile("(PYTHON)?(PATH|HOME)|LANG|LD_LIBRARY_PATH|TMPDIR|TESSDATA_PREFIX")
"""The parsers of strangers' files get none of the service's secrets."""
_ASKED_TO_END = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
"""A supervisor such as systemd sends these to every process of the service. They say nothing of the file."""


class Extractor:
    def __init__(self, *, seconds: float, workers: int = 2) -> None:
        self._seconds = seconds
        self._slots = asyncio.Semaphore(workers)
        self._all: set[Process] = set()
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def extract(self, name: str, data: bytes, max_characters: int, seen: Sequence[str] = ()) -> Extract:
        """Has a worker read a file, or raises `Unreadable`. Text past `max_characters` is counted and left off."""
        if len(data) > MAX_BYTES:
            raise Unreadable("too_big", MAX_BYTES // MB)
        job = {"name": name, "max_characters": max_characters, "seen": seen, "seconds": self._seconds}
        async with self._slots:
            header, body = await self._run(job, data)
        if "cause" in header:
            log.info("a file was unreadable", cause=header["cause"], error=header["error"], size=len(data))
            raise Unreadable(header["cause"], header["limit"])
        return Extract(**header, media=body) if header["media_type"] else Extract(body.decode(), **header)

    async def _run(self, job: dict[str, Any], data: bytes) -> tuple[dict[str, Any], bytes]:
        try:
            worker = await self._take()
        except OSError as error:
            log.error("a file worker did not start", error=error.strerror)
            raise Unreadable("reader_failed") from error
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(preamble(job, data))
            for start in range(0, len(data), MB):
                worker.stdin.write(data[start : start + MB])
                await worker.stdin.drain()
            lengths = LENGTHS.unpack(await worker.stdout.readexactly(LENGTHS.size))
            header, body = [await worker.stdout.readexactly(length) for length in lengths]
        except (asyncio.IncompleteReadError, ConnectionError) as error:
            code = await worker.wait()
            log.warning("a file worker ended", code=code, size=len(data))
            if -code in _ASKED_TO_END:
                return await self._run(job, data)
            if code == -signal.SIGALRM:
                raise Unreadable("too_slow", round(self._seconds)) from error
            # Native code that runs out of memory ends with a signal.
            raise Unreadable("too_complex" if code < 0 else "reader_failed") from error
        except BaseException:
            self._end(worker)
            # Half an answer left in the pipe would keep it open.
            await worker.communicate()
            raise
        self._idle[worker] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._end, worker)
        return json.loads(header), body

    async def _take(self) -> Process:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.returncode is None:
                return worker
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "bot.documents.worker"),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env={"OMP_THREAD_LIMIT": "1"} | {k: v for k, v in os.environ.items() if _INHERITED.fullmatch(k)},
            # Ctrl-C is for the parent, which then ends its workers.
            process_group=0,
        )
        self._all = {worker, *(other for other in self._all if other.returncode is None)}
        return worker

    def _end(self, worker: Process) -> None:
        if timer := self._idle.pop(worker, None):
            timer.cancel()
        with contextlib.suppress(ProcessLookupError):
            worker.kill()

    async def close(self) -> None:
        for worker in list(self._all):
            self._end(worker)
            await worker.wait()
