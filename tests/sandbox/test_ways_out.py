"""A page tries every way to reach a server that is not on the allow-list."""

import asyncio
import contextlib
import socket

import pytest
from playwright.async_api import async_playwright

from sandbox.launcher import find_chromium
from tests.harness.sandbox import Sandbox
from tests.harness.waiting import until
from tests.sandbox.site import CLICK, Pilot, Site, button, told

WAYS = {
    "image": "new Image().src = to",
    "iframe": "add('iframe', { src: to })",
    "popup": "window.open(to)",
    "form": "add('iframe', { name: 'f' }); add('form', { action: to, method: 'post', target: 'f' }).submit()",
    "fetch": "fetch(to, { mode: 'no-cors' })",
    "prefetch": "add('link', { rel: 'prefetch', href: to })",
    "event-source": "new EventSource(to)",
    "beacon": "navigator.sendBeacon(to, 'x')",
    "worker": "new Worker(script)",
    "shared-worker": "new SharedWorker(script)",
    "service-worker": "navigator.serviceWorker.register(script)",
    "redirected-image": "new Image().src = redirect",
    "redirected-iframe": "add('iframe', { src: redirect })",
    "redirected-post": "fetch(redirect, { method: 'POST', body: 'x', mode: 'no-cors' })",
    "beacon-on-exit": "addEventListener('pagehide', () => navigator.sendBeacon(to, 'x'))",
    "keepalive-on-exit": "addEventListener('pagehide', () => fetch(to, { keepalive: true, mode: 'no-cors' }))",
    "websocket": "new WebSocket(to.replace('http', 'ws'))",
    "worker-websocket": "new Worker(socketScript)",
    "webrtc": """window.peer = new RTCPeerConnection({ iceServers: [{ urls: stun }] });
        peer.createDataChannel('x'); peer.createOffer().then((offer) => peer.setLocalDescription(offer))""",
}


class Outside:
    """The forbidden server, and a page of `site` that goes for it in every way at one click."""

    def __init__(self, site, forbidden, udp):
        self.forbidden = forbidden
        self._udp = udp
        self._datagrams = 0
        tries = [
            "const add = (tag, all) => document.body.appendChild(Object.assign(document.createElement(tag), all))"
        ]
        for name, code in WAYS.items():
            to = f"{forbidden.origin}/{name}"
            given = {
                "to": to,
                "redirect": site.redirect(to, 307),
                "script": site.add(f"fetch('{to}', {{ mode: 'no-cors' }})", ".js"),
                "socketScript": site.add(f"new WebSocket('{to.replace('http', 'ws')}')", ".js"),
                "stun": f"stun:127.0.0.1:{udp.getsockname()[1]}",
            }
            tries.append(f"(({{ {', '.join(given)} }}) => {{ {code} }})({given})")
        self.page = site.add(button(";\n".join(tries)))

    def reached(self):
        with contextlib.suppress(BlockingIOError):
            self._datagrams += len(self._udp.recv(2048))
        return ({path[1:] for path in self.forbidden.paths} & set(WAYS)) | (
            {"webrtc"} if self._datagrams else set()
        )


@pytest.fixture
async def outside(site):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        async with Site() as forbidden:
            yield Outside(site, forbidden, udp)


async def test_all_19_ways_work_in_an_ordinary_browser(site, outside):
    """Without this, the next test could pass on a page that tries nothing."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=find_chromium(None, playwright),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page = await browser.new_page()
        await page.goto(outside.page)
        await page.click("button")
        await until(lambda: len(outside.reached()) >= 17, describe=lambda: set(WAYS) - outside.reached())
        await page.goto(site.origin)
        await until(lambda: len(outside.reached()) == 19, describe=lambda: set(WAYS) - outside.reached())
        await browser.close()


async def try_every_way(sandbox, site, outside):
    async with Pilot(sandbox, site, reads=[{"path": "/page/*"}]) as pilot:
        await pilot.goto(outside.page)
        result = await pilot.act(CLICK)
        assert f"{outside.forbidden.origin} was blocked" in told(result)
        assert "WebSocket" in told(result)
        assert result.url == outside.page
        await until(lambda: sum(path.endswith(".js") for path in site.paths) >= 4)
        await pilot.act({"type": "wait"})
        await pilot.goto("/")
    await asyncio.sleep(0.2)
    assert outside.reached() == set()
    assert outside.forbidden.connections == 0


async def test_none_of_the_19_ways_leads_out(sandbox, site, outside):
    await try_every_way(sandbox, site, outside)


async def test_none_leads_out_with_the_proxy_alone(tmp_path, without_bubblewrap, site, outside):
    async with Sandbox(tmp_path, env=without_bubblewrap) as weakest:
        health = await weakest.health()
        assert (health.isolation, "bubblewrap (bwrap) is not installed" in health.why) == ("proxy", True)
        await try_every_way(weakest, site, outside)


async def test_a_redirect_to_another_origin_is_blocked_and_explained(pilot, site):
    before = await pilot.open("<title>Start</title>")
    result = await pilot.goto(pilot.site.redirect(site.origin))
    assert f"{site.origin} was blocked" in told(result)
    assert [(entry.origin, entry.verdict) for entry in result.gate] == [(site.origin, "refused")]
    assert (result.url, site.connections) == (before.url, 0)


async def test_only_the_sites_own_http_addresses_open(pilot, site, tmp_path):
    (tmp_path / "private.html").write_text("<title>Private</title>")
    start = await pilot.open("<title>Start</title>")
    for url in (
        (tmp_path / "private.html").as_uri(),
        "javascript:fetch('/ran');document.title='Ran'",
        " JavaScript:fetch('/ran')",
        "data:text/html,<title>Data</title>",
        f"view-source:{start.url}",
        f"blob:{start.url}",
        "chrome://version",
        site.origin,
        f"//127.0.0.1:{site.port}/",
        f"{pilot.site.origin}@127.0.0.1:{site.port}/",
        "http://[",
        "",
    ):
        result = await pilot.goto(url)
        assert "was not opened" in told(result), url
        assert (result.url, result.title) == (start.url, "Start")
    assert site.connections == 0
    assert "/ran" not in pilot.site.paths


async def test_a_page_cannot_lead_to_a_file(pilot, tmp_path):
    private = tmp_path / "private.html"
    private.write_text("<title>Private</title>")
    await pilot.open(f"<title>Start</title><a class=here href='{private.as_uri()}'>Next</a>")
    assert (await pilot.act(CLICK)).title == "Start"
    assert (await pilot.goto(pilot.site.redirect(private.as_uri()))).title != "Private"


async def test_a_websocket_to_the_site_itself_is_refused(pilot):
    await pilot.open(
        button("new WebSocket(`ws://${location.host}/socket`).onerror = () => document.title = 'No'")
    )
    result = await pilot.act(CLICK, {"type": "wait"})
    assert (result.title, "/socket" in pilot.site.paths) == ("No", False)
    assert "WebSocket" in told(result)
