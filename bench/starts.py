"""How long it takes until Sayso is of use."""

import asyncio
import time
from statistics import median

from bench.figure import ratio, s
from bench.rig import INSTANT, Baseline, rig

ROUNDS = 5


async def _restart(made):
    await made.bot.stop()
    began = time.monotonic()
    made.bot.process = await made.bot.spawn(made.bot.command, made.bot.folder / "service.log")
    while not await made.bot.ready():  # noqa: ASYNC110 - a process that starts has no event for it
        await asyncio.sleep(0.02)
    ready = time.monotonic() - began
    question = await made.play(INSTANT)
    return ready, made.writes(question)[-1] - began


async def _help(made):
    began = time.monotonic()
    assert (await made.bot.run("--help"))[0] == 0
    return time.monotonic() - began


async def start():
    """A restart with Slack alone, and `sayso --help`, by turns with the baseline's start."""
    async with rig(warm=False) as sayso, rig(Baseline, warm=False) as baseline:
        rounds = []
        for _ in range(ROUNDS):
            ours = await _restart(sayso)
            # What it loads after it is ready must not slow the others.
            await asyncio.sleep(2)
            rounds.append((*ours, *await _restart(baseline), await _help(sayso)))
    ready, answered, their_ready, their_answer, helped = map(median, zip(*rounds, strict=True))
    yield ratio("Start to ready, with Slack alone", ready, their_ready, s, most=1.5)
    yield ratio("Start to the first answer", answered, their_answer, s)
    yield ratio("`sayso --help`", helped, their_ready, s, most=0.3, beside="baseline's start")
