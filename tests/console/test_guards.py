"""The token, the session, CSRF, the Host header and the limits on a request."""

import io
import re

import aiohttp
import pytest

from adapters.console import console_app, guards
from adapters.console.chat import MAX_FILES, MAX_MESSAGE_MB, MAX_TEXT_CHARS
from tests.console.local import BEARER, local_console
from tests.harness.service import CONSOLE_TOKEN

THREAD = f"/threads/{'a' * 24}"
ENTRY = f"{THREAD}/entries/{'b' * 24}"


async def sign_in(http):
    """Returns the CSRF token of the new session."""
    page = await http.get("/", params={"token": CONSOLE_TOKEN})
    return re.search(r'data-csrf="(\w+)"', await page.text())[1]


async def test_no_route_but_the_sign_in_and_static_files_opens_without_the_token(console):
    paths = {
        (route.method, route.resource.canonical.format(key="a" * 24, entry="b" * 24, file="c", filename=""))
        for route in console.http.app.router.routes()
        if route.name != "static" and route.resource.canonical != "/sign-in"
    }
    assert ("PUT", ENTRY) in paths
    for method, path in paths:
        for given in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer 토큰"}):
            assert (await console.http.request(method, path, headers=given)).status == 401, (method, path)
    assert (await console.http.get("/static/console.css")).status == 200
    assert console.inbox.received == []


async def test_the_link_trades_the_token_for_a_cookie_and_drops_it_from_the_address(console):
    response = await console.http.get(f"/?token={CONSOLE_TOKEN}&page=2", allow_redirects=False)

    assert (response.status, response.headers["Location"]) == (303, "/?page=2")
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
    assert CONSOLE_TOKEN not in cookie
    assert (await console.http.get("/")).status == 200


async def test_behind_an_https_proxy_the_cookie_is_secure(console):
    response = await console.http.get(
        f"/?token={CONSOLE_TOKEN}", headers={"X-Forwarded-Proto": "https"}, allow_redirects=False
    )
    assert "Secure" in response.headers["Set-Cookie"]


async def test_a_wrong_token_is_named_and_gets_no_cookie(console):
    for response in (
        await console.http.get("/?token=wrong"),
        await console.http.post("/sign-in", data={"token": "틀림"}),
        await console.http.post("/sign-in"),
    ):
        assert response.status == 401
        assert "not this console" in await response.text()
        assert "Set-Cookie" not in response.headers


async def test_signing_in_leads_nowhere_but_into_the_console(console):
    for then in ("//example.com", "/\\example.com", "https://example.com", "/\t/example.com", "/\r\nX: y"):
        response = await console.http.post(
            "/sign-in", data={"token": CONSOLE_TOKEN, "then": then}, allow_redirects=False
        )
        assert response.headers["Location"] == "/"


async def test_a_session_ends_with_its_time_and_cannot_be_stretched(console, monkeypatch):
    monkeypatch.setattr(guards, "SESSION_SECONDS", -1)
    response = await console.http.get(f"/?token={CONSOLE_TOKEN}", allow_redirects=False)
    [(name, cookie)] = response.cookies.items()

    for value in (cookie.value, f"9{cookie.value}", "x.y", ""):
        assert (await console.http.get("/", headers={"Cookie": f"{name}={value}"})).status == 401


async def test_a_new_token_ends_every_session(console, tmp_path):
    await sign_in(console.http)
    cookies = {cookie.key: cookie.value for cookie in console.http.session.cookie_jar}
    async with local_console(tmp_path, token="another") as other:
        assert (await other.http.get("/", cookies=cookies)).status == 401


async def test_a_cookie_alone_changes_nothing(console):
    csrf = await sign_in(console.http)

    for headers in ({}, {"X-CSRF-Token": "0" * 64}):
        assert (await console.http.put(ENTRY, data={"text": "Hi"}, headers=headers)).status == 403
        assert (await console.http.post("/sign-out", headers=headers)).status == 403
    assert console.inbox.received == []

    assert (await console.http.put(ENTRY, data={"text": "Hi"}, headers={"X-CSRF-Token": csrf})).status == 204


async def test_opening_the_link_again_keeps_open_pages_working(console, monkeypatch):
    first = await sign_in(console.http)
    monkeypatch.setattr(guards, "SESSION_SECONDS", 60)
    assert await sign_in(console.http) == first


async def test_only_known_host_names_are_answered(console):
    async def status(host):
        return (await console.http.get("/", headers=BEARER | {"Host": host})).status

    for host in ("localhost:3979", "[::1]:3979", "127.0.0.1", "SAYSO.example.com:8443"):
        assert await status(host) == 200, host
    for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com:3979"):
        assert await status(host) == 421, host


async def test_every_answer_forbids_inline_code_framing_and_sniffing(console):
    for path, headers in (("/", BEARER), ("/", {}), ("/nowhere", BEARER), ("/static/chat.js", {})):
        response = await console.http.get(path, headers=headers)
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert response.headers["X-Content-Type-Options"] == "nosniff"


async def test_a_message_past_a_limit_is_refused_with_the_limit_and_not_stored(console):
    def with_files(*contents):
        form = aiohttp.FormData()
        for content in contents:
            form.add_field("file", io.BytesIO(content), filename="a.txt")
        return form

    for data, status, reason in (
        ({"text": " \n"}, 400, "Write a message"),
        ({"text": "x" * (MAX_TEXT_CHARS + 1)}, 413, "40,000 characters"),
        (with_files(*[b"x"] * (MAX_FILES + 1)), 413, "10 files"),
        (with_files(bytes(25 * 2**20 + 1)), 413, "A file can be 25 MB"),
        (with_files(*[bytes(MAX_MESSAGE_MB * 2**20 // 3 + 1)] * 3), 413, "50 MB together"),
        (with_files(bytes(60 * 2**20)), 413, "A file can be 25 MB"),
    ):
        response = await console.http.put(ENTRY, data=data, headers=BEARER)
        assert response.status == status
        assert reason in await response.text()
    assert console.inbox.received == []
    assert (await console.http.get(THREAD, headers=BEARER)).status == 404


async def test_a_stranger_cannot_send_a_large_body(console):
    assert (await console.http.post("/sign-in", data={"token": "x" * 70_000})).status == 413


async def test_a_body_that_is_no_form_is_a_bad_request(console):
    for kind, body in (
        ("multipart/form-data", b"x"),
        ("multipart/form-data; boundary=b", b"--b\r\nnonsense"),
        ("application/x-www-form-urlencoded", b"text=\xff"),
        ("application/x-www-form-urlencoded; charset=nonsense", b"text=x"),
    ):
        for method, path in (("POST", "/sign-in"), ("PUT", ENTRY)):
            response = await console.http.request(
                method, path, data=body, headers=BEARER | {"Content-Type": kind}
            )
            assert response.status in (400, 415), (kind, path)


def test_an_empty_token_is_refused():
    with pytest.raises(ValueError, match="token"):
        console_app("", [])


async def test_half_a_character_in_a_message_or_a_file_name_is_replaced(console):
    body = (
        b'--b\r\nContent-Disposition: form-data; name="text"\r\nContent-Type: text/plain; charset=utf-7\r\n\r\n'
        b'a+2D0-\r\n--b\r\nContent-Disposition: form-data; name="file"; filename="b\xff.txt"\r\n\r\nb\r\n--b--\r\n'
    )
    headers = BEARER | {"Content-Type": "multipart/form-data; boundary=b"}

    assert (await console.http.put(ENTRY, data=body, headers=headers)).status == 204

    (message,) = console.inbox.received
    assert (message.text, message.attachments[0].name) == ("a\ufffd", "b\ufffd.txt")
