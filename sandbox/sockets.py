"""Lets a site's listed WebSockets through.

The gate never sees a WebSocket, and a page could undo any check made inside it. So the proxy reads the handshake.
For `wss:` it ends the TLS itself, with a certificate that only this one browser trusts.
"""

import asyncio
import contextlib
import ssl
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from sandbox.journal import Journal
from sandbox.policy import socket_rule
from sandbox.proxy import BROKEN, CONNECT_SECONDS, REFUSAL, Proxy, Reader, Writer, head, read_head
from sandbox.request import Request, origin_or_none
from sandbox.wire import SOCKET, GateEntry, SiteRules, Verdict

_MAX_TOLD = 20
_CLOSE, _PONG = 8, 10


class SocketProxy(Proxy):
    def __init__(self, rules: SiteRules, journal: Journal, trusted: Sequence[bytes]) -> None:
        """`trusted` are the company's CAs."""
        super().__init__(rules.reachable, lambda _: None)
        self._rules = rules
        self._journal = journal
        self._trusted = trusted
        self._told: set[tuple[Verdict, tuple[str, str, str]]] = set()
        self.spoken = 0
        """Grows whenever a page sends something on a socket."""
        self._as_client: ssl.SSLContext | None = None
        if hosts := [urlsplit(each).hostname or "" for each in rules.origins if each.startswith("https:")]:
            from sandbox.certificates import stand_in_for

            authority, self._as_server = stand_in_for(hosts)
            self.authorities = [authority]

    async def _serve_websocket(self, reader: Reader, writer: Writer) -> None:
        with contextlib.ExitStack() as stack, contextlib.suppress(*BROKEN):
            self._track(stack, writer)
            _, target, _ = (await read_head(reader))[0].split(" ")
            secure, plain = (origin_or_none(f"{scheme}://{target}") for scheme in ("https", "http"))
            origin = next((each for each in (secure, plain) if each in self._rules.origins), None)
            if origin is None:
                self._tell("refused", Request(SOCKET, f"{plain if target.endswith(':80') else secure}/"))
                writer.write(REFUSAL)
                return
            writer.write(head("HTTP/1.1 200 OK"))
            if origin == secure:
                await writer.start_tls(self._as_server)
            handshake = await read_head(reader)
            method, path, _ = handshake[0].split(" ")
            request = Request(SOCKET, origin + path)
            upgrades = method == "GET" and path.startswith("/") and "Upgrade: websocket" in handshake
            if not (rule := upgrades and socket_rule(self._rules, request.url)):
                self._tell("refused", request)
                writer.write(REFUSAL)
                return
            try:
                far_reader, far_writer = await self._open(stack, origin)
            except BROKEN as error:
                self._journal.remark(f"A WebSocket to {origin} could not connect: {error or 'no answer'}.")
                return
            far_writer.write(head(*handshake))
            answer = await read_head(far_reader)
            # Unless the site agrees, it would take whatever follows for further requests.
            if answer[0].split(" ")[1:2] != ["101"]:
                writer.write(REFUSAL)
                return
            self._tell("read", request)
            writer.write(head(*answer))
            sending = (
                _copy(reader, far_writer, self._count)
                if rule.send
                else self._listen_only(reader, far_writer, request)
            )
            stack.callback(asyncio.create_task(sending).cancel)
            await _copy(far_reader, writer)

    def _count(self, data: bytes) -> None:
        self.spoken += data[0] & 0x0F != _PONG

    async def _open(self, stack: contextlib.ExitStack, origin: str) -> tuple[Reader, Writer]:
        site = urlsplit(origin)
        reader, writer = await self._connect(stack, site, tunnel=True)
        if site.scheme == "https":
            self._as_client = self._as_client or await asyncio.to_thread(_verifying, self._trusted)
            await writer.start_tls(
                self._as_client, server_hostname=site.hostname, ssl_handshake_timeout=CONNECT_SECONDS
            )
        if origin not in self._origins:
            raise ConnectionError("the browser is closed")
        return reader, writer

    async def _listen_only(self, reader: Reader, writer: Writer, request: Request) -> None:
        """Passes on only pongs, which a page cannot write. A close is not passed on either: it has a reason."""
        with contextlib.closing(writer), contextlib.suppress(*BROKEN):
            while (start := await reader.readexactly(2))[0] & 0x0F != _CLOSE:
                size = start[1] & 0x7F
                if start[0] & 0x0F == _PONG and size < 126:
                    writer.write(start + await reader.readexactly(4 + size))
                    continue
                self._tell("dropped", request)
                if size >= 126:
                    size = int.from_bytes(await reader.readexactly(2 if size == 126 else 8))
                # Four more for its mask.
                for left in range(size + 4, 0, -(2**16)):
                    await reader.readexactly(min(left, 2**16))

    def _tell(self, verdict: Verdict, request: Request) -> None:
        """Says it once, as a page tries again for ever."""
        if (verdict, request.shape) in self._told or sum(
            told == verdict for told, _ in self._told
        ) >= _MAX_TOLD:
            return
        self._told.add((verdict, request.shape))
        path = request.path[:200]
        self._journal.record(GateEntry(method=SOCKET, origin=request.origin, path=path, verdict=verdict))
        if verdict == "refused":
            self._journal.remark(
                f"A WebSocket to {request.origin}{path} was refused, so parts of the page may not work."
            )
        elif verdict == "dropped":
            self._journal.remark(
                f"What the page sends on the WebSocket {path} is dropped: it may only listen."
            )


def _verifying(trusted: Sequence[bytes]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Chromium, which judges the same certificate for the site's pages, is not this strict about its form.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for authority in trusted:
        context.load_verify_locations(cadata=authority)
    return context


async def _copy(reader: Reader, writer: Writer, note: Callable[[bytes], None] = lambda _: None) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(2**16):
            note(data)
            writer.write(data)
            await writer.drain()
