"""HTTP to the sandboxes."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import TypeVar
from urllib.parse import quote

import aiohttp
from pydantic import ValidationError

from bot.markup.text import well_formed_json
from bot.process.lease import Lease
from sandbox.wire import (
    ASKER_HEADER,
    VERSION,
    VERSION_HEADER,
    Command,
    Health,
    Order,
    Result,
    Sight,
    Tolerant,
    ViewOrder,
)

A = TypeVar("A", bound=Tolerant)

_GLANCE_SECONDS = 2
"""For a request that work can go on without."""


class SandboxDown(Exception):
    def __init__(self, cause: str, *, reached: bool = False) -> None:
        super().__init__(cause)
        self.reached = reached
        """The command may have arrived, and so may have run."""


class SandboxTooOld(SandboxDown):
    """It does not know a part of the command, and so ran none of it."""


def _read(kind: type[A], answer: bytes) -> A:
    try:
        return kind.model_validate_json(well_formed_json(answer.decode(errors="replace")))
    except ValidationError:
        raise SandboxDown("its answer is not one of a sandbox", reached=True) from None


class Sandbox:
    def __init__(
        self,
        http: aiohttp.ClientSession,
        url: str | None,
        token: str,
        lease: Lease | None = None,
        *,
        timeout: float = 180,
    ) -> None:
        self._http = http
        self.hosts = [host.strip().rstrip("/") for host in (url or "").split(",")]
        """Where none is named, a method asks the first."""
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            VERSION_HEADER: str(VERSION),
        }
        self._lease = lease or Lease()
        self._timeout = timeout

    async def send(
        self, browser: str, key: str, order: Order, *, host: str = "", asker: str = "", patience: float = 10
    ) -> Result:
        """Keeps trying for `patience` seconds. That is safe: the sandbox runs a key only once."""
        body, reached = Command(key=key, order=order).model_dump_json(), False
        give_up = time.monotonic() + patience
        while True:
            await self._lease.held()
            try:
                answer = await self._request(
                    "POST", f"/browsers/{browser}/commands", body, self._timeout, host, asker
                )
            except SandboxDown as error:
                reached = error.reached = reached or error.reached
                if time.monotonic() >= give_up or isinstance(error, SandboxTooOld):
                    raise
                await asyncio.sleep(0.5)
                continue
            result = _read(Result, answer)
            if reached and result.problem == "lost":
                raise SandboxDown("it restarted during the command", reached=True)
            return result

    async def rest(self, browser: str, host: str) -> None:
        with suppress(SandboxDown):
            await self._request("POST", f"/browsers/{browser}/rest", None, _GLANCE_SECONDS, host)

    async def view(self, view: str, order: ViewOrder, host: str) -> tuple[str, Sight]:
        """A step of the live view at `host`, and where it is afterwards. Only its start may go elsewhere."""

        async def step(host: str) -> Sight:
            body = order.model_dump_json()
            return _read(Sight, await self._request("POST", f"/views/{view}", body, self._timeout, host))

        own = [host] if host in self.hosts else []
        if not order.screen.start:
            return host, await step(host) if own else Sight(state="closed")
        *first, last = [each async for each in self.roomiest(after=own)]
        for each in first:
            with suppress(SandboxDown):
                if (sight := await step(each)).state != "busy":
                    return each, sight
        return last, await step(last)

    async def save_login(self, site: str, state: str) -> None:
        """Saves it in every sandbox that answers, and then names those that did not."""
        failures = []
        for host in self.hosts:
            try:
                await self._request("PUT", f"/logins/{quote(site, safe='')}", state, 30, host)
            except SandboxDown as error:
                failures.append(f"at {host} {error}")
        if failures:
            others = "; the others have the login" if len(failures) < len(self.hosts) else ""
            raise SandboxDown(", and ".join(failures) + others)

    async def health(self, host: str = "", seconds: float = 10) -> Health:
        return _read(Health, await self._request("GET", "/health", None, seconds, host))

    async def roomiest(self, *, after: Sequence[str]) -> AsyncIterator[str]:
        """Yields `after`, and then the other hosts by their free places, those that do not answer last."""

        async def room(host: str) -> int:
            with suppress(SandboxDown):
                health = await self.health(host, _GLANCE_SECONDS)
                return health.max_browsers - health.browsers
            return -1

        for host in after:
            yield host
        others = [host for host in self.hosts if host not in after]
        rooms = dict(zip(others, await asyncio.gather(*map(room, others)), strict=True))
        for host in sorted(others, key=lambda host: -rooms[host]):
            yield host

    async def _request(
        self, method: str, path: str, body: str | None, seconds: float, host: str = "", asker: str = ""
    ) -> bytes:
        if not (host := host or self.hosts[0]):
            raise SandboxDown("no sandbox runs, because no site is configured")
        headers = self._headers | ({ASKER_HEADER: asker} if asker else {})
        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=5)
        try:
            async with self._http.request(
                method, host + path, data=body, headers=headers, timeout=timeout
            ) as response:
                if response.status == 401:
                    raise SandboxDown("it refuses SAYSO_SANDBOX_TOKEN")
                if response.status == 400:
                    what = (await response.text(errors="replace"))[:200]
                    raise SandboxTooOld(f"it refuses the command ({what}); it may be older than the bot")
                if response.status not in (200, 204):
                    raise SandboxDown(f"it answered HTTP {response.status}", reached=response.status >= 500)
                return await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise SandboxDown("it cannot be reached") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise SandboxDown("it did not answer", reached=True) from error
