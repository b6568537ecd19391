"""Bolt, set up to ack only after the listener has returned, so that a failure makes Slack retry."""

import json
import logging
import re

import structlog
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.signature import SignatureVerifier

from adapters.base import cause
from adapters.slack.api import Json
from adapters.slack.clicks import Clicks
from adapters.slack.directory import Directory
from adapters.slack.events import SlackEvents
from bot.markup.text import read_json

log = structlog.get_logger()


class Inbound:
    def __init__(self, directory: Directory, events: SlackEvents, clicks: Clicks) -> None:
        self._events = events
        self._clicks = clicks

        async def authorize() -> AuthorizeResult:
            """Tells Bolt who the bot is, or raises. Bolt's default drops the event if `auth.test` fails."""
            me = directory.me
            return AuthorizeResult(enterprise_id=me.enterprise, team_id=me.team, bot_user_id=me.user)

        # Bolt logs whole payloads at its lower levels.
        logger = logging.getLogger("slack_bolt")
        logger.setLevel(logging.ERROR)
        self._app = AsyncApp(
            name="sayso",
            logger=logger,
            authorize=authorize,
            process_before_response=True,
            # `from_http` checks the signature, before anything is parsed.
            request_verification_enabled=False,
            ssl_check_enabled=False,
            # The bot's own messages are dropped later, because its own joining of a channel is news.
            ignoring_self_events_enabled=False,
            attaching_function_token_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        # Slack retries whatever has no listener, so these take everything.
        self._app.event(re.compile(".*"))(events.handle)
        self._app.action(re.compile(".*"))(self._action)
        self._app.error(_log_failure)

    async def from_http(self, request: web.Request, signing_secret: str) -> web.Response:
        body = await request.read()
        timestamp, signature = map(request.headers.get, ("X-Slack-Request-Timestamp", "X-Slack-Signature"))
        if not SignatureVerifier(signing_secret).is_valid(body, timestamp, signature):
            log.warning("a request to the Slack endpoint has a wrong signature")
            return web.Response(status=401, text="The signature is wrong or more than five minutes old.")
        try:
            parsed = AsyncBoltRequest(body=body.decode())
            # After Bolt's parsing, since a click's JSON comes inside a form.
            parsed.body = read_json(json.dumps(parsed.body))
        except (ValueError, TypeError, AttributeError, RecursionError):
            return web.Response(status=400, text="The body is not a Slack payload.")
        return await to_aiohttp_response(await self._app.async_dispatch(parsed))

    async def from_socket(self, payload: Json) -> bool:
        response = await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))
        return response.status == 200

    async def close(self) -> None:
        await self._events.close()
        await self._clicks.close()

    async def _action(self, ack: AsyncAck, body: Json) -> None:
        await self._clicks.handle(body)
        await ack()


async def _log_failure(error: Exception) -> None:
    log.error("a Slack event was not acked", error=cause(error))
