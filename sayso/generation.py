"""Everything that is built from one reading of the config.

A reload builds a whole new generation and puts it in front. So a part may keep its config, and needs no code to
follow a reload. For a moment the old and the new one both work, as two replicas do.
"""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any, TypeVar, cast

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.config import Config
from bot.process.jobs import every
from bot.toolsets.knowledge.schedule import SyncSchedule
from sayso.service import OpenBot

T = TypeVar("T")

_REQUEST_SECONDS = 60
"""How long a request or job of an old generation keeps its connections open. A stream may never end."""


class Generation:
    opened: OpenBot
    syncs: SyncSchedule
    public: web.AppRunner
    private: web.AppRunner

    def __init__(self, config: Config) -> None:
        self.config = config
        self.stack = AsyncExitStack()
        self._jobs: list[Callable[[], asyncio.Task[None]]] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._users = 0

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1

    async def host(self, app: web.Application) -> web.AppRunner:
        """Makes an app ready for a port."""

        @web.middleware
        async def count(request: web.Request, handler: Handler) -> web.StreamResponse:
            with self._in_use():
                return await handler(request)

        app.middlewares.insert(0, count)
        runner = web.AppRunner(app)
        await runner.setup()
        self.stack.push_async_callback(runner.cleanup)
        return runner

    def every(self, seconds: float, job: Callable[[], Awaitable[None]], *, breaks_off: bool = False) -> None:
        """Adds a job. When it is stopped it ends the round that it is in, unless it `breaks_off`."""

        async def whole_round() -> None:
            with self._in_use():
                await job()

        run = job if breaks_off else lambda: asyncio.shield(whole_round())
        self._jobs.append(lambda: asyncio.create_task(every(seconds, run)))

    def start_jobs(self) -> None:
        self._tasks = [start() for start in self._jobs]

    def stop_jobs(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def close_when_unused(self) -> None:
        bot, loop = self.opened.bot, asyncio.get_running_loop()
        deadline = loop.time() + _REQUEST_SECONDS
        while bot.runner.is_using(bot.playbook) or (self._users and loop.time() < deadline):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        await self.stack.aclose()
        # What is frozen is never collected, and a generation may hold an index and a model.
        loop.call_later(1, _collect)


def _collect() -> None:
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def always_newest(find: Callable[[], T]) -> T:
    """A stand-in that can be kept: each call of a method goes to the object that `find` returns just then."""

    class _StandIn:
        def __getattr__(self, name: str) -> Callable[..., Any]:
            return lambda *arguments, **options: getattr(find(), name)(*arguments, **options)

    return cast(T, _StandIn())
