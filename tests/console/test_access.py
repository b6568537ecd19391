"""The limit on wrong tokens, the token's switch, and roles that change under a session."""

import time
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from adapters.console import console_app, needs
from adapters.console.guards import GUARDS, still_signed_in
from adapters.console.roles import Identity
from adapters.console.sessions import Session
from bot.config.console import ConsoleAccess
from tests.console.local import BEARER
from tests.harness.service import CONSOLE_TOKEN

SCRAPER = {"Authorization": "Bearer the-metrics-token"}


@pytest.fixture
async def door():
    @needs("auditor")
    async def page(_):
        return web.Response()

    @needs("anyone")
    async def as_ana(request):
        response, ana = web.Response(), Identity(email="ana@example.com", name="Ana", groups=["audit"])
        await app[GUARDS].open_session(request, response, Session(expires_at=time.time() + 600, identity=ana))
        return response

    @needs("member")
    async def outlasts(request):
        door.access = ConsoleAccess(token=False)
        return web.json_response(await still_signed_in(request))

    async def status(path="/", **options):
        return (await door.http.get(path, **options)).status

    door = SimpleNamespace(access=ConsoleAccess(), status=status)
    app = console_app(CONSOLE_TOKEN, [], metrics_token="the-metrics-token", access=lambda: door.access)
    app.add_routes([web.get("/", page), web.get("/metrics", page), web.get("/ana", as_ana)])
    app.router.add_get("/outlasts", outlasts)
    async with TestClient(TestServer(app)) as door.http:
        door.guards = app[GUARDS]
        yield door


async def test_after_ten_wrong_tokens_by_any_way_the_right_one_waits_a_minute(door):
    for number in range(3):
        assert await door.status(f"/?token=link{number}") == 401
        assert await door.status("/metrics", headers={"Authorization": f"Bearer script{number}"}) == 401
        assert (await door.http.post("/sign-in", data={"token": f"form{number}"})).status == 401
    for _ in range(20):
        assert await door.status("/?token=link0") == 401, "a repeat counts once"
    assert await door.status(headers=BEARER) == 200

    await door.status("/?token=tenth")

    response = await door.http.post("/sign-in", data={"token": CONSOLE_TOKEN})
    assert (response.status, response.headers["Retry-After"]) == (429, "60")
    assert [await door.status("/metrics", headers=each) for each in (BEARER, SCRAPER)] == [429, 429]
    assert await door.status(headers=BEARER | {"X-Forwarded-For": "somebody else"}) == 200
    door.guards.attempts._wrong.expire(time.monotonic() + 61)
    assert await door.status(headers=BEARER) == 200


async def test_naming_ever_new_clients_ends_too_but_an_open_session_goes_on(door):
    await door.status(f"/?token={CONSOLE_TOKEN}")
    tries = [await door.status(f"/?token={n}", headers={"X-Forwarded-For": str(n)}) for n in range(101)]
    assert tries == [401] * 100 + [429]
    assert await door.status() == 200


async def test_a_token_that_is_switched_off_opens_nothing_and_its_sessions_end(door):
    assert await door.status(f"/?token={CONSOLE_TOKEN}") == 200
    assert await (await door.http.get("/outlasts", headers=BEARER)).json() is False

    assert await door.status() == 401
    for response in (
        await door.http.get("/", headers=BEARER),
        await door.http.get(f"/?token={CONSOLE_TOKEN}"),
    ):
        assert (response.status, "switched off" in await response.text()) == (401, True)
    assert 'name="token"' not in await (await door.http.get("/sign-in")).text()
    assert await door.status("/metrics", headers=SCRAPER) == 200


async def test_the_metrics_token_opens_no_session(door):
    assert await door.status("/metrics?token=the-metrics-token") == 401


async def test_a_role_is_todays_and_not_that_of_the_sign_in(door):
    await door.status("/ana")
    for access, status in (
        ({"auditors": ["group:audit"]}, 200),
        ({"members": ["Ana@example.com"]}, 403),
        ({}, 401),
    ):
        door.access = ConsoleAccess(**access)
        assert await door.status() == status
