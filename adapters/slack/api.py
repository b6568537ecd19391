"""Slack's Web API, with its failures turned into the core's.

The SDK's client is not used: it ignores NO_PROXY, and has no timeout on a shared session.
"""

import json
import time
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import aiohttp
import structlog
from pydantic import SecretStr
from yarl import URL

from adapters.base import Parts
from adapters.slack.settings import SlackSettings
from bot.markup.text import read_json
from bot.platform import (
    Budget,
    CannotEdit,
    Gone,
    PlatformError,
    StoppedByUser,
    StreamEnded,
    StreamOpen,
    Throttled,
    TooLong,
    Unavailable,
)

log = structlog.get_logger()

Json = dict[str, Any]

_LACKING_SECONDS = 600
_DEFAULT_RETRY_AFTER = 5


class BadToken(PlatformError):
    """The token is wrong or revoked."""


class Lacking(PlatformError):
    """This Slack, plan or app does not have the method."""


class BadBlocks(PlatformError):
    """Slack cannot draw the blocks."""


_CODES: dict[type[PlatformError], str] = {
    BadToken: "invalid_auth not_authed account_inactive token_revoked token_expired",
    Lacking: (
        "unknown_method method_deprecated feature_not_enabled feature_disabled not_agent_app missing_scope"
    ),
    BadBlocks: "invalid_blocks invalid_blocks_format",
    StreamEnded: "message_not_in_streaming_state",
    StreamOpen: "streaming_state_conflict",
    StoppedByUser: "stopped_by_user",
    TooLong: "msg_too_long msg_blocks_too_long msg_blocks_too_many",
    CannotEdit: "message_not_found",
    Gone: (
        "channel_not_found not_in_channel is_archived messages_tab_disabled cannot_reply_to_message "
        "invalid_thread_ts thread_not_found"
    ),
    Unavailable: "service_unavailable request_timeout",
}
_ERRORS = {code: kind for kind, codes in _CODES.items() for code in codes.split()}


def _error(code: str, headers: Mapping[str, str]) -> PlatformError:
    if code in ("ratelimited", "rate_limited"):
        seconds = headers.get("Retry-After", "")
        return Throttled(int(seconds) if seconds.isdecimal() else _DEFAULT_RETRY_AFTER)
    if code in ("internal_error", "fatal_error"):
        return Unavailable(code, maybe_applied=True)
    if code in ("edit_window_closed", "cant_update_message"):
        return CannotEdit(code, locked=True)
    if code.startswith("restricted_action"):
        return Gone(code)
    return _ERRORS.get(code, PlatformError)(code)


def check_status(response: aiohttp.ClientResponse) -> None:
    status = response.status
    if status == 429:
        raise _error("ratelimited", response.headers)
    if status >= 500:
        raise Unavailable(f"http_{status}", maybe_applied=status != 503)
    if status != 200:
        raise PlatformError(f"http_{status}")


@contextmanager
def network() -> Iterator[None]:
    """Turns a failure on the wire into `Unavailable`."""
    try:
        yield
    except (aiohttp.ClientError, TimeoutError, json.JSONDecodeError) as error:
        unsent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
        raise Unavailable(type(error).__name__, maybe_applied=not unsent) from error


def bearer(token: SecretStr | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}


class Api:
    def __init__(self, settings: SlackSettings, parts: Parts) -> None:
        self.settings = settings
        self.http = parts.http
        self.pacer = parts.pacer
        self.url = URL(str(settings.api_url))
        self.timeout = aiohttp.ClientTimeout(total=settings.timeout_seconds)
        self.scopes: set[str] | None = None
        """What the bot token may do, once `auth.test` has said so."""
        self.bad_token: str | None = None
        """Slack's error code, for as long as it refuses the bot token."""
        self._paused: dict[str, float] = {}
        self._lacking: dict[str, float] = {}

    async def call(self, method: str, arguments: Json, *, token: SecretStr | None = None) -> Json:
        """Calls a Slack method once, with no retry. `token` stands in for the bot token."""
        headers = bearer(token or self.settings.bot_token)
        body: bytes | Json = arguments
        # Only these families take JSON.
        if method.startswith(("chat.", "agents.")):
            headers["Content-Type"] = "application/json; charset=utf-8"
            body = json.dumps(arguments, ensure_ascii=False).encode(errors="replace")
        with network():
            async with self.http.post(
                self.url / method, data=body, headers=headers, timeout=self.timeout, allow_redirects=False
            ) as response:
                if response.status == 404:
                    raise Lacking("unknown_method")
                check_status(response)
                answer: Json = read_json(await response.text("utf-8", "replace"))
        if answer.get("ok"):
            if not token:
                self.bad_token = None
            if method == "auth.test" and (scopes := response.headers.get("X-OAuth-Scopes")):
                self.scopes = {scope.strip() for scope in scopes.split(",")}
            return answer
        error = _error(answer.get("error", "no_error_given"), response.headers)
        if isinstance(error, BadToken) and not token:
            if not self.bad_token:
                log.error("Slack refuses the bot token", error=str(error))
            self.bad_token = str(error)
        raise error

    async def paced(self, method: str, arguments: Json, *, patience: float = 30) -> Json:
        """Calls a method that must get through: it waits for its budget, and is tried again."""
        budgets = self.budgets(method, arguments.get("channel", ""))
        return await self.pacer.call(budgets, lambda: self.call(method, arguments), patience=patience)

    async def unpaced(self, method: str, arguments: Json) -> Json:
        """Calls a method that is not worth a wait. It fails at once while the method is paused or lacking."""
        if self.lacks(method):
            raise Lacking("unknown_method")
        if (pause := self._paused.get(method, 0) - time.monotonic()) > 0:
            raise Throttled(pause)
        try:
            return await self.call(method, arguments)
        except Throttled as error:
            self._paused[method] = time.monotonic() + error.retry_after
            raise
        except Lacking as error:
            # Scopes differ by the kind of channel, so one missing scope says nothing of the next call.
            if str(error) != "missing_scope":
                self.note_lack(method)
            raise

    def note_lack(self, method: str) -> None:
        """Marks a method as unavailable, but only for a while: an admin may add what is missing."""
        self._lacking[method] = time.monotonic() + _LACKING_SECONDS

    def lacks(self, method: str) -> bool:
        return self._lacking.get(method, 0) > time.monotonic()

    async def pages(
        self, method: str, arguments: Json, *, patience: float = 0, paced: bool = False
    ) -> AsyncGenerator[Json]:
        """Each page of a listing. One that fails is tried again for `patience` seconds."""
        arguments, budgets = {"limit": 1000, **arguments}, self.budgets(method) if paced else ()
        while True:
            page = await self.pacer.call(budgets, partial(self.unpaced, method, arguments), patience=patience)
            yield page
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return
            arguments["cursor"] = cursor

    def budgets(self, method: str, channel: str = "") -> tuple[Budget, ...]:
        settings = self.settings
        per_minute = {
            "chat.startStream": settings.streams_per_minute,
            "chat.stopStream": settings.streams_per_minute,
            "chat.appendStream": settings.appends_per_minute,
            "chat.update": settings.edits_per_minute,
            "chat.postMessage": settings.posts_per_minute,
            "agents.sessions.setStatus": settings.statuses_per_minute,
            "conversations.history": settings.reads_per_minute,
            "conversations.replies": settings.reads_per_minute,
            "users.conversations": settings.reads_per_minute,
            "users.info": 2 * settings.reads_per_minute,
        }.get(method, settings.other_calls_per_minute)
        workspace = Budget(f"slack:{method}", per_minute, 60)
        if method == "chat.postMessage":
            return workspace, Budget(f"slack:{method}:{channel}", settings.channel_posts_per_second, 1)
        return (workspace,)
