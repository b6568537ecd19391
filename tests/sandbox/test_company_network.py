"""A company's proxy and its private CA, and what HTTPS changes."""

import asyncio
import base64
import contextlib
import datetime
import ipaddress
import ssl
from urllib.parse import urlsplit

import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sandbox.wire import Delivery
from tests.harness.sandbox import Sandbox
from tests.harness.waiting import until
from tests.sandbox.site import CLICK, LOOK, Pilot, Site, button, html, told

SAVE = button("fetch('/save', { method: 'POST', body: 'days=3' })")


def certificate(name, key, signer, extension):
    now = datetime.datetime.now(datetime.UTC)
    return (
        x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=Example Corp CA"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(days=1),
            not_valid_after=now + datetime.timedelta(days=1),
        )
        .add_extension(extension, critical=True)
        .sign(signer, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """The CA's file, and a server's TLS settings for 127.0.0.1 that it signed."""
    folder = tmp_path_factory.mktemp("ca")
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    (folder / "ca.pem").write_bytes(
        certificate("Example Corp CA", ca_key, ca_key, x509.BasicConstraints(True, None))
    )
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "site.pem").write_bytes(private + certificate("hr", key, ca_key, names))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "site.pem")
    return folder / "ca.pem", tls


class CompanyProxy:
    """Needs a password, and reaches loopback only."""

    def __init__(self):
        self.asked = []

    async def serve(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        self.asked.append(f"{method} {target}")
        address = urlsplit(f"//{target}" if method == "CONNECT" else target)
        if b"Basic " + base64.b64encode(b"sayso:p@ss") not in head or address.hostname != "127.0.0.1":
            writer.write(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
            writer.close()
            return
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", address.port)
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            far_writer.write(head)
        await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))

    async def _pump(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)


@pytest.fixture(scope="module")
async def company(tmp_path_factory, authority):
    proxy = CompanyProxy()
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    address = f"http://sayso:p%40ss@127.0.0.1:{server.sockets[0].getsockname()[1]}"
    env = {
        "HTTP_PROXY": address,
        "https_proxy": address,
        "NO_PROXY": "localhost",
        "SAYSO_CA_FILE": str(authority[0]),
    }
    async with (
        Sandbox(tmp_path_factory.mktemp("company"), env=env) as sandbox,
        Site(authority[1]) as secure,
        Site() as plain,
    ):
        origins = [secure.origin, plain.origin, f"http://localhost:{plain.port}"]
        async with Pilot(sandbox, secure, origins=origins) as pilot:
            yield pilot, proxy, plain
    server.close()


async def test_a_write_over_https_goes_through_the_companys_proxy(company):
    pilot, proxy, _ = company
    assert (await pilot.open(SAVE)).problem is None
    assert ((await pilot.act(CLICK)).hold.requests[0].body, pilot.site.writes) == ("days=3", [])
    assert (await pilot.release()).deliveries == [Delivery(state="sent", status=200)]
    assert f"CONNECT 127.0.0.1:{pilot.site.port}" in proxy.asked


async def test_plain_http_goes_through_it_too_unless_no_proxy_says_otherwise(company):
    pilot, proxy, plain = company
    plain.routes = {"/far": "<title>Far</title>", "/near": "<title>Near</title>"}
    assert (await pilot.goto(f"{plain.origin}/far")).title == "Far"
    assert (await pilot.goto(f"http://localhost:{plain.port}/near")).title == "Near"
    assert f"GET {plain.origin}/far" in proxy.asked
    assert all("127.0.0.1" in asked for asked in proxy.asked)
    assert "Proxy-Authorization" not in plain.arrivals[plain.paths.index("/near")].headers


def hang_up(request):
    request.transport.abort()
    return web.Response()


async def test_chromium_does_not_repeat_a_write_whose_connection_breaks(company):
    pilot, _, _ = company
    pilot.site.arrivals.clear()
    await pilot.open(SAVE.replace("/save", pilot.site.add(hang_up)))
    await pilot.act(CLICK)
    assert (await pilot.release()).deliveries == [Delivery(state="unknown")]
    assert len(pilot.site.writes) == 1


async def test_nor_when_a_long_poll_comes_back_just_before_it(company):
    (pilot, _, _), never = company, asyncio.Event()

    async def poll(_):
        if pilot.site.paths.count(polled) == 1:
            await never.wait()
        return web.Response(text="news")

    polled = pilot.site.add(poll)
    script = f"<script>fetch('{polled}').catch(() => fetch('{polled}'))</script>"
    pilot.site.arrivals.clear()
    await pilot.open(SAVE.replace("/save", pilot.site.add(hang_up)) + script)
    await pilot.act(CLICK)
    result = await pilot.release()
    never.set()
    assert (result.deliveries, len(pilot.site.writes)) == ([Delivery(state="unknown")], 1)


async def test_nor_does_it_repeat_the_second_hop_of_a_307(company):
    pilot, _, _ = company
    pilot.site.arrivals.clear()
    first = pilot.site.redirect(pilot.site.add(hang_up), 307)
    await pilot.open(button(f"fetch('{first}', {{ method: 'POST' }}).catch(() => fetch('/failed'))"))
    await pilot.act(CLICK)
    await pilot.release()
    await until(lambda: "/failed" in pilot.site.paths)
    assert len(pilot.site.writes) == 2


async def test_a_site_cannot_have_reports_posted_behind_the_gate(company):
    pilot, _, _ = company
    pilot.site.arrivals.clear()
    headers = {
        "Reporting-Endpoints": f'default="{pilot.site.origin}/report"',
        "Content-Security-Policy": "img-src 'none'; report-to default",
    }
    await pilot.open(lambda _: html("<img src=/a.png>", headers=headers))
    await pilot.act({"type": "wait"})
    assert (pilot.hold, pilot.site.writes) == (None, [])


async def test_without_the_ca_the_site_is_refused_with_advice(sandbox, authority):
    async with Site(authority[1]) as secure:
        result = await Pilot(sandbox, secure).act(LOOK)
    assert (result.problem, secure.arrivals, "SAYSO_CA_FILE" in told(result)) == ("unreachable", [], True)
