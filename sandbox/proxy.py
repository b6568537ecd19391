"""A browser's only way out: to the site's origins, through the company's proxy if there is one."""

import asyncio
import base64
import contextlib
import socket
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from sandbox.wire import Cause, origin_of

CONNECT_SECONDS = 15
_QUIET_SECONDS = 0.05
_DRAIN_SECONDS = 2
_END = b"\r\n\r\n"
_HOP_HEADERS = ("connection:", "keep-alive:", "proxy-connection:", "proxy-authorization:")
REFUSAL = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close" + _END
BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)

Reader = asyncio.StreamReader
Writer = asyncio.StreamWriter


class Obstacle(NamedTuple):
    """Why a site could not be reached."""

    why: str
    cause: Cause | None = None


PROXY_AUTH = Obstacle(
    "the company's proxy wants a user and password that it accepts (HTTP 407)", "proxy_auth"
)


class _TunnelRefused(ConnectionError):
    """The company's proxy refused a tunnel. The text is the status that it gave."""


def _obstacle(error: BaseException, site: SplitResult, upstream: SplitResult | None) -> Obstacle:
    what = str(error) or "no answer in time"
    if isinstance(error, _TunnelRefused):
        # With a 5xx the proxy says that it could not reach the site either.
        refusal = Obstacle(f"the company's proxy answered {what}", None if what.startswith("5") else "proxy")
        return PROXY_AUTH if what.startswith("407") else refusal
    if upstream:
        return Obstacle(f"no connection to the company's proxy: {what}", "proxy")
    if isinstance(error, socket.gaierror) and error.errno != socket.EAI_AGAIN:
        return Obstacle(f"the name {site.hostname} is not known to DNS", "unknown_host")
    return Obstacle(f"no connection to {site.netloc}: {what}")


def _upstream(site: SplitResult) -> SplitResult | None:
    """The company's proxy for this site, by HTTP_PROXY, HTTPS_PROXY and NO_PROXY."""
    address = getproxies_environment().get(site.scheme)
    if not address or proxy_bypass_environment(site.netloc):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")


def _credentials(upstream: SplitResult | None) -> list[str]:
    if not (upstream and upstream.username):
        return []
    pair = unquote(f"{upstream.username}:{upstream.password or ''}")
    return [f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}"]


async def read_head(reader: Reader) -> list[str]:
    return (await reader.readuntil(_END)).removesuffix(_END).decode("latin-1").split("\r\n")


def head(*lines: str) -> bytes:
    return "\r\n".join(lines).encode("latin-1") + _END


def _closing(*lines: str) -> list[str]:
    """The headers, with `Connection: close`. Chromium would send the next request, for any origin, the same way."""
    return [*(line for line in lines if not line.lower().startswith(_HOP_HEADERS)), "Connection: close"]


class Proxy:
    def __init__(self, origins: Sequence[str], on_websocket: Callable[[str], None]) -> None:
        self._origins = origins
        self._on_websocket = on_websocket
        self._servers: list[asyncio.Server] = []
        self._writers: set[Writer] = set()
        self._reusable: set[Writer] = set()
        self._moved = 0.0
        self.authorities: list[bytes] = []
        """CAs that its browser must trust."""
        self.connections: Counter[str] = Counter()
        """How often each origin was reached."""
        self.obstacles: dict[str, Obstacle] = {}
        """For each origin whose last connection could not be made."""

    async def serve(self, web: socket.socket, websockets: socket.socket) -> None:
        self._servers.append(await asyncio.start_server(self._serve_web, sock=web, limit=2**18))
        self._servers.append(await asyncio.start_server(self._serve_websocket, sock=websockets))

    def close(self) -> None:
        self._origins = []
        for server in self._servers:
            server.close()
        for writer in self._writers:
            writer.transport.abort()

    async def retire_connections(self) -> None:
        """Makes the next request use a new connection.

        When a connection that it has used before breaks, Chromium sends the request again, even a POST.
        """
        patience = time.monotonic() + _DRAIN_SECONDS
        # Again and again, because Chromium repeats a GET that was cut, on a connection that it then keeps.
        while self._reusable:
            if time.monotonic() > min(self._moved + _QUIET_SECONDS, patience):
                for writer in list(self._reusable):
                    writer.close()
                self._reusable.clear()
            await asyncio.sleep(_QUIET_SECONDS)

    async def _serve_websocket(self, reader: Reader, writer: Writer) -> None:
        with contextlib.closing(writer), contextlib.suppress(*BROKEN):
            _, target, _ = (await read_head(reader))[0].split(" ")
            self._on_websocket(target)
            writer.write(REFUSAL)

    async def _serve_web(self, reader: Reader, writer: Writer) -> None:
        with contextlib.ExitStack() as stack, contextlib.suppress(*BROKEN):
            self._track(stack, writer)
            self._reusable.add(writer)
            stack.callback(self._reusable.discard, writer)
            first, *headers = await read_head(reader)
            method, target, version = first.split(" ")
            tunnel = method == "CONNECT"
            url = f"https://{target}" if tunnel else target
            origin, site = origin_of(url), urlsplit(url)
            if origin not in self._origins or (site.scheme == "https") != tunnel:
                writer.write(REFUSAL)
                return
            upstream = _upstream(site)
            try:
                far_reader, far_writer = await self._connect(stack, site, tunnel=tunnel)
            except BROKEN as error:
                self.obstacles[origin] = _obstacle(error, site, upstream)
                return
            self.obstacles.pop(origin, None)
            if origin not in self._origins:
                return
            self.connections[origin] += 1
            if tunnel:
                writer.write(head("HTTP/1.1 200 OK"))
            else:
                self._reusable.discard(writer)
                path = target if upstream else "/" + target.split("/", 3)[3]
                request = _closing(f"{method} {path} {version}", *headers)
                far_writer.write(head(*request, *_credentials(upstream)))
            sending = asyncio.create_task(self._pump(reader, far_writer))
            stack.callback(sending.cancel)
            if not tunnel:
                while (answer := await read_head(far_reader))[0].partition(" ")[2].startswith("1"):
                    pass
                writer.write(head(*_closing(*answer)))
            await self._pump(far_reader, writer)

    def _track(self, stack: contextlib.ExitStack, writer: Writer) -> None:
        self._writers.add(writer)
        stack.callback(self._writers.discard, writer)
        stack.callback(writer.close)

    async def _connect(
        self, stack: contextlib.ExitStack, site: SplitResult, *, tunnel: bool
    ) -> tuple[Reader, Writer]:
        upstream = _upstream(site)
        peer = upstream or site
        port = peer.port or (443 if peer.scheme == "https" else 80)
        secure = bool(upstream and upstream.scheme == "https")
        async with asyncio.timeout(CONNECT_SECONDS):
            reader, writer = await asyncio.open_connection(peer.hostname, port, ssl=secure, limit=2**18)
            self._track(stack, writer)
            if upstream and tunnel:
                target = (
                    site.netloc if site.port else f"{site.netloc}:{443 if site.scheme == 'https' else 80}"
                )
                request = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
                writer.write(head(*request, *_credentials(upstream)))
                status = (await read_head(reader))[0].partition(" ")[2]
                if not status.startswith("2"):
                    raise _TunnelRefused(status[:80])
        return reader, writer

    async def _pump(self, reader: Reader, writer: Writer) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(2**16):
                self._moved = time.monotonic()
                writer.write(data)
                await writer.drain()
