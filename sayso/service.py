"""Builds the parts, runs them until a signal, and takes them down."""

import asyncio
import gc
import importlib
import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import quote

import structlog
from aiohttp import web

from adapters.base import Adapter, Parts, StartError
from adapters.console import ConsoleAdapter
from adapters.console.admin import AdminPages
from adapters.console.chat import abilities
from adapters.console.pages import Pages
from bot.approvals.expiry import expire_and_remind
from bot.automations.proposing import ScheduleTool
from bot.config import Config
from bot.documents.attachments import Reader
from bot.hand_overs.posting import CardPoster
from bot.model.client import Model
from bot.model.features import Features
from bot.process.jobs import every
from bot.reply.pacer import Pacer
from bot.reply.platforms import Notices, Platforms
from bot.runtime import retention
from bot.runtime.dispatcher import Dispatcher
from bot.runtime.replicas import Replica, new_name
from bot.state.inputs import Enqueue
from bot.tools.toolbox import Toolbox
from bot.tools.toolset import Toolset
from bot.toolsets.browser.client import Sandbox
from bot.toolsets.browser.toolset import BrowserTools
from bot.toolsets.chat.hand_over import HandOverTool
from bot.toolsets.chat.memories import Recall
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.toolsets.knowledge.local_toolset import LocalSearch
from bot.toolsets.knowledge.schedule import SyncSchedule
from bot.toolsets.knowledge.toolset import KnowledgeSearch
from bot.toolsets.web import WebTools
from bot.values import Locale
from sayso import hooks, logs, servers
from sayso.assembly import Bot, assemble
from sayso.clients import only_process, open_database, open_http, open_model, open_sandbox
from sayso.origins import cautions
from sayso.platforms import chat_platforms
from sayso.settings import Settings, SetupError
from storage.claims import Claims
from storage.database import Database, DatabaseDown, with_deadline
from storage.store import Store

if TYPE_CHECKING:
    from bot.accounts.connector import AccountConnector
    from bot.accounts.logins import SiteLogins
    from bot.runtime.engine import Engine
    from bot.toolsets.mcp.servers import Servers

log = structlog.get_logger()


def toolbox(
    config: Config,
    store: Store,
    bases: KnowledgeBases,
    sandbox: Sandbox,
    mcp: "Servers | None" = None,
    sharepoint: Toolset | None = None,
    *,
    analysis: Toolset | None = None,
    logins: "SiteLogins | None" = None,
) -> Toolbox:
    """Lists the toolsets. A new one goes last, so that the tools of live chains keep their order."""
    return Toolbox(
        KnowledgeSearch(bases),
        WebTools(),
        BrowserTools(config.sites, sandbox, logins),
        ScheduleTool(store.automations),
        *_mcp_tools(mcp),
        LocalSearch(bases),
        *([sharepoint] if sharepoint else []),
        HandOverTool(store),
        Recall(store.memories),
        *_read_channel(config, store),
        *([analysis] if analysis else []),
    )


def _read_channel(config: Config, store: Store) -> Iterator[Toolset]:
    if any(profile.read_channel for profile in config.profiles.values()):
        from bot.toolsets.chat.read_channel import ReadChannel

        yield ReadChannel(store)


def analysis_tools(config: Config, model: Model, reader: Reader) -> Toolset | None:
    if not any(profile.analysis for profile in config.profiles.values()):
        return None
    from bot.toolsets.chat.analyse import Analysis

    return Analysis(model, reader)


def _mcp_tools(servers: "Servers | None") -> Iterator[Toolset]:
    if servers:
        from bot.toolsets.mcp.toolset import McpTools

        yield McpTools(servers)


@dataclass(frozen=True)
class OpenBot:
    bot: Bot
    toolbox: Toolbox
    mcp: "Servers | None"
    routes: Sequence[web.RouteDef]
    """What its toolsets need on the public port."""


@asynccontextmanager
async def open_bot(
    settings: Settings,
    config: Config,
    store: Store,
    model: Model,
    bases: KnowledgeBases,
    sandbox: Sandbox,
    platforms: Platforms,
    enqueue: Enqueue,
) -> AsyncIterator[OpenBot]:
    """The bot with all its toolsets, for the service and for `sayso eval`."""
    async with AsyncExitStack() as stack:
        mcp, sharepoint, commands, routes, reader = None, None, None, [], Reader()
        logins, connectors = None, list["AccountConnector"]()
        if config.mcp or config.personal_servers:
            # Slow to import.
            from bot.toolsets.mcp.connector import OAuthConnector
            from sayso import mcp_servers

            mcp = await stack.enter_async_context(mcp_servers.open_servers(settings, config, store))
            connectors.append(OAuthConnector(config.personal_servers, mcp))
            routes.append(mcp_servers.callback_route(mcp.accounts, settings.connect_url))
            await mcp.start()
        if mcp and any(base.sharepoint for base in config.knowledge.values()):
            from bot.toolsets.sharepoint.toolset import SharePointSearch

            http = await stack.enter_async_context(open_http(settings))
            sharepoint = SharePointSearch(mcp.accounts, http, reader)
        if config.connectable:
            from sayso import accounts
            from sayso.accounts.live_view import LiveViewPages

            logins = accounts.open_logins(settings, config, store)
            connectors += accounts.site_connectors(config, logins, sandbox)
            commands = partial(accounts.account_commands, connectors, settings, store, enqueue)
            routes += LiveViewPages(config, logins, sandbox, settings.connect_url).routes()
        tools = toolbox(
            config,
            store,
            bases,
            sandbox,
            mcp,
            sharepoint,
            analysis=analysis_tools(config, model, reader),
            logins=logins,
        )
        features = Features(store.memory, settings.openai_base_url, config.api.disable)
        bot = assemble(config, store, model, features, reader, tools, platforms, enqueue, commands)
        yield OpenBot(bot, tools, mcp, routes)


def peoples_pages(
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
    banner: str | Mapping[Locale, str] = "",
    suggestions: Sequence[str] = (),
    greeting: str = "",
    print_token: bool = False,
) -> NoReturn:
    """`banner` and `suggestions` go on the console's page, and `greeting` under its address.

    The console's token is printed only with `print_token`, because standard output may end up in a log.
    """
    logs.configure(settings.log_level)
    for key, detail, remedy in cautions(config):
        log.warning(f"{key}: {detail}", remedy=remedy)
    service = _Service(settings, config)
    stopping = asyncio.Event()
    async with service.stack:
        await service.start(banner, suggestions)
        # What is loaded by now stays for good, and every full collection would stall the loop to look at it.
        gc.freeze()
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
    def __init__(self, settings: Settings, config: Config) -> None:
        self.stack = AsyncExitStack()
        self._settings = settings
        self._config = config
        self._listening = AsyncExitStack()
        self._jobs: list[asyncio.Task[None]] = []
        self._replica: Replica | None = None
        self._engine: Engine | None = None
        self._ready = False

    async def start(self, banner: str | Mapping[Locale, str], suggestions: Sequence[str]) -> None:
        settings, config, enter = self._settings, self._config, self.stack.enter_async_context
        hook_secrets = hooks.webhook_secrets(config)
        model = await enter(open_model(settings, config))
        client = model.client
        database = await enter(open_database(settings))
        if database.file:
            taken = (
                f"Another Sayso is using {database.file}. Replicas need PostgreSQL: set SAYSO_DATABASE_URL."
            )
            self.stack.enter_context(only_process(database.file.with_suffix(".lock"), taken))
        self._stalls = await database.watch_for_stalls() if database.shared else None
        if self._stalls:
            self._every(self._stalls.look_seconds, self._stalls.look)
        store, pacer = Store(database), Pacer()
        parts = Parts(await enter(open_http(settings)), settings.tls, pacer, store.memory)
        console = ConsoleAdapter(
            parts, database, banner=banner, suggestions=suggestions, abilities=abilities(config)
        )
        self._adapters: list[Adapter] = [console, *chat_platforms(parts)]
        name = new_name() if database.shared else "local"
        dispatcher = Dispatcher(store.turns, Claims(database), name)
        platforms, bases = (
            Platforms(self._adapters, pacer),
            KnowledgeBases(database, client, config),
        )
        sandbox = await enter(open_sandbox(settings, config, pacer.lease))
        opened = await enter(
            open_bot(settings, config, store, model, bases, sandbox, platforms, dispatcher.enqueue)
        )
        bot = self._bot = opened.bot
        if opened.mcp:
            self._every(opened.mcp.refresh_seconds, opened.mcp.refresh)
        await bot.scheduler.register()
        await dispatcher.start(bot.runner)
        syncs = SyncSchedule(config, database, client, Notices(config, platforms, store.memory))
        eval_file = config.eval_file or settings.home / "cases.toml"
        admin = AdminPages(database, config, bases, opened.toolbox, syncs.asked, bot.controls, eval_file)
        # Ports and tokens are tried first, so that a wrong setting stops us before any turn is resumed.
        await self._listen(
            store,
            console,
            [admin, *peoples_pages(settings, config, store, platforms, opened)],
            [*opened.routes, hooks.route(config, hook_secrets, bot.triggers)],
        )
        try:
            for adapter in self._adapters:
                await adapter.start(bot.inbox)
        except StartError as error:
            raise SetupError(str(error)) from None
        if database.shared:
            self._replica = Replica(
                database, pacer, dispatcher, name, settings.replica_seconds, partial(_exit, 1)
            )
            await self._replica.join()
            self._every(self._replica.interval, self._replica.beat)
        else:
            dispatcher.claims_turns(True)
        self._every(5, dispatcher.sweep)
        self._every(1, partial(expire_and_remind, store.approvals, bot.approvals, platforms))
        self._every(1, bot.approvals.refresh_stale)
        self._every(1, bot.posting.post_due)
        if config.hands_over:
            self._every(1, CardPoster(store.hand_overs, platforms).step)
        await bot.triggers.check_platforms(platforms)
        self._every(0, bot.scheduler.step)
        if any(each.path for each in config.knowledge.values()):
            self._every(syncs.look_seconds, syncs.step)
        old_data = partial(retention.Retention, database, client, days=config.retention_days)
        self._launch = asyncio.create_task(self._start_queue(database, name, dispatcher, old_data))
        if self._replica:
            self._every(0.25, bot.runner.notice_stops)
        self._ready = True
        log.info("started", platforms=[*platforms], database=database.name, replica=name)

    async def _start_queue(
        self,
        database: Database,
        name: str,
        dispatcher: Dispatcher,
        old_data: Callable[..., retention.Retention],
    ) -> None:
        """Starts the engine. It is slow to load, and only the turns that wait or recover need it."""
        try:
            await asyncio.to_thread(importlib.import_module, "bot.runtime.engine")
            from bot.runtime.engine import Engine

            engine = Engine(await database.engine_url(), name, self._stalls.add if self._stalls else None)
            await engine.launch(self._bot.runner.advance, self._bot.runner.drop)
        except Exception:
            log.exception("the workflow engine did not start")
            _exit(1)
        self._engine = engine
        gc.freeze()
        self._every(0, partial(dispatcher.feed, engine))
        self._every(5, engine.resume_broken)
        self._every(retention.EVERY_SECONDS, old_data(engine.prune).run)
        if self._replica:
            self._every(self._replica.interval, partial(self._replica.take_over, engine))

    async def _listen(
        self, store: Store, console: ConsoleAdapter, pages: Sequence[Pages], own: Sequence[web.RouteDef]
    ) -> None:
        settings, token = self._settings, servers.console_token(self._settings)
        routes = [route for adapter in self._adapters if adapter is not console for route in adapter.routes()]
        enter = (await self.stack.enter_async_context(self._listening)).enter_async_context
        public = servers.public_app(
            [*routes, *own], partial(servers.problems_of, store.database, self._adapters)
        )
        private = servers.private_app(settings, token, console, pages, store, lambda: self._config.console)
        for app in (public, private):
            app.middlewares.insert(0, servers.not_before(lambda: self._ready))
        await enter(servers.listen(public, settings.host, settings.port, "SAYSO_PORT"))
        await enter(
            servers.listen(private, settings.console_host, settings.console_port, "SAYSO_CONSOLE_PORT")
        )

    def _every(self, seconds: float, job: Callable[[], Awaitable[None]]) -> None:
        self._jobs.append(task := asyncio.create_task(every(seconds, job)))
        self.stack.callback(task.cancel)

    async def stop(self) -> None:
        log.info("stopping")
        self._ready = False
        self._launch.cancel()
        if self._engine:
            self._engine.stop_taking()
        for adapter in self._adapters:
            await adapter.close()
        await self._listening.aclose()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._bot.runner.drain(), self._settings.grace_seconds)
        for job in self._jobs:
            job.cancel()
        if self._replica:
            with suppress(DatabaseDown):
                await with_deadline(self._replica.leave(), 2)
