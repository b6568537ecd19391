"""Sends payloads to the bot as Slack does: signed over HTTP, or down a socket."""

import asyncio
import contextlib
import hashlib
import hmac
import json
import time
from urllib.parse import urlencode

import aiohttp

from tests.fakes.slack.server import SIGNING_SECRET, Server
from tests.fakes.slack.workspace import APP, BOT_USER, TEAM


def signed(body, *, secret=SIGNING_SECRET, age=0):
    timestamp = str(int(time.time()) - age)
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:".encode() + body, hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}


class Delivery(Server):
    def __init__(self, *, socket_mode, **options):
        super().__init__(**options)
        self.socket_mode = socket_mode
        self.retries = 0
        """How often an event that gets no ack is sent again, `retry_pause` seconds apart."""
        self.retry_pause = 0.2
        self.ack_timeout = 20
        """Slack's is 3 s, which a loaded test machine cannot promise. `ack_seconds` has the true times."""
        self.ack_seconds = []
        self._urls = []
        self._turn = 0

    async def __aenter__(self):
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=5))
        return await super().__aenter__()

    async def __aexit__(self, *_):
        await self._http.close()
        await super().__aexit__()

    def connect(self, *services):
        """Each is a `Service` or a URL. Several take turns, as replicas behind a load balancer do."""
        self._urls = [getattr(service, "url", service) for service in services]

    def envelope(self, event):
        channel = self.workspace.channels.get(event.get("channel"))
        return {
            "type": "event_callback",
            "event_id": f"Ev{next(self.numbers):08}",
            "event_time": int(time.time()),
            "team_id": TEAM,
            "api_app_id": APP,
            "authorizations": [{"enterprise_id": None, "team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
            "is_ext_shared_channel": bool(channel and channel.shared),
            "event": event,
        }

    async def emit(self, event):
        await self.deliver(self.envelope(event))

    async def deliver(self, payload, *, retry=0):
        """Returns once the bot has acked, and fails if it never does. A click is not sent again."""
        for attempt in range(1 + (self.retries if "event" in payload else 0)):
            if attempt:
                await asyncio.sleep(self.retry_pause)
            if (status := await self.send(payload, retry=retry + attempt)) == 200:
                return
        raise AssertionError(f"the bot did not ack: {status}")

    async def send(self, payload, *, retry=0):
        """One attempt. Returns the HTTP status (200 for an ack on a socket), or None if nothing came."""
        started = time.monotonic()
        with contextlib.suppress(aiohttp.ClientError, ConnectionError, TimeoutError):
            async with asyncio.timeout(self.ack_timeout):
                status = await (self._over_socket if self.socket_mode else self._over_http)(payload, retry)
            if status == 200:
                self.ack_seconds.append(time.monotonic() - started)
            return status
        return None

    async def post(self, body, headers):
        """Posts anything to the bot's Request URL. Returns the status and the text."""
        self._turn += 1
        url = self._urls[self._turn % len(self._urls)]
        async with self._http.post(f"{url}/slack/events", data=body, headers=headers) as response:
            return response.status, await response.text()

    async def _over_http(self, payload, retry):
        body, kind = json.dumps(payload, ensure_ascii=False), "application/json"
        # Half a character comes as an escape.
        body = body.encode(errors="backslashreplace").decode()
        if payload["type"] == "block_actions":
            body, kind = urlencode({"payload": body}), "application/x-www-form-urlencoded"
        headers = {"Content-Type": kind, **signed(body.encode())}
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"}
        return (await self.post(body.encode(), headers))[0]

    async def _over_socket(self, payload, retry):
        if not self.sockets:
            return None
        number = next(self.numbers)
        ack = self.socket_acks[str(number)] = asyncio.Event()
        envelope = {
            "envelope_id": str(number),
            "type": "interactive" if payload["type"] == "block_actions" else "events_api",
            "payload": payload,
            "retry_attempt": retry,
        }
        self._turn += 1
        try:
            await self.sockets[self._turn % len(self.sockets)].send_json(envelope)
            await ack.wait()
        finally:
            del self.socket_acks[str(number)]
        return 200
