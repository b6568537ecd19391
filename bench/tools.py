"""What Sayso adds to a read from an MCP server."""

import asyncio
import sys
import time
from statistics import median

from mcp import Client, StdioServerParameters

from bench.figure import later
from bench.rig import rig
from tests.fakes import model as fake

SAMPLES = 30
SERVER = [sys.executable, "-m", "sayso.demo.helpdesk", "no-tickets.json"]
CONFIG = f"""
[profiles.default]
mcp = ["desk"]

[mcp.desk]
command = {SERVER!r}
reads = ["list_*"]
"""


async def mcp():
    """From the model's call to the request that brings its result, beside the SDK's own call to a like server."""
    ours, bare = [], []

    def script(request):
        if "call_id" in request.items[-1]:
            assert "A second monitor" in str(request.items)
            ours[-1] = time.monotonic() - ours[-1]
            return "Done."
        return [mark, fake.Function("desk__list_tickets")]

    class Mark(fake.Wait):
        async def hold(self):
            await asyncio.sleep(0.2)
            ours.append(time.monotonic())

    mark = Mark()
    async with (
        rig(config=CONFIG, warm=False) as sayso,
        Client(StdioServerParameters(command=SERVER[0], args=SERVER[1:])) as client,
    ):
        sayso.model.default = script
        for number in range(SAMPLES):
            await sayso.chat.answer(await sayso.chat.ask("My tickets?", by=f"person{number}"))
            await asyncio.sleep(0.1)
            began = time.monotonic()
            await client.call_tool("list_tickets")
            bare.append(time.monotonic() - began)
    yield later("An MCP read", median(ours), median(bare), most=0.015, beside="bare client")
