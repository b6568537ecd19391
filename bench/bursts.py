"""Many people at the same moment."""

import asyncio

from bench.figure import limit, ratio, s
from bench.rig import Shape, rig
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams

SLOW = Shape(400, 20)


async def crowd():
    """500 threads at once in one process, with answers of 20 s."""
    async with rig() as sayso:
        alone = await sayso.burst(1, SLOW)
        burst, peak = asyncio.create_task(sayso.burst(500, SLOW)), 0
        while not burst.done():
            peak = max(peak, sayso.megabytes())
            await asyncio.wait([burst], timeout=0.2)
        yield ratio("500 threads at once, all done", burst.result(), alone, s, most=1.5, beside="one answer")
        yield limit("500 threads: peak memory", peak, "{:.0f} MB".format, most=400)
        yield limit("500 threads: slowest ack", max(sayso.chat.ack_seconds), s, most=3)


async def limits():
    """100 questions at once in 20 channels, under each platform's real rate limits, from a cold start."""
    platforms = {
        "Slack": (FakeSlack(rate_tiers=True), lambda call: call.outcome),
        "Teams": (FakeTeams(rate_limits=True), lambda call: call.status),
    }
    for name, (chat, status) in platforms.items():
        async with rig(chat=chat, warm=False) as sayso:
            seconds = await sayso.burst(100)
        yield limit(f"100 questions under {name}'s limits, all complete and exact", seconds, s, most=20)
        yield limit(f"{name}: calls answered 429", [*map(status, chat.calls)].count(429), str, most=0)
