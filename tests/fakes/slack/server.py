"""The wire: the Web API, the file host and Socket Mode."""

import itertools
import json
import time
from dataclasses import dataclass

from aiohttp import web

from manifest.slack import slack_manifest
from tests.fakes.slack.chat_methods import ChatMethods
from tests.fakes.slack.faults import Fault, Tiers, at_random
from tests.fakes.slack.other_methods import OtherMethods
from tests.fakes.slack.workspace import Breach, Refusal, Workspace

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-for-tests", "xapp-for-tests", "signing-secret-for-tests"

_SCOPES_NEEDED = {
    "chat": "chat:write",
    "agents": "assistant:write",
    "users.conversations": "channels:read",
    "users": "users:read",
    "usergroups": "usergroups:read",
    "files.info": "files:read",
    "files": "files:write",
    "conversations.replies": "channels:history",
    "conversations.history": "channels:history",
    "conversations": "channels:read",
}
_SIGN_IN_PAGE = "<!DOCTYPE html><html><title>Sign in | Slack</title></html>"


@dataclass(slots=True)
class Call:
    method: str
    args: dict
    at: float
    """By `time.monotonic`."""
    outcome: str | int | None = None
    """"ok", an error code, an HTTP status or "drop". None while it hangs."""

    @property
    def channel(self):
        return self.args.get("channel") or self.args.get("channel_id")


class Server:
    def __init__(self, *, rate_tiers, tls):
        self.violations = []
        self.workspace = Workspace()
        self.chat = ChatMethods(self.workspace, self.violations)
        self.other = OtherMethods(self.workspace, lambda: self.scopes)
        self.rate_tiers = rate_tiers
        self.scopes = set(slack_manifest()["oauth_config"]["scopes"]["bot"])
        self.revoked = False
        self.calls = []
        self.client_ports = set()
        self.sockets = []
        self.socket_acks = {}
        self._tls = tls
        self.methods = {**self.chat.table, **self.other.table, "apps.connections.open": self._socket_url}
        self._tiers = Tiers()
        self._faults = []
        self._tickets = set()
        self.numbers = itertools.count(1)

    async def __aenter__(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_get("/files/{id}", self._download)
        app.router.add_post("/upload/{id}", self._upload)
        app.router.add_get("/link/{ticket}", self._socket)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls, backlog=2048).start()
        scheme = "https" if self._tls else "http"
        self.url = self.other.url = f"{scheme}://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        self.heal()
        await self.drop_sockets()
        await self._runner.cleanup()

    def fail(self, method, how, *, times=1, skip=0, thread=None, when=None, retry_after=1):
        """Makes a method fail: one by its name, "download", "upload", or "*" for all.

        `how` is an error code, an HTTP status, "hang", or "drop" (the call is applied but not answered).
        The first `skip` calls pass, and so do calls that are not about `thread` or fail `when(call)`.
        """

        def wanted(call):
            return (not thread or self._is_about(call, thread)) and (not when or when(call))

        self._faults.append(Fault(method, how, times, skip, wanted, retry_after))
        return self._faults[-1]

    def fail_at_random(self, rate, *, seed=0, kinds=(429, 500, 503, "internal_error", "drop")):
        """About that share of the chat.* calls fail, until `heal`."""
        for kind in kinds:
            self.fail("*", kind, times=None, when=at_random(rate / len(kinds), f"{seed}:{kind}"))

    def heal(self):
        while self._faults:
            self._faults.pop().end()

    def called(self, method="", thread=None):
        """The calls whose method starts with `method`."""
        calls = [call for call in self.calls if call.method.startswith(method)]
        return [call for call in calls if not thread or self._is_about(call, thread)]

    async def drop_sockets(self):
        for socket in list(self.sockets):
            await socket.close()

    def _is_about(self, call, thread):
        message = self.workspace.messages.get(call.args.get("thread_ts") or call.args.get("ts"))
        return bool(message) and message.thread == thread

    def _note_client(self, request):
        if peer := request.get_extra_info("peername"):
            self.client_ports.add(peer[1])

    async def _serve(self, request, method, args, answer):
        call = Call(method, args, time.monotonic())
        self.calls.append(call)
        self._note_client(request)
        fault = next((fault for fault in self._faults if fault.strikes(call)), None)
        how = fault.how if fault else None
        if how == "hang":
            await fault.ended.wait()
            how = None
        wait = (
            fault.retry_after
            if how == 429
            else self.rate_tiers and self._tiers.retry_after(method, call.channel)
        )
        if wait:
            call.outcome = 429
            body = {"ok": False, "error": "ratelimited"}
            return web.json_response(body, status=429, headers={"Retry-After": str(wait)})
        if isinstance(how, int):
            call.outcome = how
            return web.Response(status=how, text="<html>Trouble</html>", content_type="text/html")
        try:
            if how not in (None, "drop"):
                raise Refusal(how)
            response, call.outcome = answer(), "ok"
        except Refusal as refusal:
            call.outcome = str(refusal)
            if isinstance(refusal, Breach):
                self.violations.append(f"{method}: {refusal} {refusal.why}".strip())
            response = web.json_response({"ok": False, "error": call.outcome})
        if how == "drop":
            call.outcome = how
            if request.transport:
                request.transport.abort()
        return response

    async def _api(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json"
        args = {
            **request.query,
            **(json.loads(await request.read() or "{}") if is_json else await request.post()),
        }
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or args.get("token")

        def answer():
            if method not in self.methods:
                raise Refusal("unknown_method")
            self._authorize(method, token)
            headers = {"X-OAuth-Scopes": ",".join(self.scopes)} if method == "auth.test" else None
            return web.json_response({"ok": True, **self.methods[method](args)}, headers=headers)

        return await self._serve(request, method, args, answer)

    def _authorize(self, method, token):
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            raise Refusal("invalid_auth")
        if self.revoked and token == BOT_TOKEN:
            raise Refusal("token_revoked")
        scope = _SCOPES_NEEDED.get(method) or _SCOPES_NEEDED.get(method.partition(".")[0])
        if scope and scope not in self.scopes:
            raise Refusal("missing_scope")

    async def _download(self, request):
        def answer():
            if "to" in request.query:
                return web.Response(status=302, headers={"Location": request.query["to"]})
            if (
                request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}"
                or "files:read" not in self.scopes
            ):
                return web.Response(text=_SIGN_IN_PAGE, content_type="text/html")
            file = self.workspace.files[request.match_info["id"]]
            return web.Response(body=file.data, content_type=self.other.describe(file)["mimetype"])

        return await self._serve(request, "download", dict(request.match_info), answer)

    async def _upload(self, request):
        data = await request.read()

        def answer():
            self.workspace.files[request.match_info["id"]].data = data
            return web.Response(text=f"OK - {len(data)}")

        return await self._serve(request, "upload", dict(request.match_info), answer)

    def _socket_url(self, args):
        ticket = str(next(self.numbers))
        self._tickets.add(ticket)
        return {"url": f"{self.url.replace('http', 'ws', 1)}/link/{ticket}"}

    async def _socket(self, request):
        if request.match_info["ticket"] not in self._tickets:
            raise web.HTTPForbidden(text="A link works once.")
        self._tickets.remove(request.match_info["ticket"])
        self._note_client(request)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            async for frame in socket:
                ack = (
                    self.socket_acks.get(frame.json()["envelope_id"])
                    if frame.type is web.WSMsgType.TEXT
                    else None
                )
                if ack:
                    ack.set()
        finally:
            self.sockets.remove(socket)
        return socket
