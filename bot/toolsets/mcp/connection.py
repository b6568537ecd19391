"""One client of one server, which connects when it is needed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError

T = TypeVar("T")

MOST_BYTES = 40 * 2**20
_CONNECT_SECONDS = 30
_CLOSE_SECONDS = 10
_MOST_PAGES = 200
_MOST_TOOLS = 5000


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


class _TooLarge(httpx2.RequestError):
    pass


async def limit_size(response: httpx2.Response) -> None:
    """A hook for responses. The SDK would read one into memory for as long as it goes on."""
    read = response.aiter_bytes

    async def limited(chunk_size: int | None = None) -> AsyncIterator[bytes]:
        size = 0
        async with aclosing(read(chunk_size)) as chunks:
            async for chunk in chunks:
                if (size := size + len(chunk)) > MOST_BYTES:
                    raise _TooLarge("")
                yield chunk

    response.aiter_bytes = limited  # type: ignore[method-assign, assignment]


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    match error:
        case TimeoutError() | RequestTimeoutError() | httpx2.TimeoutException():
            return "no answer in time"
        case _TooLarge():
            return "its answer is too large"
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
        self._in_use: list[asyncio.Future[Client]] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._in_use)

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
                limit.reschedule(asyncio.get_running_loop().time() + _CLOSE_SECONDS)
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
        """Gives a client no more requests. It closes after those that it has, which may be others' writes."""
        if self._client is ready:
            self._client = None
        if ready in self._tasks and ready not in self._in_use:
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
        self._in_use.append(ready)
        try:
            async with asyncio.timeout(self._seconds) as limit:
                client, sent = await asyncio.shield(ready), True
                limit.reschedule(asyncio.get_running_loop().time() + self._seconds)
                return await send(client)
        except (AuthorizationRequiredError, ServerDown):
            raise
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self._drop(ready)
            # A refused connection proves nothing: it may have been a try to resume the answer.
            unsent = isinstance(error, SessionNotFoundError)
            if not is_new and (repeatable or unsent):
                return await self._request(send, repeatable=repeatable)
            raise ServerDown(_cause(error), maybe_ran=not unsent) from None
        except Exception as error:
            if sent and repeatable and isinstance(error, TimeoutError | RequestTimeoutError):
                # The client sends nothing more while its notice of the cancellation is unanswered.
                self._drop(ready)
            # No error's code shows that the tool did not run: SDKs give the same ones for a bad answer.
            raise ServerDown(
                _cause(error),
                maybe_ran=sent and not isinstance(error, OAuthError),
                said=str(error) if type(error) is MCPError else "",
            ) from None
        finally:
            self._in_use.remove(ready)
            if ready is not self._client:
                self._drop(ready)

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
        tasks, self._client = [*self._tasks.items()], None
        for ready, (task, closing) in tasks:
            closing.set()
            if not ready.done():
                ready.set_exception(ServerDown("the connection closed"))
                ready.exception()
                task.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*(task for _, (task, _) in tasks), return_exceptions=True), _CLOSE_SECONDS
            )
