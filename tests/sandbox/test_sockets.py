"""WebSockets: those that a site lists pass, over TLS and the company's proxy too, and no other does."""

import asyncio

import pytest
from aiohttp import WSMsgType, web

from sandbox.policy import socket_rule
from sandbox.wire import SOCKET, SiteRules
from tests.harness.sandbox import Sandbox
from tests.harness.waiting import until
from tests.sandbox.site import LOOK, Pilot, Site, told
from tests.sandbox.test_company_network import Authority, CompanyProxy

RULES = [{"path": "/ws/*/chat"}, {"path": "/news", "send": False}]
CONNECT = """const connect = (url, heard) => {
  const socket = new WebSocket(url);
  socket.onopen = () => { socket.send('short'); socket.send('long'.repeat(50000)); };
  socket.onmessage = (event) => { heard(event.data); socket.close(3000, 'a reason'); };
  socket.onerror = () => heard('refused');
};"""


class Listener:
    """A socket that speaks once its ping is answered, and keeps all else that it hears."""

    def __init__(self):
        self.heard = []
        self.ended = 0

    async def __call__(self, request):
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        await socket.ping(b"there?")
        while (message := await socket.receive()).type in (WSMsgType.PONG, WSMsgType.TEXT):
            if message.type == WSMsgType.PONG:
                await socket.send_str("hello")
            else:
                self.heard.append(message.data[:5])
        self.heard += [message.extra] if message.type == WSMsgType.CLOSE else []
        self.ended += 1
        return socket


@pytest.fixture(scope="module")
async def company(tmp_path_factory):
    authority, proxy = Authority(tmp_path_factory.mktemp("ca")), CompanyProxy()
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    address = f"http://sayso:p%40ss@127.0.0.1:{server.sockets[0].getsockname()[1]}"
    env = {"https_proxy": address, "SAYSO_CA_FILE": str(authority.file)}
    async with (
        Sandbox(tmp_path_factory.mktemp("sockets"), env=env) as sandbox,
        Site(authority.server()) as secure,
        Site(authority.server(days_old=5)) as expired,
        Site() as plain,
        Pilot(sandbox, secure, origins=[secure.origin, plain.origin, expired.origin], sockets=RULES) as pilot,
    ):
        yield pilot, {"wss": secure, "ws": plain, "expired": expired}
    server.close()


async def connect(pilot, site, url):
    """What a worker of the site hears first, and all that the sandbox said meanwhile."""
    worker = site.add(f"{CONNECT} connect('{url.replace('http', 'ws')}', postMessage)", ".js")
    script = f"new Worker('{worker}').onmessage = (event) => document.title ||= '>' + event.data"
    results = [await pilot.goto(site.add(f"<script>{script}</script>"))]

    async def heard():
        results.append(await pilot.act(LOOK))
        return results[-1].title.startswith(">")

    await until(heard)
    entries = {
        (each.path, each.verdict) for result in results for each in result.gate if each.method == SOCKET
    }
    return results[-1].title[1:], entries, "\n".join(map(told, results))


@pytest.mark.parametrize("scheme", ["ws", "wss"])
async def test_a_listed_socket_passes_one_that_only_listens_sends_nothing_and_no_other_connects(
    company, scheme
):
    pilot, site = company[0], company[1][scheme]
    chat, news = site.routes["/ws/7/chat"], site.routes["/news"] = Listener(), Listener()

    assert (await connect(pilot, site, f"{site.origin}/ws/7/chat"))[:2] == ("hello", {("/ws/7/chat", "read")})
    await until(lambda: chat.ended)
    assert chat.heard == ["short", "longl", "a reason"]

    heard, _, notes = await connect(pilot, site, f"{site.origin}/news")
    await until(lambda: news.ended)
    assert (heard, news.heard, "may only listen" in notes) == ("hello", [], True)

    heard, entries, notes = await connect(pilot, site, f"{site.origin}/terminal?token=t0ken")
    assert (heard, entries, "/terminal" in site.paths) == ("refused", {("/terminal", "refused")}, False)
    assert (f"{site.origin}/terminal was refused" in notes, "t0ken" in notes) == (True, False)


async def test_a_rule_opens_neither_another_origin_nor_a_site_with_a_bad_certificate(company, site):
    pilot, sites = company
    assert (await connect(pilot, sites["ws"], f"{site.origin}/news"))[0] == "refused"
    assert site.connections == 0

    heard, _, notes = await connect(pilot, sites["ws"], f"{sites['expired'].origin}/news")
    assert (heard, "certificate has expired" in notes, sites["expired"].paths) == ("refused", True, [])


def test_what_would_stop_a_get_stops_a_socket():
    rules = SiteRules(origins=["https://hr.test"], sockets=[{"path": "/ws/*"}], deny=[{"path": "/ws/admin"}])
    paths = ("/ws/news", "/ws/Admin", "/ws/..%2Fterminal", "/ws/x?action=delete", "/other")
    assert [path for path in paths if socket_rule(rules, f"https://hr.test{path}")] == ["/ws/news"]
