"""Lists the toolsets, and opens the bot with those that the config asks for."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from aiohttp import web

from bot.automations.proposing import ScheduleTool
from bot.config import Config
from bot.documents.attachments import Reader
from bot.model.client import Model
from bot.model.features import Features
from bot.reply.platforms import Platforms
from bot.state.inputs import Enqueue
from bot.tools.toolbox import Toolbox
from bot.tools.toolset import Toolset
from bot.toolsets.browser.client import Sandbox
from bot.toolsets.browser.toolset import BrowserTools
from bot.toolsets.chat.hand_over import HandOverTool
from bot.toolsets.chat.memories import Recall
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.toolsets.knowledge.local_toolset import LocalSearch
from bot.toolsets.knowledge.toolset import KnowledgeSearch
from bot.toolsets.web import WebTools
from sayso.assembly import Bot, assemble
from sayso.clients import open_http
from sayso.settings import Settings
from storage.store import Store

if TYPE_CHECKING:
    from bot.accounts.connector import AccountConnector
    from bot.accounts.logins import SiteLogins
    from bot.toolsets.mcp.servers import Servers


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
    earlier: OpenBot | None = None,
) -> AsyncIterator[OpenBot]:
    """The bot with all its toolsets, for the service and for `sayso eval`. A reload goes on from `earlier`."""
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
            if earlier and earlier.mcp:
                mcp.keep_from(earlier.mcp)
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
        before = earlier.bot if earlier else None
        bot = assemble(config, store, model, features, reader, tools, platforms, enqueue, commands, before)
        # Or each reload would keep all the earlier bots in memory.
        del earlier, before
        yield OpenBot(bot, tools, mcp, routes)
