"""Requests to the Responses API."""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextvars import ContextVar
from typing import Any
from urllib.request import getproxies

import aiohttp
import httpx2
import openai
from openai._vendor.httpx_aiohttp import AiohttpTransport

from bot.model.events import Event, Failed, Finished, Text
from bot.model.failures import classify
from bot.model.translate import Translator

BATCH_SECONDS = 0.2
"""Chat is written about once a second, and waking for every delta is most of what an answer costs in CPU."""

_wire: ContextVar[aiohttp.ClientResponse | None] = ContextVar("wire", default=None)


async def _note_wire(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    response = await send(request)
    _wire.set(response)
    return response


def connect(
    key: str | Callable[[], Awaitable[str]], base_url: str | None, tls: ssl.SSLContext, timeout: float
) -> openai.AsyncOpenAI:
    def session() -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(limit=0, ssl=tls)
        return aiohttp.ClientSession(
            connector=connector, trust_env=bool(getproxies()), middlewares=(_note_wire,)
        )

    http = openai.DefaultAioHttpClient(transport=AiohttpTransport(verify=tls, client=session))
    return openai.AsyncOpenAI(
        api_key=key, base_url=base_url, http_client=http, timeout=httpx2.Timeout(timeout, connect=10)
    )


class Model:
    def __init__(self, client: openai.AsyncOpenAI) -> None:
        # The turn retries: it can tell a lack of credit from throttling, say that it waits, and be stopped.
        self._client = client.with_options(max_retries=0)

    async def respond(self, request: Mapping[str, Any]) -> AsyncGenerator[list[Event]]:
        """Yields events in batches. The last event is the only `Finished` or `Failed`; nothing is raised."""
        translator = Translator(request)
        try:
            # The plain route skips the SDK's walk through the request's types, which is slow on screenshots.
            response = await self._client.post(
                "/responses", body={**request, "stream": True}, cast_to=httpx2.Response, stream=True
            )
            try:
                async for batch in _batches(response, translator):
                    yield batch
                    if isinstance(batch[-1], Finished | Failed):
                        return
            finally:
                await response.aclose()
            yield [Failed("broken", "no_terminal_event")]
        except openai.APIStatusError as error:
            wait = _retry_after(error.response.headers)
            yield [classify(error.body, request, status=error.status_code, retry_after=wait)]
        except (openai.OpenAIError, httpx2.HTTPError, aiohttp.ClientError, ValueError) as error:
            yield [Failed("broken", type(error).__name__)]


async def _batches(response: httpx2.Response, translator: Translator) -> AsyncIterator[list[Event]]:
    wire = _wire.get()
    unfinished = bytearray()
    async for chunk in response.aiter_bytes():
        unfinished += chunk
        if b"\n" not in chunk:
            continue
        *lines, rest = unfinished.split(b"\n")
        unfinished = rest
        batch: list[Event] = []
        mid_text = False
        for line in lines:
            if line.startswith(b"data:") and b"[DONE]" not in line[:13]:
                mid_text = False
                for event in translator.translate(json.loads(line[5:].decode())):
                    batch.append(event)
                    mid_text = isinstance(event, Text) and bool(event.text.strip())
                    if isinstance(event, Finished | Failed):
                        yield batch
                        return
        if batch:
            yield batch
            # A full chunk means that more is waiting already.
            if mid_text and len(chunk) < 16_384:
                await _let_deltas_gather(wire)


async def _let_deltas_gather(wire: aiohttp.ClientResponse | None) -> None:
    transport = wire.connection.transport if wire and wire.connection else None
    if transport is None:
        return
    transport.pause_reading()
    try:
        await asyncio.sleep(BATCH_SECONDS)
    finally:
        transport.resume_reading()


def _retry_after(headers: httpx2.Headers) -> float | None:
    try:
        return float(headers["retry-after"])
    except (KeyError, ValueError):
        return None
