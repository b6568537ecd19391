"""One client of one server, which connects when it is needed."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError

T = TypeVar("T")

_CONNECT_SECONDS = 30
_MOST_PAGES = 200
_MOST_TOOLS = 5000
_REFUSALS = (types.INVALID_PARAMS, types.INVALID_REQUEST, types.METHOD_NOT_FOUND)
"""The errors by which a server says that it did not begin. Any other may be a gateway's, after the fact."""


class ServerDown(Exception):
    """A request got no result. The text is a cause in our own words: a server's may hold anything."""

    def __init__(self, cause: str, *, maybe_ran: bool = False, said: str = "") -> None:
        super().__init__(cause)
        self.maybe_ran = maybe_ran
        self.said = said
        """The server's own error message, if it answered."""


@dataclass(frozen=True)
class CallAnswer:
    result: types.CallToolResult
    questions: list[str]
    """What the server asked meanwhile, and was declined. Empty text where it may have been another call's."""


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    match error:
        case TimeoutError() | RequestTimeoutError() | httpx2.TimeoutException():
            return "no answer in time"
        case OAuthError():
            return f"sign-in: {error.reason}"
        case httpx2.ConnectError():
            return "its certificate is not trusted" if "CERTIFICATE" in str(error) else "no connection"
        case OSError():
            return f"its command does not start: {error.strerror}"
        case ConnectionClosedError() | httpx2.TransportError():
            return "the connection closed"
        case MCPError():
            return f"error {error.code}"
        case _:
            return "its answer is not MCP"


class Connection:
    """Its methods raise `ServerDown` or `AuthorizationRequiredError`."""

    def __init__(
        self,
        open_transport: Callable[[], AbstractAsyncContextManager[Any]],
        seconds: float,
        on_change: Callable[[], None],
    ) -> None:
        """`seconds` limits each request. `on_change` is called when the server says that its tools have changed."""
        self._open_transport, self._seconds, self._on_change = open_transport, seconds, on_change
        self._client: asyncio.Future[Client] | None = None
        self._tasks: dict[asyncio.Future[Client], tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._calls: dict[object, list[str]] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    async def _hold(self, ready: asyncio.Future[Client], closing: asyncio.Event) -> None:
        """Keeps the client open. The SDK needs it entered and left in one task."""
        client = Client(
            self._open_transport(),
            read_timeout_seconds=self._seconds,
            elicitation_callback=self._decline,
            message_handler=self._notice,
            client_info=types.Implementation(name="Sayso", version="0"),
            validate_tool_results=False,
            cache=None,
        )
        try:
            async with asyncio.timeout(_CONNECT_SECONDS) as limit, client:
                limit.reschedule(None)
                ready.set_result(client)
                await closing.wait()
        except Exception as error:
            if not ready.done():
                ready.set_exception(
                    error if isinstance(error, AuthorizationRequiredError) else ServerDown(_cause(error))
                )
                # Nobody may be waiting any more.
                ready.exception()
        finally:
            self._drop(ready)
            del self._tasks[ready]

    def _drop(self, ready: asyncio.Future[Client]) -> None:
        if self._client is ready:
            self._client = None
        if ready in self._tasks:
            self._tasks[ready][1].set()

    async def _decline(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        # The older protocol does not say whose call asks, and one person's question is not for another.
        for questions in self._calls.values():
            questions.append(params.message if len(self._calls) == 1 else "")
        return types.ElicitResult(action="decline")

    async def _notice(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_change()

    async def _request(self, send: Callable[[Client], Awaitable[T]], *, repeatable: bool) -> T:
        """Sends a request. One that is `repeatable` gets a second try if the connection turns out to be dead."""
        is_new = self._client is None
        if self._client is None:
            self._client, closing = asyncio.Future(), asyncio.Event()
            self._tasks[self._client] = asyncio.create_task(self._hold(self._client, closing)), closing
        ready, sent = self._client, False
        try:
            async with asyncio.timeout(self._seconds) as limit:
                client, sent = await asyncio.shield(ready), True
                limit.reschedule(asyncio.get_running_loop().time() + self._seconds)
                return await send(client)
        except (AuthorizationRequiredError, ServerDown):
            raise
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self._drop(ready)
            unsent = isinstance(error, SessionNotFoundError) or isinstance(
                error.__cause__, httpx2.ConnectError
            )
            if not is_new and (repeatable or unsent):
                return await self._request(send, repeatable=repeatable)
            raise ServerDown(_cause(error), maybe_ran=not unsent) from None
        except Exception as error:
            answered = type(error) is MCPError
            refused = isinstance(error, OAuthError) or (
                isinstance(error, MCPError) and error.code in _REFUSALS
            )
            raise ServerDown(
                _cause(error), maybe_ran=sent and not refused, said=str(error) if answered else ""
            ) from None

    async def list_tools(self) -> list[types.Tool]:
        async def all_pages(client: Client) -> list[types.Tool]:
            tools: list[types.Tool] = []
            cursor = None
            for _ in range(_MOST_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools += page.tools
                if len(tools) > _MOST_TOOLS:
                    break
                if not (cursor := page.next_cursor):
                    return tools
            raise ServerDown(f"it lists more than {_MOST_TOOLS} tools or {_MOST_PAGES} pages")

        return await self._request(all_pages, repeatable=True)

    async def call(self, name: str, arguments: dict[str, Any], *, is_read: bool) -> CallAnswer:
        questions = self._calls[token := object()] = list[str]()
        try:
            result = await self._request(lambda client: client.call_tool(name, arguments), repeatable=is_read)
            return CallAnswer(result, questions)
        finally:
            del self._calls[token]

    async def aclose(self) -> None:
        tasks = [*self._tasks.items()]
        for ready, (task, _) in tasks:
            self._drop(ready)
            if not ready.done():
                ready.set_exception(ServerDown("the connection closed"))
                ready.exception()
                task.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*(task for _, (task, _) in tasks), return_exceptions=True), 10
            )
