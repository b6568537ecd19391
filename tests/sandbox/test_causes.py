"""A page that does not open is reported with its true cause. TLS and proxies are in test_company_network.py."""

import asyncio
import socket

import pytest
from aiohttp import web

from sandbox.proxy import Proxy
from sandbox.wire import Delivery
from tests.harness.service import free_port
from tests.sandbox.site import CLICK, LOOK, Pilot, button, html, told


def challenge(*headers, page="Unauthorized"):
    return lambda _: html(page, status=401, headers=[("WWW-Authenticate", each) for each in headers])


@pytest.mark.parametrize(
    ("route", "named"),
    [
        (challenge('Basic realm="Digest of HR"'), "(Basic)"),
        (challenge('Digest realm="hr", nonce="a", qop="auth"'), "(Digest)"),
        (challenge("Negotiate", "NTLM", page="<a href=/help>Help</a>"), "(Negotiate or NTLM)"),
        (challenge("Negotiate"), "(Negotiate)"),
        (lambda _: web.Response(status=401, headers={"WWW-Authenticate": "basic realm=hr"}), "(basic)"),
    ],
)
async def test_http_authentication_is_named_however_the_page_was_reached(pilot, route, named):
    url = pilot.site.add(route)
    results = [await pilot.goto(url), await pilot.goto(pilot.site.redirect(url))]
    await pilot.open(f"<a class=here href={url}>Next</a>")
    for result in (*results, await pilot.act(CLICK)):
        assert (result.problem, result.cause) == ("unreachable", "http_auth")
        assert f"HTTP authentication {named}" in told(result)
    assert (await pilot.act(LOOK)).problem is None


@pytest.mark.parametrize("header", ["Negotiate", "Bearer"])
async def test_a_sign_in_form_that_comes_with_a_401_is_a_page_like_any_other(pilot, header):
    result = await pilot.open(challenge(header, page="<title>Sign in</title><input name=user>"))
    assert (result.problem, result.title) == (None, "Sign in")


async def test_a_script_that_is_challenged_gets_its_answer(pilot):
    url = pilot.site.add(challenge("Basic realm=hr"))
    await pilot.open(button(f"document.title = (await fetch('{url}')).status"))
    result = await pilot.act(CLICK)
    assert (result.problem, result.title, "HTTP authentication (Basic)" in told(result)) == (
        None,
        "401",
        True,
    )


async def test_a_write_that_is_challenged_is_sent_once(pilot):
    url = pilot.site.add(challenge("Basic realm=hr"))
    await pilot.open(f"<form method=post action={url}><button class=here>Save</button></form>")
    await pilot.act(CLICK)
    result = await pilot.release()
    assert (result.deliveries, result.cause) == ([Delivery(state="sent", status=401)], "http_auth")
    assert len(pilot.site.writes) == 1


async def test_a_login_that_ends_in_a_challenge_says_so(sandbox, site):
    site.routes = {"/login": "<a href=/next>Sign in</a>", "/next": challenge("NTLM")}
    login = {"url": f"{site.origin}/login", "steps": [{"click": "a"}]}
    async with Pilot(sandbox, site, name="challenged", login=login) as pilot:
        result = await pilot.act(LOOK)
    assert (result.problem, "HTTP authentication (NTLM)" in told(result)) == ("login_failed", True)


async def test_endless_redirects_are_named(pilot):
    result = await pilot.open(lambda request: web.Response(status=302, headers={"Location": request.path}))
    assert (result.problem, result.cause) == ("unreachable", "redirects")


@pytest.mark.parametrize(("through_proxy", "cause"), [(False, "unknown_host"), (True, "proxy")])
async def test_an_unknown_host_is_told_from_a_proxy_that_is_down(monkeypatch, through_proxy, cause):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}" if through_proxy else "")
    monkeypatch.setenv("no_proxy", "")
    proxy, ports = (
        Proxy(["https://hr.test"], print),
        [socket.create_server(("127.0.0.1", 0)) for _ in range(2)],
    )
    await proxy.serve(*ports)
    reader, writer = await asyncio.open_connection(*ports[0].getsockname())
    writer.write(b"CONNECT hr.test:443 HTTP/1.1\r\n\r\n")
    await reader.read()
    writer.close()
    proxy.close()
    assert proxy.obstacles["https://hr.test"].cause == cause
