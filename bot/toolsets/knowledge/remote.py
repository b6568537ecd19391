"""The provider's files and vector stores, with patience for its rate limits."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from bot.model.failures import classify
from bot.model.sdk import openai
from bot.toolsets.knowledge.names import split_upload_name
from bot.toolsets.knowledge.places import ATTRIBUTE

T = TypeVar("T")

_PATIENCE_SECONDS = 300
"""Limits are by the minute, so one that lasts this long will not pass by waiting."""
_STORE_TRIES = 3
_CLOCK_SLACK = 24 * 3600


class Remote:
    def __init__(self, client: "openai.AsyncOpenAI") -> None:
        self._client = client.with_options(max_retries=2, timeout=300)
        self._paused_until = 0.0

    async def _call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Makes a call, and pauses all calls at a rate limit that outlasts the SDK's second or two of retries."""
        give_up_at, pause = time.monotonic() + _PATIENCE_SECONDS, 1.0
        while True:
            await asyncio.sleep(self._paused_until - time.monotonic())
            try:
                return await attempt()
            except openai.RateLimitError as error:
                if classify(error.body, {}).kind == "no_credit" or time.monotonic() > give_up_at:
                    raise
                self._paused_until = max(self._paused_until, time.monotonic() + pause)
                pause = min(pause * 2, 30)

    async def _each(self, method: Callable[..., Any], **query: object) -> AsyncIterator[Any]:
        page = await self._call(partial(method, **query))
        while True:
            for item in page.data:
                yield item
            if not page.has_next_page():
                return
            page = await self._call(page.get_next_page)

    async def store_is_alive(self, store_id: str) -> bool:
        try:
            store = await self._call(partial(self._client.vector_stores.retrieve, store_id))
        except openai.NotFoundError:
            return False
        return store.status != "expired"

    async def make_store(self, label: str) -> str:
        """Makes a vector store. Each try first looks for one of this name, in case an earlier answer was lost."""
        once = self._client.with_options(max_retries=0).vector_stores
        tries_left = _STORE_TRIES
        while True:
            async for store in self._each(self._client.vector_stores.list, limit=100):
                if store.name == label:
                    return str(store.id)
            try:
                return (await self._call(partial(once.create, name=label))).id
            except (openai.APIConnectionError, openai.InternalServerError):
                if not (tries_left := tries_left - 1):
                    raise

    async def states(self, store_id: str, **query: str) -> dict[str, str]:
        """Each file's state by its id: `completed`, `in_progress`, or why the indexing failed."""
        files = self._each(
            self._client.vector_stores.files.list, vector_store_id=store_id, limit=100, **query
        )
        return {file.id: _state(file) async for file in files}

    async def upload(self, filename: str, text: str) -> str:
        file = (filename, text.encode(), "text/plain")
        return (await self._call(partial(self._client.files.create, file=file, purpose="assistants"))).id

    async def attach(self, store_id: str, file_id: str, base: str, chunk_tokens: int) -> None:
        await self._call(
            lambda: self._client.vector_stores.files.create(
                store_id,
                file_id=file_id,
                attributes={ATTRIBUTE: base},
                chunking_strategy={
                    "type": "static",
                    "static": {
                        "max_chunk_size_tokens": chunk_tokens,
                        "chunk_overlap_tokens": chunk_tokens // 2,
                    },
                },
            )
        )

    async def delete(self, file_id: str, store_id: str | None = None) -> None:
        if store_id:
            with contextlib.suppress(openai.NotFoundError):
                await self._call(
                    partial(self._client.vector_stores.files.delete, file_id, vector_store_id=store_id)
                )
        with contextlib.suppress(openai.NotFoundError):
            await self._call(partial(self._client.files.delete, file_id))

    async def uploads(self, tag: str, since: float) -> list[str]:
        """The ids of the files with this tag. The project's older files are not paged through."""
        found = []
        async for file in self._each(self._client.files.list, purpose="assistants", order="desc", limit=1000):
            if file.created_at < since - _CLOCK_SLACK:
                break
            if split_upload_name(file.filename)[1] == tag:
                found.append(file.id)
        return found


def _state(file: Any) -> str:
    error = file.last_error
    return f"{error.code}: {error.message}" if error and file.status == "failed" else str(file.status)


def explain(error: "openai.APIError") -> str:
    return str(error.body.get("message", error.message)) if isinstance(error.body, dict) else error.message
