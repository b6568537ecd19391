"""The configured servers: their connections, and the tools that each was last known to have."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TextIO

import httpx2
import structlog
from mcp import StdioServerParameters
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from bot.accounts.oauth import Accounts
from bot.config import McpServer
from bot.process.jobs import Background
from bot.toolsets.mcp.catalog import TOOLS, ServerTool
from bot.toolsets.mcp.connection import MOST_BYTES, CallAnswer, Connection, ServerDown, limit_size
from storage.key_values import KeyValues

log = structlog.get_logger()

_FIRST_LIST_SECONDS = 10
_IDLE_SECONDS = 300
_SHORTEST_SECRET = 8
_HOW_TO_REACH = {"url", "command", "env", "folder", "account", "token_env", "timeout_seconds"}


def grant_for(server: str, person_id: str = "") -> str:
    """The right to use a server or, with a person's id, that person's account at it."""
    return f"mcp:{server} {person_id}".rstrip()


class Servers:
    """A person's id chooses their account, and counts only at a server where people have their own."""

    refresh_seconds = 30

    def __init__(
        self,
        config: Mapping[str, McpServer],
        memory: KeyValues,
        accounts: Accounts,
        new_http: Callable[[], httpx2.AsyncClient],
        errors: TextIO,
    ) -> None:
        """`errors` takes what stdio servers print."""
        self.config, self.accounts = config, accounts
        self._memory, self._new_http, self._errors = memory, new_http, errors
        self._connections: dict[tuple[str, str], Connection] = {}
        self._used_at: dict[tuple[str, str], float] = {}
        self._shared: dict[str, list[ServerTool]] = {}
        self._listing: dict[str, asyncio.Task[None]] = {}
        self._background = Background()
        self._sharers = {name: [self] for name in config}
        """Who uses a server's connection, the newest last. It is more than one only around a reload."""

    def keep_from(self, earlier: "Servers") -> None:
        """Goes on with the shared connections that a reload leaves as they are. A server may have state."""
        for name in self.config.keys() & earlier.config.keys():
            old, new = (each.config[name].model_dump(include=_HOW_TO_REACH) for each in (earlier, self))
            if old == new and (connection := earlier._connections.get((name, ""))):
                self._connections[name, ""], self._sharers[name] = connection, earlier._sharers[name]
                self._sharers[name].append(self)

    def is_personal(self, name: str) -> bool:
        return self.config[name].account == "person"

    @asynccontextmanager
    async def _transport(self, name: str, person_id: str) -> AsyncIterator[Any]:
        server = self.config[name]
        if server.url is None:
            env = (
                server.env
                if isinstance(server.env, dict)
                else {each: os.environ[each] for each in server.env}
            )
            program = StdioServerParameters(
                command=server.command[0], args=server.command[1:], env=env, cwd=server.folder
            )
            async with stdio_client(program, self._errors) as streams:
                yield streams
            return
        async with self._new_http() as http:
            # A call's own limit is in force, and the stream of notifications may be silent for ever.
            http.timeout = httpx2.Timeout(None, connect=10)
            http.event_hooks["response"].append(limit_size)
            if person_id:
                http.auth = self.accounts.auth(name, person_id)
            elif server.token_env:
                http.headers["Authorization"] = f"Bearer {os.environ[server.token_env].strip()}"
            async with streamable_http_client(
                server.url, http_client=http, max_sse_event_size=MOST_BYTES, keep_open_on_network_error=True
            ) as streams:
                yield streams

    def _connection(self, name: str, person_id: str) -> Connection:
        key = name, person_id if self.is_personal(name) else ""
        if key not in self._connections:
            sharers = self._sharers[name]
            self._connections[key] = Connection(
                lambda: (sharers[-1] if sharers else self)._transport(*key),
                self.config[name].timeout_seconds,
                lambda: sharers[-1]._relist_soon(*key) if sharers else None,
            )
        self._used_at[key] = time.monotonic()
        return self._connections[key]

    async def known(self, name: str, person_id: str) -> list[ServerTool] | None:
        """The tools as last listed, without asking the server. None if it has never been listed."""
        if not self.is_personal(name):
            return self._shared.get(name)
        return TOOLS.validate_json(note) if (note := await self.accounts.note(name, person_id)) else None

    async def list_tools(self, name: str, person_id: str = "") -> list[ServerTool]:
        """Asks the server, and keeps its answer: a chain's tools then stay the same while it is down."""
        found = await self._connection(name, person_id).list_tools()
        secrets = await self.secrets(name, person_id)
        listed = {tool.name: ServerTool.of(name, tool, secrets) for tool in found}
        tools = [listed[each] for each in sorted(listed)]
        if self.is_personal(name):
            old, new = await self.accounts.note(name, person_id), TOOLS.dump_json(tools).decode()
            if old not in (None, new):
                await self.accounts.keep_note(name, person_id, old or "", new)
        elif tools != self._shared.get(name):
            self._shared[name] = tools
            await self._memory.put(f"mcp:{name}", {"tools": TOOLS.dump_json(tools).decode()})
        return tools

    async def call(
        self, tool: ServerTool, person_id: str, arguments: dict[str, Any], *, is_read: bool
    ) -> CallAnswer:
        is_new = (tool.server, person_id) not in self._connections
        answer = await self._connection(tool.server, person_id).call(tool.name, arguments, is_read=is_read)
        if is_new and self.is_personal(tool.server):
            self._relist_soon(tool.server, person_id)
        return answer

    async def secrets(self, name: str, person_id: str) -> list[str]:
        """What the server has been given, and must not be able to repeat to the model."""
        server = self.config[name]
        variables = (
            [server.token_env] if server.token_env else [] if isinstance(server.env, dict) else server.env
        )
        found = [os.environ[each].strip() for each in variables]
        if self.is_personal(name) and (tokens := await self.accounts.auth(name, person_id).get_tokens()):
            found += [tokens.access_token, tokens.refresh_token or ""]
        return [secret for secret in found if len(secret) >= _SHORTEST_SECRET]

    async def signed_in(self, name: str, person_id: str) -> None:
        """Starts afresh with a person's new account."""
        if connection := self._connections.pop((name, person_id), None):
            self._background.run(connection.aclose())
        await self._relist(name, person_id)

    async def _relist(self, name: str, person_id: str) -> None:
        try:
            await self.list_tools(name, person_id)
        except (ServerDown, AuthorizationRequiredError) as error:
            log.warning("an MCP server could not be listed", server=name, error=str(error))

    def _relist_soon(self, name: str, person_id: str = "") -> None:
        key = grant_for(name, person_id)
        if key not in self._listing:
            task = self._listing[key] = asyncio.create_task(self._relist(name, person_id))
            task.add_done_callback(lambda _: self._listing.pop(key))

    async def start(self) -> None:
        """Recalls the tools. It waits, a little, only for a server that has never been listed."""
        for name in self.config:
            if not self.is_personal(name) and (kept := await self._memory.get(f"mcp:{name}")):
                self._shared[name] = TOOLS.validate_json(kept["tools"])
        await self.refresh()
        if new := [
            task
            for name in self.config
            if name not in self._shared and (task := self._listing.get(grant_for(name)))
        ]:
            await asyncio.wait(new, timeout=_FIRST_LIST_SECONDS)

    async def refresh(self) -> None:
        """Lists the shared servers again, which restarts any that has died, and closes idle connections."""
        for name in self.config:
            if not self.is_personal(name):
                self._relist_soon(name)
        for key, connection in [*self._connections.items()]:
            if key[1] and not connection.is_busy and time.monotonic() - self._used_at[key] > _IDLE_SECONDS:
                del self._connections[key], self._used_at[key]
                self._background.run(connection.aclose())

    async def aclose(self) -> None:
        for task in [*self._listing.values()]:
            task.cancel()
        for sharers in self._sharers.values():
            sharers[:] = [each for each in sharers if each is not self]
        unused = (each for (name, _), each in self._connections.items() if not self._sharers[name])
        await asyncio.gather(*(connection.aclose() for connection in unused))
        await self._background.close()
