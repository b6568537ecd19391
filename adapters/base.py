"""What adapters share, and what the service needs of them beyond the core's port."""

import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import aiohttp
from aiohttp import web

from bot.platform import Platform, PlatformError, TooLong
from bot.reply.pacer import Pacer
from bot.runtime.inbox import Inbox
from storage.key_values import KeyValues


@dataclass(frozen=True)
class Parts:
    """What the service hands to every adapter."""

    http: aiohttp.ClientSession
    """Follows the proxy variables and trusts `tls`."""
    tls: ssl.SSLContext
    pacer: Pacer
    memory: KeyValues


@dataclass(frozen=True)
class Check:
    """One line of `sayso doctor`."""

    name: str
    ok: bool
    detail: str
    remedy: str = ""
    warns: bool = False

    @classmethod
    def warning(cls, name: str, detail: str, remedy: str) -> Self:
        """Makes a warning: it works, but the admin should mend it. A warning leaves the exit code alone."""
        return cls(name, True, detail, remedy, warns=True)


class StartError(Exception):
    """The adapter cannot work as it is set up. The text names the variable and says how to mend it."""


class Adapter(Platform, Protocol):
    def routes(self) -> Sequence[web.AbstractRouteDef]: ...

    async def start(self, inbox: Inbox) -> None:
        """Begins to listen. Raises `StartError` for a wrong setting; an outage only shows in `problem`."""
        ...

    async def problem(self) -> str | None:
        """Why the adapter is deaf or mute, if it is. `/readyz` calls it, so it is quick."""
        ...

    async def checks(self) -> list[Check]:
        """Runs the adapter's checks for `sayso doctor`. Works without `start`."""
        ...

    async def check_channel(self, channel: str) -> Check | None:
        """Whether the bot can post there. None for a person. Works without `start`."""
        ...

    async def close(self) -> None:
        """Stops listening. Writes still work afterwards, until `Parts.http` is closed."""
        ...


def cause(error: BaseException) -> str:
    """Describes an error for a log. Only our own errors give their text, as others can quote a message."""
    return str(error) if isinstance(error, PlatformError) else type(error).__name__


async def read_within(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    """Reads a response's body. Raises `TooLong` as soon as it is known to be longer than `max_bytes`."""
    if (response.content_length or 0) > max_bytes:
        raise TooLong("file_too_large")
    data = bytearray()
    async for piece in response.content.iter_any():
        data += piece
        if len(data) > max_bytes:
            raise TooLong("file_too_large")
    return bytes(data)
