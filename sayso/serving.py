"""Builds the parts, runs them until a signal, and takes them down."""

import asyncio
import gc
import importlib
import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import quote

import structlog
from aiohttp import web

from adapters.base import Adapter, Parts, StartError
from adapters.console import ConsoleAdapter
from adapters.console.admin import AdminPages
from adapters.console.admin.configs import ConfigPage
from adapters.console.attempts import Attempts
from adapters.console.chat import abilities
from adapters.console.pages import Pages
from bot.approvals.expiry import expire_and_remind
from bot.config import Config
from bot.hand_overs.posting import CardPoster
from bot.model import sdk
from bot.process.jobs import Background, every
from bot.reply.pacer import Pacer
from bot.reply.platforms import Notices, Platforms
from bot.runtime import retention
from bot.runtime.dispatcher import Dispatcher
from bot.runtime.replicas import Replica, new_name
from bot.toolsets.browser.client import Sandbox
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.toolsets.knowledge.schedule import SyncSchedule
from bot.values import Locale
from sayso import hooks, logs, servers
from sayso.clients import only_process, open_database, open_http, open_model, open_sandbox
from sayso.generation import Generation, always_newest
from sayso.origins import cautions
from sayso.platforms import chat_platforms
from sayso.reloading import Reloader
from sayso.service import OpenBot, open_bot
from sayso.settings import ConfigFile, Settings, SetupError
from storage.claims import Claims
from storage.configs import ConfigStates
from storage.database import Database, DatabaseDown, retry_while_down, with_deadline
from storage.store import Store

if TYPE_CHECKING:
    from bot.runtime.engine import Engine

log = structlog.get_logger()


def _peoples_pages(
    settings: Settings, config: Config, store: Store, platforms: Platforms, opened: OpenBot
) -> Iterator[Pages]:
    """The console's pages for those who sign in with the company's account."""
    bot = opened.bot
    if settings.oidc_issuer:
        from adapters.console.cards import CardsPage

        yield CardsPage(bot.approvals, bot.approvers, store.approvals, opened.toolbox, bot.inbox)
    if settings.oidc_issuer and config.connectable:
        from adapters.console.connect import ConnectPage
        from bot.accounts.codes import Codes
        from sayso.accounts import open_vault

        yield ConnectPage(Codes(open_vault(settings, store)), config, platforms, bot.inbox)


async def serve(
    settings: Settings,
    config: Config,
    *,
    file: ConfigFile | None = None,
    banner: str | Mapping[Locale, str] = "",
    suggestions: Sequence[str] = (),
    greeting: str = "",
    print_token: bool = False,
) -> NoReturn:
    """`banner` and `suggestions` go on the console's page, and `greeting` under its address.

    With the `file` that the config is from, it can be reloaded.
    The console's token is printed only with `print_token`, because standard output may end up in a log.
    """
    logs.configure(settings.log_level)
    service = _Service(settings)
    stopping = asyncio.Event()
    async with service.stack:
        await service.start(config, file, banner, suggestions)
        # What is loaded by now stays for good, and every full collection would stall the loop to look at it.
        gc.freeze()
        gc.enable()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        print(
            f"Sayso is running. The console: {_console_link(settings, config, print_token)}\n{greeting}".strip(),
            flush=True,
        )
        await stopping.wait()
        await service.stop()
        _exit(0)


def _console_link(settings: Settings, config: Config, print_token: bool) -> str:
    link = f"{settings.console_url}/"
    # A token that the admin chose is a secret of theirs, and stays out of the output.
    if settings.console_token or not config.console.token:
        return link
    if print_token:
        return f"{link}?token={quote(servers.console_token(settings))}"
    return f"{link} (its token is in {servers.token_file(settings)})"


def _exit(status: int) -> NoReturn:
    # Turns that are still running go on in the next process, exactly as after a crash. Unwinding them
    # here would be a second way to recover, and the engine would record them as failed.
    sys.stderr.flush()
    os._exit(status)


class _Service:
    """Has what lives as long as the process. Whatever depends on the config is made in `_build`."""

    _now: Generation

    def __init__(self, settings: Settings) -> None:
        self.stack = AsyncExitStack()
        self._settings = settings
        self._listening = AsyncExitStack()
        self._jobs: list[asyncio.Task[None]] = []
        self._background = Background()
        self._replica: Replica | None = None
        self._engine: asyncio.Future[Engine] = asyncio.Future()
        self._reloader: Reloader | None = None
        self._sandbox: Sandbox | None = None
        self._problems: dict[str, str] = {}
        self._ready = False

    async def start(
        self,
        config: Config,
        file: ConfigFile | None,
        banner: str | Mapping[Locale, str],
        suggestions: Sequence[str],
    ) -> None:
        settings, enter, signalled = self._settings, self.stack.enter_async_context, asyncio.Event()
        if file:
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, signalled.set)
        database = await enter(open_database(settings))
        if database.file:
            taken = (
                f"Another Sayso is using {database.file}. Replicas need PostgreSQL: set SAYSO_DATABASE_URL."
            )
            self.stack.enter_context(only_process(database.file.with_suffix(".lock"), taken))
        self._stalls = await database.watch_for_stalls() if database.shared else None
        if self._stalls:
            self._every(self._stalls.look_seconds, self._stalls.look)
        self._store, pacer = Store(database), Pacer()
        self._token, self._attempts = servers.console_token(settings), Attempts()
        parts = Parts(await enter(open_http(settings)), settings.tls, pacer, self._store.memory)
        self._console = ConsoleAdapter(parts, database, banner=banner, suggestions=suggestions)
        self._adapters: list[Adapter] = [self._console, *chat_platforms(parts)]
        self._platforms = Platforms(self._adapters, pacer)
        name = new_name() if database.shared else "local"
        dispatcher = self._dispatcher = Dispatcher(self._store.turns, Claims(database), name)
        if file:
            self._reloader = Reloader(
                file, ConfigStates(database), name, self._switch_to, lambda: self._sandbox is not None
            )
        self._put_in_front(await self._build(config, None))
        self.stack.push_async_callback(lambda: self._now.stack.aclose())
        self._runner = self._now.opened.bot.runner
        await self._now.opened.bot.scheduler.register()
        await dispatcher.start(self._runner)
        # Ports and tokens are tried first, so that a wrong setting stops us before any turn is resumed.
        await self._listen()
        try:
            for adapter in self._adapters:
                await adapter.start(always_newest(lambda: self._now.opened.bot.inbox))
        except StartError as error:
            raise SetupError(str(error)) from None
        if database.shared:
            self._replica = Replica(
                database, pacer, dispatcher, name, settings.replica_seconds, partial(_exit, 1)
            )
            await self._replica.join()
            self._every(self._replica.interval, self._replica.beat)
            self._every(0.5, self._runner.notice_stops)
        else:
            dispatcher.claims_turns(True)
        self._every(5, dispatcher.sweep)
        await self._now.opened.bot.triggers.check_platforms(self._platforms)
        if self._reloader:
            await self._reloader.start()
            self._every(0.5, partial(self._reloader.on_signal, signalled))
            if self._replica:
                self._every(self._replica.interval, self._reloader.follow_requests)
        self._now.start_jobs()
        self.stack.callback(lambda: self._now.stop_jobs())
        self._launch = asyncio.create_task(self._start_queue(database, name, dispatcher))
        self._ready = True
        log.info("started", platforms=[*self._platforms], database=database.name, replica=name)

    async def _build(self, config: Config, earlier: Generation | None) -> Generation:
        """Builds all that depends on the config, and puts none of it to use."""
        settings, store, platforms = self._settings, self._store, self._platforms
        for key, detail, remedy in cautions(config):
            log.warning(f"{key}: {detail}", remedy=remedy)
        new, database, hook_secrets = Generation(config), store.database, hooks.webhook_secrets(config)
        async with AsyncExitStack() as stack:
            model = await stack.enter_async_context(open_model(settings, config))
            bases, sandbox = (
                KnowledgeBases(database, model.client, config),
                await self._sandbox_for(config, stack),
            )
            enqueue, before = self._dispatcher.enqueue, earlier.opened if earlier else None
            opened = new.opened = await stack.enter_async_context(
                open_bot(settings, config, store, model, bases, sandbox, platforms, enqueue, before)
            )
            new.syncs = SyncSchedule(config, database, model.client, Notices(config, platforms, store.memory))
            bot, syncs = opened.bot, new.syncs
            if earlier:
                syncs.asked |= {
                    name for name, each in config.knowledge.items() if each.path
                } & earlier.syncs.asked
            eval_file = config.eval_file or settings.home / "cases.toml"
            admin = AdminPages(database, config, bases, opened.toolbox, syncs.asked, bot.controls, eval_file)
            await self._host(new, admin, [*opened.routes, hooks.route(config, hook_secrets, bot.triggers)])
            new.stack.push_async_exit(stack.pop_all())

        if opened.mcp:
            new.every(opened.mcp.refresh_seconds, opened.mcp.refresh)
        new.every(1, partial(expire_and_remind, store.approvals, bot.approvals, platforms))
        new.every(1, bot.approvals.refresh_stale)
        new.every(5, bot.posting.post_due)
        if config.hands_over:
            new.every(1, CardPoster(store.hand_overs, platforms).step)
        # These would go on for long under the old config, and each is safe to give up halfway.
        new.every(0, bot.scheduler.step, breaks_off=True)
        if any(each.path for each in config.knowledge.values()):
            new.every(syncs.look_seconds, syncs.step, breaks_off=True)
        old_data = retention.Retention(database, model.client, self._prune_workflows, config.retention_days)
        new.every(retention.EVERY_SECONDS, old_data.run, breaks_off=True)
        return new

    async def _sandbox_for(self, config: Config, generation: AsyncExitStack) -> Sandbox:
        """A child is started for the first site, and keeps its browsers and holds through every reload."""
        if self._sandbox:
            return self._sandbox
        opening = open_sandbox(self._settings, config, self._platforms.pacer.lease)
        if not (config.sites or self._settings.sandbox_url):
            return await generation.enter_async_context(opening)
        self._sandbox = await self.stack.enter_async_context(opening)
        return self._sandbox

    async def _host(self, new: Generation, admin: AdminPages, own: Sequence[web.RouteDef]) -> None:
        settings, store, console = self._settings, self._store, self._console
        routes = [route for adapter in self._adapters if adapter is not console for route in adapter.routes()]
        public = servers.public_app(
            [*routes, *own], partial(servers.problems_of, store.database, self._adapters, self._problems)
        )
        pages = [admin, *_peoples_pages(settings, new.config, store, self._platforms, new.opened)]
        if self._reloader:
            pages.append(ConfigPage(new.config, ConfigStates(store.database), self._reloader.reload_all))
        # Today's roles, also for a stream that was opened before a reload.
        private = servers.private_app(
            settings, self._token, console, pages, store, lambda: self._now.config.console, self._attempts
        )
        for app in (public, private):
            app.middlewares.insert(0, servers.not_before(lambda: self._ready))
        new.public, new.private = await new.host(public), await new.host(private)

    def _put_in_front(self, new: Generation) -> None:
        self._now = new
        new.opened.bot.runner.playbook = new.opened.bot.playbook
        self._console.offer(abilities(new.config))

    @asynccontextmanager
    async def _switch_to(self, config: Config) -> AsyncIterator[None]:
        old, new = self._now, await self._build(config, self._now)
        try:
            yield
        except BaseException:
            await new.stack.aclose()
            raise
        old.stop_jobs()
        self._put_in_front(new)
        self._background.run(old.close_when_unused())
        await retry_while_down(new.opened.bot.scheduler.register)
        await retry_while_down(partial(new.opened.bot.triggers.check_platforms, self._platforms))
        new.start_jobs()

    async def _start_queue(self, database: Database, name: str, dispatcher: Dispatcher) -> None:
        """Starts the engine. It is slow to load, and only the turns that wait or recover need it."""
        try:
            await sdk.load()
            await asyncio.to_thread(importlib.import_module, "bot.runtime.engine")
            from bot.runtime.engine import Engine

            engine = Engine(await database.engine_url(), name, self._stalls.add if self._stalls else None)
            try:
                await engine.migrate()
            except DatabaseDown:
                self._problems["queue"] = "it cannot start, so approvals and automations wait"
                await retry_while_down(engine.migrate)
                del self._problems["queue"]
            await engine.launch(self._runner.advance, self._runner.drop)
        except Exception:
            log.exception("the workflow engine did not start")
            _exit(1)
        self._engine.set_result(engine)
        log.info("the queue has started")
        gc.freeze()
        self._every(0, partial(dispatcher.feed, engine))
        self._every(5, engine.resume_broken)
        if self._replica:
            self._every(self._replica.interval, partial(self._replica.take_over, engine))

    async def _prune_workflows(self, before: float) -> int:
        return await (await asyncio.shield(self._engine)).prune(before)

    async def _listen(self) -> None:
        settings = self._settings
        enter = (await self.stack.enter_async_context(self._listening)).enter_async_context
        await enter(servers.listen(lambda: self._now.public, settings.host, settings.port, "SAYSO_PORT"))
        await enter(
            servers.listen(
                lambda: self._now.private, settings.console_host, settings.console_port, "SAYSO_CONSOLE_PORT"
            )
        )

    def _every(self, seconds: float, job: Callable[[], Awaitable[None]]) -> None:
        self._jobs.append(task := asyncio.create_task(every(seconds, job)))
        self.stack.callback(task.cancel)

    async def stop(self) -> None:
        log.info("stopping")
        self._ready = False
        self._launch.cancel()
        if self._engine.done():
            self._engine.result().stop_taking()
        for adapter in self._adapters:
            await adapter.close()
        await self._listening.aclose()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._runner.drain(), self._settings.grace_seconds)
        for job in self._jobs:
            job.cancel()
        self._now.stop_jobs()
        if self._replica:
            with suppress(DatabaseDown):
                await with_deadline(self._replica.leave(), 2)
