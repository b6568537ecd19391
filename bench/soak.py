"""10,000 turns, with duplicates, platform errors and a `kill -9` after every 1,000."""

import asyncio
import random
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress

from bench.figure import Figure, limit, ratio
from bench.rig import rig

TURNS, KILL_EVERY = 10_000, 1000
PEOPLE, TURNS_IN_THREAD = 100, 5
DUPLICATES, ERRORS = 0.1, 0.05
WINDOW_SECONDS = 0.5
"""A message that was opened this shortly before a kill may not have had its id stored."""
PATIENCE = 120
WARM_TURNS = 2000
"""By then every bounded cache is full."""


class Soak:
    def __init__(self, sayso):
        self.sayso, self.slack = sayso, sayso.chat
        self.ended = 0
        self.kills = []
        self._dice = random.Random(1)
        self.slack.retries, self.slack.retry_pause = PATIENCE, 1
        self.slack.fail_at_random(ERRORS, seed=1)

    async def person(self, number):
        await asyncio.sleep(self._dice.uniform(0, 4))
        for _ in range(TURNS // PEOPLE // TURNS_IN_THREAD):
            thread = None
            for _ in range(TURNS_IN_THREAD):
                where = {"thread": thread} if thread else {"channel": f"room{number % 20}"}
                question = await self.sayso.ask(by=f"person{number}", **where)
                thread = question.thread
                if self._dice.random() < DUPLICATES:
                    await self.slack.redeliver(thread)
                with suppress(TimeoutError):
                    async with asyncio.timeout(PATIENCE):
                        await asyncio.sleep(question.shape.seconds)
                        while not self.copies(question):  # noqa: ASYNC110 - the fake has no event for it
                            await asyncio.sleep(0.25)
                self.ended += 1

    def copies(self, question):
        """The finished messages that hold exactly its answer."""
        return [
            each
            for each in self.slack.shown(question.thread)
            if each.rateable and each.text == question.answer
        ]

    async def killer(self):
        for turns in range(KILL_EVERY, TURNS, KILL_EVERY):
            await self.reached(turns)
            await self.sayso.bot.kill()
            self.kills.append(time.monotonic())
            await self.sayso.bot.start()

    async def reached(self, turns):
        while self.ended < turns:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def repeats(self):
        """The thread and the cause of each message beyond one for an answer."""
        kept = {each.id for question in self.sayso.questions for each in self.copies(question)[-1:]}
        openings = defaultdict(list)
        for call in self.slack.calls:
            if call.method in ("chat.startStream", "chat.postMessage") and call.outcome in ("ok", "drop"):
                openings[call.args["thread_ts"]].append(call)
        return [
            (thread, self._cause(call))
            for thread in self.threads
            for message, call in zip(self.slack.sent(thread), openings[thread.ts], strict=True)
            if message.ts not in kept
        ]

    @property
    def threads(self):
        return {question.thread for question in self.sayso.questions}

    def _cause(self, call):
        if call.outcome == "drop":
            return "unanswered"
        # The fake may get round to a call only after its sender has died.
        offset = min((call.at - kill for kill in self.kills), key=abs)
        if abs(offset) < WINDOW_SECONDS:
            return "kill"
        print(f"A repeat's first copy was opened {offset:+.2f} s from the nearest kill.", file=sys.stderr)
        return "other"


async def soak():
    """10,000 turns from 100 people; 10% come twice, 5% of Slack's calls fail, and a kill every 1,000."""
    async with rig(warm=False) as sayso:
        run = Soak(sayso)
        await asyncio.gather(run.killer(), *map(run.person, range(PEOPLE)))
        await asyncio.sleep(5)
    lost, repeated = sum(not run.copies(question) for question in sayso.questions), run.repeats()
    repeats = Counter(cause for _, cause in repeated)
    yield limit(f"Soak of {len(sayso.questions):,} turns and {len(run.kills)} kills: lost", lost, str, most=0)
    yield Figure("Soak: repeated messages, opened just before a kill", str(repeats["kill"]))
    yield Figure(
        "Soak: repeated messages, where Slack took a call and never answered", str(repeats["unanswered"])
    )
    yield limit("Soak: other repeated messages", repeats["other"], str, most=0)
    # A repeat's first copy has no stored id, so nobody can close its stream.
    stuck = sum(map(sayso.chat.busy, run.threads - {thread for thread, _ in repeated}))
    yield limit("Soak: other threads left with an open stream or status", stuck, str, most=0)


async def memory():
    """The same 10,000 turns and errors in one process, since each kill would hide a leak."""
    async with rig(warm=False) as sayso:
        run = Soak(sayso)

        async def size_after(turns):
            await run.reached(turns)
            return sayso.megabytes()

        warm, last, *_ = await asyncio.gather(
            size_after(WARM_TURNS), size_after(TURNS), *map(run.person, range(PEOPLE))
        )
    measure, beside = f"Memory after {TURNS:,} turns without a restart", f"after {WARM_TURNS:,}"
    yield ratio(measure, last, warm, "{:.0f} MB".format, most=1.05, beside=beside)
