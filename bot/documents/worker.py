"""A worker process: reads one file after another, until its parent goes."""

import contextlib
import gc
import json
import logging
import os
import resource
import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

from bot.documents.extract import extract
from bot.documents.limits import MAX_MEMORY
from bot.documents.result import LENGTHS, Unreadable, preamble


def _listen(jobs: SimpleQueue[tuple[dict[str, Any], bytes]]) -> None:
    """Reads jobs from stdin, on its own thread, so that the parent's end is noticed in the middle of a job."""
    try:
        while lengths := sys.stdin.buffer.read(LENGTHS.size):
            header, body = map(sys.stdin.buffer.read, LENGTHS.unpack(lengths))
            jobs.put((json.loads(header), body))
    finally:
        os._exit(0)


def _answer(job: dict[str, Any], data: bytes) -> tuple[dict[str, Any], bytes]:
    try:
        result = extract(job["name"], data, job["max_characters"], job["seen"], job["seconds"])
    except Unreadable as unreadable:
        error = type(unreadable.__cause__).__name__ if unreadable.__cause__ else None
        return {"cause": unreadable.cause, "limit": unreadable.limit, "error": error}, b""
    header = {key: value for key, value in vars(result).items() if key not in ("text", "media")}
    return header, result.media or result.text.encode()


def main() -> None:
    # A library that prints must not write into the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.disable()
    os.nice(5)
    # Parsers build millions of objects that all stay alive, and the default would keep looking through them.
    gc.set_threshold(200_000)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    jobs: SimpleQueue[tuple[dict[str, Any], bytes]] = SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()
    while True:
        job, data = jobs.get()
        # The signal's default action ends the process, even inside a library that never returns.
        signal.setitimer(signal.ITIMER_REAL, job["seconds"])
        header, body = _answer(job, data)
        signal.setitimer(signal.ITIMER_REAL, 0)
        answers.writelines((preamble(header, body), body))
        answers.flush()


if __name__ == "__main__":
    main()
