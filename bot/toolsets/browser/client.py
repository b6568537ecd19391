"""HTTP to the sandbox."""

import asyncio
import time
from typing import TypeVar

import aiohttp
from pydantic import ValidationError

from bot.markup.text import well_formed_json
from bot.process.lease import Lease
from sandbox.wire import VERSION, VERSION_HEADER, Command, Health, Order, Result, Tolerant

A = TypeVar("A", bound=Tolerant)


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
        self._url = url and url.rstrip("/")
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            VERSION_HEADER: str(VERSION),
        }
        self._lease = lease or Lease()
        self._timeout = timeout

    async def send(self, browser: str, key: str, order: Order, *, patience: float = 10) -> Result:
        """Keeps trying for `patience` seconds. That is safe: the sandbox runs a key only once."""
        body, reached = Command(key=key, order=order).model_dump_json(), False
        give_up = time.monotonic() + patience
        while True:
            await self._lease.held()
            try:
                answer = await self._request("POST", f"/browsers/{browser}/commands", body, self._timeout)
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

    async def health(self) -> Health:
        return _read(Health, await self._request("GET", "/health", None, 10))

    async def _request(self, method: str, path: str, body: str | None, seconds: float) -> bytes:
        if self._url is None:
            raise SandboxDown("no sandbox runs, because no site is configured")
        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=5)
        try:
            async with self._http.request(
                method, self._url + path, data=body, headers=self._headers, timeout=timeout
            ) as response:
                if response.status == 401:
                    raise SandboxDown("it refuses SAYSO_SANDBOX_TOKEN")
                if response.status == 400:
                    what = (await response.text(errors="replace"))[:200]
                    raise SandboxTooOld(f"it refuses the command ({what}); it may be older than the bot")
                if response.status != 200:
                    raise SandboxDown(f"it answered HTTP {response.status}", reached=response.status >= 500)
                return await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise SandboxDown("it cannot be reached") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise SandboxDown("it did not answer", reached=True) from error
