"""Calls to Teams, and what their failures mean."""

import asyncio
import json
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from adapters.base import Parts
from adapters.teams.activity import text_at
from adapters.teams.settings import TeamsSettings
from adapters.teams.token import Token
from bot.markup.text import read_json
from bot.platform import Budget, CannotEdit, Gone, PlatformError, Throttled, TooLong, Unavailable
from bot.values import Thread

Json = dict[str, Any]

GONE = {
    "BotNotInConversationRoster",
    "ConversationBlockedByUser",
    "BotDisabledByAdmin",
    "ForbiddenOperationException",
    "ConversationNotFound",
}
WORTH_A_RETRY = {412, 502, 503, 504}
DEFAULT_RETRY_AFTER = 2


class ConnectorRefusal(PlatformError):
    """Teams refused the call, for a reason that only the caller can interpret."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(code)
        self.status = status
        self.message = message


class Connector:
    def __init__(self, settings: TeamsSettings, parts: Parts) -> None:
        self._settings = settings
        self._http = parts.http
        self._pacer = parts.pacer
        self.token = Token(settings, parts.http, settings.issuer)
        self._tenant_budgets = tuple(Budget("teams", *rate) for rate in settings.tenant_budget)

    def budgets(self, channel: str) -> tuple[Budget, ...]:
        """The rate limits for a call in this channel. Teams counts all the threads of a channel together."""
        return (*(Budget(channel, *rate) for rate in self._settings.channel_budget), *self._tenant_budgets)

    async def send(self, thread: Thread, activity: Json, replacing: str | None = None) -> Json:
        """One attempt to post an activity, or to replace one."""
        path = ("conversations", thread.address["conversation"], "activities")
        if replacing is None:
            return await self._call("POST", thread.address["service_url"], path, activity)
        return await self._call(
            "PUT", thread.address["service_url"], (*path, replacing), {**activity, "id": replacing}
        )

    async def deliver(self, thread: Thread, activity: Json, replacing: str | None = None) -> str:
        """Sends an activity, paced and retried, and returns its id. The id is empty where Teams gives none."""
        answer = await self._pacer.call(
            self.budgets(thread.channel), lambda: self.send(thread, activity, replacing)
        )
        return replacing or text_at(answer, "id")

    async def create(self, service_url: str, to: str, conversation: Json) -> Json:
        return await self._pacer.call(
            self.budgets(to), lambda: self._call("POST", service_url, ("conversations",), conversation)
        )

    async def look_up(self, service_url: str, *path: str, query: str, seconds: float) -> Json:
        """Reads from Teams, in `seconds` for all tries together, counted from when the budget lets the first go."""
        now, deadline = asyncio.get_running_loop().time, None

        async def attempt() -> Json:
            nonlocal deadline
            deadline = deadline or now() + seconds
            async with asyncio.timeout_at(deadline):
                return await self._call("GET", service_url, path, query=query and f"?{query}")

        try:
            return await self._pacer.call(self._tenant_budgets, attempt, patience=seconds / 2)
        except TimeoutError:
            raise Unavailable("lookup_timeout") from None

    async def authorization(self) -> dict[str, str]:
        return {} if self._settings.allow_anonymous else {"Authorization": f"Bearer {await self.token.get()}"}

    async def _call(
        self, method: str, service_url: str, path: tuple[str, ...], body: Json | None = None, query: str = ""
    ) -> Json:
        # A stored address may be older than today's list of hosts.
        if not self._settings.is_service(service_url):
            raise PlatformError("service_host_not_listed")
        route = "/".join(quote(part, safe="") for part in path)
        url = URL(f"{service_url.rstrip('/')}/v3/{route}{query}", encoded=True)
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        # A token can be revoked before it expires, so a 401 earns one more try with a new one.
        for _ in range(2):
            authorization = await self.authorization()
            response, answer = await self._request(method, url, data, authorization)
            if response.status != 401:
                break
            self.token.discard(authorization.get("Authorization", "").removeprefix("Bearer "))
        if response.status >= 300:
            raise _error(response, answer)
        return answer

    async def _request(
        self, method: str, url: URL, data: bytes | None, authorization: dict[str, str]
    ) -> tuple[aiohttp.ClientResponse, Json]:
        headers = {"Content-Type": "application/json; charset=utf-8", **authorization}
        try:
            async with (
                asyncio.timeout(self._settings.timeout_seconds),
                self._http.request(
                    method, url, data=data, headers=headers, allow_redirects=False
                ) as response,
            ):
                content = await response.read()
        except aiohttp.ClientConnectorError as error:
            raise Unavailable(type(error).__name__) from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(type(error).__name__, maybe_applied=method == "POST") from error
        try:
            answer = read_json(content.decode(errors="replace"))
        except ValueError:
            answer = None
        return response, answer if isinstance(answer, dict) else {}


def _error(response: aiohttp.ClientResponse, answer: Json) -> PlatformError:
    status = response.status
    code = text_at(answer, "error", "code") or f"http_{status}"
    if status == 429:
        wait = response.headers.get("Retry-After", "")
        return Throttled(int(wait) if wait.isdecimal() else DEFAULT_RETRY_AFTER)
    if status in WORTH_A_RETRY:
        return Unavailable(code)
    if status == 413:
        return TooLong(code)
    if code in GONE:
        return Gone(code)
    if code == "ActivityNotFoundInConversation":
        return CannotEdit(code)
    return ConnectorRefusal(status, code, text_at(answer, "error", "message").lower())
