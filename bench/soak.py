"""10,000 turns, with duplicates, platform errors and a `kill -9` after every 1,000."""

import asyncio
import random
import time
from collections import Counter, defaultdict
from contextlib import suppress

from bench.figure import Figure, limit, ratio
from bench.rig import rig

TURNS, KILL_EVERY = 10_000, 1000
PEOPLE, TURNS_IN_THREAD = 100, 5
DUPLICATES, ERRORS = 0.1, 0.05
WINDOW_SECONDS = 1
"""A message that was opened this shortly before a kill may not have had its id stored."""
PATIENCE = 120


class Soak:
    def __init__(self, sayso):
        self.sayso, self.slack = sayso, sayso.chat
        self.ended = 0
        self.kills = []
        self.memory = []
        """For each life of the process, its megabytes halfway and at the end."""
        self._dice = random.Random(1)

    async def person(self, number):
        await asyncio.sleep(self._dice.uniform(0, 4))
        for _ in range(TURNS // PEOPLE // TURNS_IN_THREAD):
            thread = None
            for _ in range(TURNS_IN_THREAD):
                question = await self.sayso.ask(
                    thread=thread, by=f"person{number}", channel=f"room{number % 20}"
                )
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
        for life in range(TURNS // KILL_EVERY):
            self.memory.append([await self._megabytes_at((life + share) * KILL_EVERY) for share in (0.5, 1)])
            if self.ended < TURNS:
                await self.sayso.bot.kill()
                self.kills.append(time.monotonic())
                await self.sayso.bot.start()

    async def _megabytes_at(self, turns):
        while self.ended < turns:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return self.sayso.megabytes()

    def repeats(self):
        """Counts the messages beyond one for each answer, by their cause."""
        kept = {each.id for question in self.sayso.questions for each in self.copies(question)[-1:]}
        openings = defaultdict(list)
        for call in self.slack.calls:
            if call.method in ("chat.startStream", "chat.postMessage") and call.outcome in ("ok", "drop"):
                openings[call.args["thread_ts"]].append(call)
        return Counter(
            self._cause(call)
            for thread in {question.thread for question in self.sayso.questions}
            for message, call in zip(self.slack.sent(thread), openings[thread.ts], strict=True)
            if message.ts not in kept
        )

    def _cause(self, call):
        if call.outcome == "drop":
            return "unanswered"
        # The fake may get round to a call only after its sender has died.
        return "kill" if any(abs(kill - call.at) < WINDOW_SECONDS for kill in self.kills) else "other"


async def soak():
    """10,000 turns from 100 people; 10% come twice, 5% of Slack's calls fail, and a kill every 1,000."""
    async with rig(warm=False) as sayso:
        run = Soak(sayso)
        sayso.chat.retries, sayso.chat.retry_pause = PATIENCE, 1
        sayso.chat.fail_at_random(ERRORS, seed=1)
        await asyncio.gather(run.killer(), *map(run.person, range(PEOPLE)))
        await asyncio.sleep(5)
    lost, repeats = sum(not run.copies(question) for question in sayso.questions), run.repeats()
    yield limit(f"Soak of {len(sayso.questions):,} turns and {len(run.kills)} kills: lost", lost, str, most=0)
    yield Figure("Soak: repeated messages, opened just before a kill", str(repeats["kill"]))
    yield Figure(
        "Soak: repeated messages, where Slack took a call and never answered", str(repeats["unanswered"])
    )
    yield limit("Soak: other repeated messages", repeats["other"], str, most=0)
    megabytes = "{:.0f} MB".format
    first, last = run.memory[0][1], run.memory[-1][1]
    yield ratio(
        "Soak: memory after the last 1,000 turns", last, first, megabytes, most=1.1, beside="the first"
    )
    halfway, end = max(run.memory, key=lambda life: life[1] / life[0])
    yield ratio(
        "Soak: memory before a kill, at worst", end, halfway, megabytes, most=1.1, beside="500 turns earlier"
    )
