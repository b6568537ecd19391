"""Socket Mode.

The SDK's client is not used: it has an HTTP session of its own that ignores NO_PROXY, and after one failed
handshake it retries the same single-use URL for ever.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable

import aiohttp
import structlog

from adapters.slack.api import Api, Json, network
from bot.markup.text import read_json
from bot.platform import PlatformError, Throttled, Unavailable
from bot.process.jobs import Background

log = structlog.get_logger()

_HEARTBEAT_SECONDS = 10
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 15
_ACK_SECONDS = 3


async def socket_url(api: Api) -> str:
    url: str = (await api.call("apps.connections.open", {}, token=api.settings.app_token))["url"]
    # aiohttp picks the proxy by the scheme, and would pass HTTPS_PROXY by for wss://.
    return re.sub("^ws", "http", url)


class Socket:
    def __init__(self, api: Api, handle: Callable[[Json], Awaitable[bool]]) -> None:
        """Sets up the connection. `handle` takes a payload and says whether to ack it."""
        self._api = api
        self._handle = handle
        self._connections = Background()
        self.down: str | None = "connecting"
        """Why there is no connection, if there is none."""

    async def run(self, url: str | None) -> None:
        """Stays connected until cancelled, starting with `url` if one has been fetched."""
        pause = _FIRST_PAUSE
        try:
            while True:
                try:
                    await self._connect(url or await socket_url(self._api))
                except PlatformError as error:
                    pause = _FIRST_PAUSE if self.down is None else min(pause * 2, _LONGEST_PAUSE)
                    self.down = str(error)
                    log.warning("Slack's socket is down", error=self.down)
                    await asyncio.sleep(error.retry_after if isinstance(error, Throttled) else pause)
                url = None
        finally:
            self.down = "closed"
            await self._connections.close()

    async def _connect(self, url: str) -> None:
        """Connects, and returns when Slack asks for a new connection. The old one serves until Slack closes it."""
        with network():
            async with asyncio.timeout(self._api.settings.timeout_seconds):
                socket = await self._api.http.ws_connect(url, heartbeat=_HEARTBEAT_SECONDS)
        self.down = None
        log.info("Slack's socket is up")
        ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._connections.run(self._listen(socket, ended))
        if (reason := await ended) not in ("warning", "refresh_requested"):
            raise Unavailable(reason)

    async def _listen(self, socket: aiohttp.ClientWebSocketResponse, ended: asyncio.Future[str]) -> None:
        answers = Background()
        try:
            async for frame in socket:
                envelope = read_json(frame.data or "{}") if frame.type is aiohttp.WSMsgType.TEXT else {}
                if "envelope_id" in envelope:
                    answers.run(self._answer(socket, envelope))
                elif envelope.get("type") == "disconnect" and not ended.done():
                    ended.set_result(envelope.get("reason", "disconnect"))
        finally:
            if not ended.done():
                ended.set_result("connection_lost")
            await answers.close(grace=_ACK_SECONDS)
            await socket.close()

    async def _answer(self, socket: aiohttp.ClientWebSocketResponse, envelope: Json) -> None:
        if await self._handle(envelope["payload"]) and not socket.closed:
            await socket.send_json({"envelope_id": envelope["envelope_id"]})
