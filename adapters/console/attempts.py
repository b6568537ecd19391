"""Limits wrong tries to sign in. Each replica counts for itself."""

import hashlib

import structlog
from aiohttp import hdrs, web
from cachetools import TTLCache

log = structlog.get_logger()

SECONDS = 60
PER_CLIENT = 10
PER_ADDRESS = 100


def _limits(request: web.Request) -> dict[tuple[str | None, ...], int]:
    # Behind a proxy everybody has its address, and it names the client last. Without one, anybody can name any.
    client = ",".join(request.headers.getall(hdrs.X_FORWARDED_FOR, ())).rpartition(",")[2].strip()
    return {(request.remote, client[:64]): PER_CLIENT, (request.remote,): PER_ADDRESS}


class Attempts:
    def __init__(self) -> None:
        self._wrong: TTLCache[tuple[str | None, ...], set[bytes]] = TTLCache(10_000, SECONDS)

    def are_spent(self, request: web.Request) -> bool:
        """If so, a right try must be refused too, or guessing could go on."""
        return any(len(self._wrong.get(key, ())) >= most for key, most in _limits(request).items())

    def count(self, request: web.Request, wrong: str) -> None:
        """A repeat counts once, so a script with an old token locks nobody out."""
        for key in _limits(request):
            self._wrong.setdefault(key, set()).add(hashlib.sha256(wrong.encode(errors="replace")).digest())
        if self.are_spent(request):
            log.warning("too many wrong tries to sign in to the console", address=request.remote)
