"""Requests to the Responses API.

A response is streamed over aiohttp, not through the SDK, which offers no way to stop reading between batches.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import aiohttp

from bot.markup.text import read_json
from bot.model import sdk
from bot.model.events import Event, Failed, Finished, Text
from bot.model.failures import classify, retry_after
from bot.model.sdk import openai
from bot.model.translate import Translator

BATCH_SECONDS = 0.2
"""Chat is written about once a second, and waking for every delta is most of what an answer costs in CPU."""

Key = str | Callable[[], Awaitable[str]]


@dataclass(frozen=True)
class ModelAddress:
    """Where a model's requests go. Without `url` that is the provider."""

    url: str = ""
    key: Key = field(default="", repr=False)
    model: str = ""
    """Its name there."""


class Model:
    """The model servers. `client` has the provider's address and headers, and serves every call but the stream."""

    def __init__(
        self,
        client: "openai.AsyncOpenAI",
        key: Key,
        http: aiohttp.ClientSession,
        timeout: float,
        endpoints: Mapping[str, ModelAddress] | None = None,
    ) -> None:
        self.client = client
        self._http = http
        self._key, self._endpoints = key, endpoints or {}
        self._timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=timeout)

    @cached_property
    def _provider(self) -> tuple[ModelAddress, dict[str, str]]:
        headers = {name: text for name, text in self.client.default_headers.items() if isinstance(text, str)}
        return ModelAddress(str(self.client.base_url), self._key), headers

    async def respond(self, request: Mapping[str, Any]) -> AsyncGenerator[list[Event]]:
        """Yields events in batches. The last event is the only `Finished` or `Failed`; nothing is raised.

        It tries once. The turn retries, as it can say that it waits, and be stopped.
        """
        await sdk.load()
        own = self._endpoints.get(name := request.get("model", ""), ModelAddress())
        server, headers = (own, {}) if own.url else self._provider
        try:
            key = server.key if isinstance(server.key, str) else await server.key()
            post = partial(
                self._http.post,
                f"{server.url.rstrip('/')}/responses",
                json={**request, "model": own.model or name, "stream": True},
                headers=({"Authorization": f"Bearer {key}"} if key else {}) | headers,
                timeout=self._timeout,
            )
            try:
                response = await post()
            except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
                # A connection from the pool may be closed already: llama.cpp's is, after every stream.
                response = await post()
            async with response:
                read = _batches if response.ok else _refusal
                async with aclosing(read(response, request)) as batches:
                    async for batch in batches:
                        if isinstance(failed := batch[-1], Failed):
                            batch[-1] = _with_headers(failed, response.headers)
                        yield batch
        except openai.AuthenticationError as error:
            yield [classify(error.body, request, status=401)]
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            yield [Failed("broken", type(error).__name__, message=str(error))]


def _with_headers(failed: Failed, headers: Mapping[str, str]) -> Failed:
    """Azure sends `Retry-After` with an HTTP 200, whose stream then fails."""
    request_id = headers.get("x-request-id") or headers.get("apim-request-id") or ""
    return replace(
        failed, retry_after=retry_after(headers) or failed.retry_after, request_id=request_id[:100]
    )


async def _refusal(
    response: aiohttp.ClientResponse, request: Mapping[str, Any]
) -> AsyncGenerator[list[Event]]:
    error: Any = {"message": await response.text(errors="replace")}
    with suppress(ValueError, AttributeError):
        body = read_json(error["message"])
        error = body.get("error", body)
    yield [classify(error, request, status=response.status)]


async def _batches(
    response: aiohttp.ClientResponse, request: Mapping[str, Any]
) -> AsyncGenerator[list[Event]]:
    translator = Translator(request)
    try:
        async for payloads, more_waiting in _server_sent(response.content):
            batch: list[Event] = []
            mid_text = False
            for payload in payloads:
                mid_text = False
                for event in translator.translate(read_json(payload)):
                    batch.append(event)
                    mid_text = isinstance(event, Text) and bool(event.text.strip())
                    if isinstance(event, Finished | Failed):
                        yield batch
                        return
            if batch:
                yield batch
            if mid_text and not more_waiting:
                await _let_deltas_gather(response)
    except (aiohttp.ClientError, TimeoutError):
        if translator.blank_failure is None:
            raise
    yield [translator.blank_failure or Failed("broken", "no_terminal_event")]


async def _server_sent(content: aiohttp.StreamReader) -> AsyncIterator[tuple[list[str], bool]]:
    """The data of the events that each read completes, and whether more has probably arrived already."""
    unfinished, data = bytearray(), list[str]()
    while True:
        chunk = await content.readany()
        # The last event may lack the blank line that ends it.
        unfinished += chunk or b"\n\n"
        if chunk and b"\n" not in chunk:
            continue
        *lines, unfinished = unfinished.split(b"\n")
        payloads = []
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:].decode(errors="replace"))
            elif not line.strip():
                payloads.append("\n".join(data).strip())
                data = []
        yield [each for each in payloads if each not in ("", "[DONE]")], len(chunk) >= 16_384
        if not chunk:
            return


async def _let_deltas_gather(response: aiohttp.ClientResponse) -> None:
    if transport := response.connection and response.connection.transport:
        transport.pause_reading()
        try:
            await asyncio.sleep(BATCH_SECONDS)
        finally:
            transport.resume_reading()
