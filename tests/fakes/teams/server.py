"""Serves keys, tokens and the connector. Records every call, limits rates, and fails on demand."""

import asyncio
import math
import random
import time
from collections import defaultdict, deque
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.teams import rules
from tests.fakes.teams.connector import CALL, Connector, channel_of
from tests.fakes.teams.directory import Directory
from tests.fakes.teams.identity import APP_ID, PASSWORD, TENANT, Identity
from tests.fakes.teams.rules import Refusal, require

CHANNEL_RATES = ((7, 1), (8, 2), (60, 30), (1800, 3600))
TENANT_RATES = ((50, 1),)
SENDS = ("start", "append", "stop", "post", "edit", "typing", "create")
OPEN_ROUTES = ("metadata", "keys", "token", "tenant_token", "managed_token", "download", "upload")


@dataclass
class Call:
    route: str
    """One of SENDS or OPEN_ROUTES, or member, members, channels, image, group or groups."""
    conversation: str
    body: dict
    at: float
    authorized: bool
    status: int | None = None


@dataclass
class Fault:
    routes: tuple[str, ...]
    refusal: Refusal
    how: str
    times: float
    rate: float
    where: str
    dice: random.Random
    hits: int = 0


class Server(Connector):
    def __init__(
        self, *, streaming="new", rate_limits=False, stream_seconds=None, record_bodies=True, tls=None
    ):
        super().__init__(streaming, stream_seconds)
        self.rate_limits = rate_limits
        self.identity = Identity()
        self.directory = Directory(self.identity)
        self.calls, self.violations, self.faults = [], [], []
        self._record_bodies = record_bodies
        self._tls = tls
        self.client_ports = set()
        self._windows = defaultdict(deque)
        self._released = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(middlewares=[self._enforce], client_max_size=20_000_000)
        app.add_routes(
            [
                web.get("/openid", self.identity.metadata, name="metadata"),
                web.get("/keys", self.identity.keys, name="keys"),
                web.post("/token", self.identity.token, name="token"),
                web.post(f"/{TENANT}/oauth2/v2.0/token", self.identity.token, name="tenant_token"),
                web.get("/identity", self.identity.managed_token, name="managed_token"),
                web.get("/graph/v1.0/groups", self.directory.groups, name="groups"),
                web.get("/graph/v1.0/groups/{id}/transitiveMembers", self.directory.members, name="group"),
                web.get("/files/{file}", self._file, name="download"),
                web.put("/uploads/{file}", self._upload, name="upload"),
                web.get("/amer/v3/attachments/{file}/views/original", self._file, name="image"),
                web.get("/{region}/v3/teams/{team}/conversations", self._channels, name="channels"),
                web.post("/{region}/v3/conversations", self._create, name="create"),
            ]
        )
        conversation = "/{region}/v3/conversations/{conversation}"
        app.router.add_post(f"{conversation}/activities", self._post, name="post")
        app.router.add_put(f"{conversation}/activities/{{id}}", self._edit, name="edit")
        app.router.add_get(f"{conversation}/members/{{id}}", self._member, name="member")
        app.router.add_get(f"{conversation}/pagedmembers", self._members, name="members")
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024, ssl_context=self._tls).start()
        host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{'https' if self._tls else 'http'}://{host}"
        self.service_url = f"{self.url}/amer/"
        self.env = {
            "TEAMS_APP_ID": APP_ID,
            "TEAMS_APP_PASSWORD": PASSWORD,
            "TEAMS_TENANT_ID": TENANT,
            "TEAMS_OPENID_URL": f"{self.url}/openid",
            "TEAMS_TOKEN_URL": f"{self.url}/token",
            "TEAMS_GRAPH_URL": f"{self.url}/graph",
            "TEAMS_SERVICE_HOSTS": host,
        }
        if not self.rate_limits:
            self.env |= {"TEAMS_CHANNEL_BUDGET": "100000/1", "TEAMS_TENANT_BUDGET": "100000/1"}
        return self

    async def __aexit__(self, *_):
        self.heal()
        await self._runner.cleanup()

    def fail(self, routes, status=503, code="ServiceError", message="", **options):
        """Makes the next call to a route, or to any of several, fail.

        `how`: "error", "hang" (until `heal`), "drop" (applied, and never answered) or "no_id" (applied).
        `times`: how often; None for always. `rate` and `seed`: only this share of the calls.
        `where`: only in conversations whose id starts so. `retry_after`: for a 429.
        """
        times = options.get("times", None if "rate" in options else 1)
        fault = Fault(
            routes=(routes,) if isinstance(routes, str) else tuple(routes),
            refusal=Refusal(status, code, message, retry_after=options.get("retry_after")),
            how=options.get("how", "error"),
            times=math.inf if times is None else times,
            rate=options.get("rate", 1),
            where=options.get("where", ""),
            dice=random.Random(options.get("seed", 0)),
        )
        self.faults.append(fault)
        return fault

    def heal(self):
        self.faults.clear()
        self._released.set()
        self._released = asyncio.Event()

    def called(self, *routes, where=""):
        return [c for c in self.calls if c.route in routes and c.conversation.startswith(where)]

    @web.middleware
    async def _enforce(self, request, handler):
        if peer := request.get_extra_info("peername"):
            self.client_ports.add(peer[1])
        call = request[CALL] = await self._record(request)
        fault = self._fault_for(call)
        how = fault.how if fault else None
        try:
            if how == "hang":
                await self._released.wait()
            if how in ("error", "hang"):
                raise fault.refusal.with_traceback(None)
            self._admit(request, call)
            response = await handler(request)
        except Refusal as refusal:
            if refusal.earned:
                self.violations.append(f"{call.route} in {call.conversation}: {refusal}")
            error = {"error": {"code": refusal.code, "message": refusal.message}} if refusal.code else None
            headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
            response = web.json_response(error, status=refusal.status, headers=headers)
        call.status = response.status
        if how == "drop" and request.transport:
            request.transport.abort()
        if not self._record_bodies:
            call.body = {}
        return web.json_response({}, status=202) if how == "no_id" else response

    async def _record(self, request):
        route = request.match_info.route.name or "unknown"
        body = await request.json() if route in SENDS else {}
        conversation = request.match_info.get("conversation", "")
        if route == "create":
            conversation = body.get("channelData", {}).get("channel", {}).get("id", "")
        elif route == "post" and (infos := rules.entities(body, "streaminfo")):
            final = infos[0].get("streamType") == "final"
            route = "start" if "streamId" not in infos[0] else "stop" if final else "append"
        elif route == "post" and body.get("type") == "typing":
            route = "typing"
        self.calls.append(
            Call(route, conversation, body, time.monotonic(), "Authorization" in request.headers)
        )
        return self.calls[-1]

    def _fault_for(self, call):
        for fault in self.faults:
            applies = call.route in fault.routes and call.conversation.startswith(fault.where)
            if applies and fault.hits < fault.times and fault.dice.random() < fault.rate:
                fault.hits += 1
                return fault
        return None

    def _admit(self, request, call):
        require(call.route != "unknown", f"no route {request.method} {request.path}")
        if call.route in OPEN_ROUTES:
            require(not call.authorized, "the bot's token went where it does not belong")
            return
        if call.route in ("group", "groups"):
            return
        if not self.identity.accepts(request):
            raise Refusal(401, "BotNotRegistered", earned=not call.authorized)
        channel = channel_of(call.conversation)
        if code := self.closed.get(channel):
            raise Refusal(404 if code == "ConversationNotFound" else 403, code)
        if self.rate_limits and call.route != "image":
            limits = [("tenant", *rate) for rate in TENANT_RATES]
            limits += [(channel, *rate) for rate in CHANNEL_RATES if channel and call.route in SENDS]
            self._count(limits, call.at)

    def _count(self, limits, now):
        for key, count, seconds in limits:
            window = self._windows[key, seconds]
            while window and window[0] <= now - seconds:
                window.popleft()
            if len(window) >= count:
                raise Refusal(429, "Throttled", retry_after=math.ceil(window[0] + seconds - now))
        for key, _, seconds in limits:
            self._windows[key, seconds].append(now)
