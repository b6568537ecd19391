"""What one answer costs: alone, among others, when it is long, and during somebody's flood."""

import asyncio
import time
from dataclasses import replace
from statistics import median

from bench.figure import later, limit, ms, ratio, s
from bench.rig import DELTA_CHARS, STANDARD, Baseline, Shape, rig
from bot.config import Config
from tests.fakes.slack import FakeSlack
from tests.harness.postgres import Postgres

SAMPLES = 15
ROUNDS = 3
FLOOD_SECONDS, FLOOD_PER_SECOND = 10, 100


async def _one_by_one(bot, delay):
    await asyncio.sleep(delay)
    cpu, calls = bot.cpu(), len(bot.chat.calls)
    questions = [await bot.play() for _ in range(SAMPLES)]
    return {
        "text": median(bot.writes(each)[0] - each.first_delta_at for each in questions),
        "request": median(each.requested_at - each.asked_at for each in questions),
        "calls": (len(bot.chat.calls) - calls) / SAMPLES,
        "cpu": (bot.cpu() - cpu) / SAMPLES,
    }


async def single(database=""):
    """One answer at a time. The bots run half an answer apart, so both meet the same machine."""
    async with rig(database=database) as sayso, rig(Baseline) as baseline:
        ours, theirs = await asyncio.gather(
            _one_by_one(sayso, 0), _one_by_one(baseline, STANDARD.seconds / 2)
        )
    yield ratio("First delta to first text in chat", ours["text"], theirs["text"], ms, most=0.1)
    yield ratio("Event to model request", ours["request"], theirs["request"], ms, most=5)
    yield ratio("Platform calls per answer", ours["calls"], theirs["calls"], "{:.1f}".format, most=1)
    yield ratio("CPU per answer, one at a time", ours["cpu"], theirs["cpu"], ms, most=1)


async def fifty(database=""):
    """50 threads at once, in rounds that alternate between the bots."""
    async with rig(database=database) as sayso, rig(Baseline) as baseline:
        seconds, cpu = {sayso: [], baseline: []}, {sayso: [], baseline: []}
        for bot in [sayso, baseline] * ROUNDS:
            before = bot.cpu()
            seconds[bot].append(await bot.burst(50))
            # What a bot does after its last write counts too.
            await asyncio.sleep(0.5)
            cpu[bot].append((bot.cpu() - before) / 50)
    yield ratio("50 threads at once, all done", *map(median, seconds.values()), s, most=1.1)
    yield ratio("CPU per answer, 50 at once", *map(median, cpu.values()), ms, most=0.8)


async def postgres():
    """`single` and `fifty` on PostgreSQL, as a replica runs. The server's own CPU is not counted."""
    async with Postgres() as cluster:
        for row in (single, fifty):
            async for figure in row(await cluster.database()):
                yield replace(figure, measure=f"PostgreSQL: {figure.measure}")


async def length():
    """Ten times the text, at 1,000 deltas a second."""
    cpu = []
    async with rig() as sayso:
        for characters, times in ((100_000, 1), (10_000, 5)):
            before = sayso.cpu()
            for _ in range(times):
                await sayso.play(Shape(characters // DELTA_CHARS, 1000))
            cpu.append((sayso.cpu() - before) / times)
    yield ratio("CPU for an answer of 100,000 characters", *cpu, ms, most=10, beside="10,000")


async def _spaced(count, seconds, ask):
    began, asking = time.monotonic(), []
    for number in range(count):
        await asyncio.sleep(began + number * seconds / count - time.monotonic())
        asking.append(asyncio.create_task(ask(number)))
    return await asyncio.gather(*asking)


async def _bystanders(flood_size):
    async with rig(chat=FakeSlack(rate_tiers=True)) as sayso:
        others, flooded = await asyncio.gather(
            _spaced(10, FLOOD_SECONDS, lambda n: sayso.play(by=f"person{n}", channel=f"room{n}")),
            _spaced(flood_size, FLOOD_SECONDS, lambda _: sayso.ask(by="ben")),
        )
        first, last = (median(sayso.writes(each)[n] - each.asked_at for each in others) for n in (0, -1))
        return first, last, sum(bool(each.requested_at) for each in flooded)


async def flood():
    """One person sends 1,000 messages in 10 s, under Slack's real tiers, while ten others ask."""
    calm_first, calm_last, _ = await _bystanders(0)
    first, last, taken = await _bystanders(FLOOD_SECONDS * FLOOD_PER_SECOND)
    cap = Config.model_fields["messages_per_minute"].default
    yield limit("Flood of 1,000 messages: those that reach the model", taken, str, most=cap)
    yield later("Flood: other people's first text", first, calm_first, most=0.03, beside="no flood")
    yield ratio("Flood: other people's whole answer", last, calm_last, s, most=1.05, beside="no flood")
