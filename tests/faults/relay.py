"""A network link that a test can stall or cut."""

import asyncio
from contextlib import suppress

from yarl import URL


class Relay:
    """`async with Relay(url) as relay`: `relay.url` leads to the same server."""

    def __init__(self, url):
        self._target = URL(url)
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._cut = False
        self._ends = set()
        self._lost = set()
        self.stalled = 0
        """How many pieces of data wait in it."""

    def stall(self):
        """Connections stay open and new ones are accepted, but nothing gets through."""
        self._flowing.clear()

    def swallow(self):
        """Nothing gets through the connections that are open, ever again. New ones work."""
        self._lost |= self._ends

    def cut(self):
        self._cut = True
        for end in self._ends:
            end.transport.abort()

    def mend(self):
        self._cut = False
        self._flowing.set()

    async def _carry(self, source, sink):
        self._ends.add(sink)
        with suppress(OSError):
            while data := await source.read(2**16):
                self.stalled += 1
                await self._flowing.wait()
                self.stalled -= 1
                if sink not in self._lost:
                    sink.write(data)
                await sink.drain()
        self._ends.remove(sink)
        sink.close()

    async def _serve(self, reader, writer):
        with suppress(OSError):
            if not self._cut:
                answers, onward = await asyncio.open_connection(self._target.host, self._target.port)
                await asyncio.gather(self._carry(reader, onward), self._carry(answers, writer))
        writer.close()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = str(self._target.with_port(self._server.sockets[0].getsockname()[1]))
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()
        self._flowing.set()
