"""A company's proxy and its private CA, and what HTTPS changes."""

import asyncio
import base64
import contextlib
import datetime
import ipaddress
import socketserver
import ssl
import threading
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


def certificate(name, key, signer, extension, days_old=0):
    now = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=days_old)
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


class Authority:
    def __init__(self, folder):
        self.file = folder / "ca.pem"
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file.write_bytes(
            certificate("Example Corp CA", self._key, self._key, x509.BasicConstraints(True, None))
        )

    def server(self, address="127.0.0.1", days_old=0, verify_mode=ssl.CERT_NONE):
        """A server's TLS settings, with a certificate that this CA signed."""
        key, file = ec.generate_private_key(ec.SECP256R1()), self.file.with_name("site.pem")
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
        private = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        file.write_bytes(private + certificate("hr", key, self._key, names, days_old))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(file)
        tls.verify_mode = verify_mode
        return tls


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("ca"))


class CompanyProxy:
    """Needs a password, and reaches loopback only."""

    def __init__(self):
        self.asked = []
        self.refusal = None
        """A status and headers to answer every request with."""

    async def serve(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        self.asked.append(f"{method} {target}")
        address = urlsplit(f"//{target}" if method == "CONNECT" else target)
        allowed = b"Basic " + base64.b64encode(b"sayso:p@ss") in head and address.hostname == "127.0.0.1"
        if self.refusal or not allowed:
            writer.write(f"HTTP/1.1 {self.refusal or '407 No'}\r\nContent-Length: 0\r\n\r\n".encode())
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
        "SAYSO_CA_FILE": str(authority.file),
    }
    async with (
        Sandbox(tmp_path_factory.mktemp("company"), env=env) as sandbox,
        Site(authority.server()) as secure,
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
    async with Site(authority.server()) as secure:
        result = await Pilot(sandbox, secure).act(LOOK)
    assert (result.problem, secure.arrivals, "SAYSO_CA_FILE" in told(result)) == ("unreachable", [], True)
    assert result.cause == "certificate"


@pytest.mark.parametrize(
    ("secure", "refusal", "cause", "words"),
    [
        (True, '407 No\r\nProxy-Authenticate: Basic realm="corp"', "proxy_auth", "HTTP 407"),
        (False, '407 No\r\nProxy-Authenticate: Basic realm="corp"', "proxy_auth", "HTTP 407"),
        (False, "407 No\r\nProxy-Authenticate: NTLM", "proxy_auth", "HTTP 407"),
        (False, "407 No", "proxy_auth", "HTTP 407"),
        (True, "403 Forbidden", "proxy", "proxy answered 403"),
        (True, "502 Bad Gateway", "", "proxy answered 502"),
    ],
)
async def test_a_refusal_by_the_proxy_is_named(company, secure, refusal, cause, words):
    pilot, proxy, plain = company
    site = pilot.site if secure else plain
    async with Pilot(pilot.sandbox, site) as fresh:
        proxy.refusal = refusal
        result = await fresh.act(LOOK)
        proxy.refusal = None
    assert (result.problem, result.cause) == ("unreachable", cause)
    assert words in told(result)
    assert "p%40ss" not in told(result)


@contextlib.asynccontextmanager
async def demanding_a_certificate(authority):
    """Not an asyncio server, which would hang up without the alert that real ones send."""
    tls = authority.server(verify_mode=ssl.CERT_REQUIRED)
    # Under TLS 1.3 the alert comes after the request, and a reset can overtake it.
    tls.maximum_version = ssl.TLSVersion.TLSv1_2

    def greet(connection, *_):
        with contextlib.suppress(OSError):
            tls.wrap_socket(connection, server_side=True).close()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), greet) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


async def test_a_fault_of_tls_is_named(company, authority):
    pilot, _, plain = company
    async with (
        Site(authority.server(days_old=3)) as expired,
        Site(authority.server("127.0.0.2")) as misnamed,
        demanding_a_certificate(authority) as demanding,
    ):
        expected = {
            expired.origin: ("certificate", "has expired"),
            misnamed.origin: ("certificate", "another host name"),
            plain.origin.replace("http", "https"): ("tls", "no secure connection"),
            demanding: ("client_certificate", "client certificate"),
        }
        async with Pilot(pilot.sandbox, plain, origins=[plain.origin, *expected]) as fresh:
            for origin, (cause, words) in expected.items():
                await fresh.open(f"<a class=here href={origin}>Next</a>")
                for result in (await fresh.act(CLICK), await fresh.goto(origin)):
                    assert (result.problem, result.cause) == ("unreachable", cause), told(result)
                    assert words in told(result)
                    assert "SAYSO_CA_FILE" not in told(result)
