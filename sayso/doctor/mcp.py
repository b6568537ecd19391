"""The MCP servers: whether each answers, and what the config makes of it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from fnmatch import fnmatchcase

from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

from adapters.base import Check
from bot.config import Config, McpServer
from bot.toolsets.mcp.catalog import ServerTool
from bot.toolsets.mcp.connection import ServerDown
from bot.toolsets.mcp.servers import Servers
from sayso.doctor.sharepoint import check_base
from sayso.mcp_servers import open_servers
from sayso.settings import Settings
from storage.store import Store


def unmatched(server: McpServer, tools: Sequence[ServerTool]) -> list[str]:
    """The patterns that match nothing. A misspelt one in `deny` leaves its tool on offer."""
    patterns = (*server.reads, *server.deny)
    return [each for each in patterns if not any(fnmatchcase(tool.name, each) for tool in tools)]


async def check_servers(settings: Settings, config: Config, store: Store) -> AsyncIterator[Check]:
    async with open_servers(settings, config, store) as servers:
        checks = (
            _personal(servers, config, name) if servers.is_personal(name) else _shared(servers, name)
            for name in config.mcp
        )
        bases = (
            check_base(settings, config, servers.accounts, name)
            for name, base in config.knowledge.items()
            if base.sharepoint
        )
        for found in await asyncio.gather(*checks, *bases):
            for check in found:
                yield check


async def _shared(servers: Servers, name: str) -> list[Check]:
    title, server = f"MCP {name}", servers.config[name]
    try:
        tools = await servers.list_tools(name)
    except ServerDown as error:
        keys = "url and token_env" if server.url else "command and env"
        remedy = f"Check its {keys}. Try `sayso mcp tools {name}`."
        return [Check(title, False, str(error), remedy)]
    rules = Counter(server.rule_for(tool.name, read_only_hint=tool.read_only_hint) for tool in tools)
    checks = [Check(title, True, f"{rules['read']} read, {rules['ask']} ask, {rules['deny']} deny")]
    if patterns := unmatched(server, tools):
        checks.append(
            Check.warning(title, f"no tool matches {', '.join(patterns)}", f"See `sayso mcp tools {name}`.")
        )
    if rules["ask"] and not server.approvers:
        checks.append(
            Check.warning(title, "no approvers, so every write is refused", f"Set mcp.{name}.approvers.")
        )
    return checks


async def _personal(servers: Servers, config: Config, name: str) -> list[Check]:
    title, server = f"MCP {name}", servers.config[name]
    try:
        host, back = await servers.accounts.try_sign_in(name)
    except PreRegistrationRequiredError as error:
        remedy = f"Register {error.redirect_uri} at {error.issuer}, and fill in mcp.{name}.oauth."
        return [Check(title, False, "its sign-in needs a registered client", remedy)]
    except OAuthError as error:
        return [
            Check(
                title,
                False,
                f"its sign-in cannot start: {error}",
                f"Check mcp.{name}.url and oauth, and SAYSO_PUBLIC_URL.",
            )
        ]
    checks = [Check(title, True, f"people sign in at {host}, and return to {back}")]
    if not server.in_channels and name not in config.profiles["default"].mcp:
        detail = "it works only in direct messages, and the default profile does not have it"
        checks.append(
            Check.warning(title, detail, f"Add it to profiles.default.mcp, or set mcp.{name}.in_channels.")
        )
    if not server.approvers:
        checks.append(
            Check.warning(title, "no approvers, so every write is refused", 'Set approvers = ["asker"].')
        )
    return checks
