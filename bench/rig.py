"""One bot in a process of its own, between a fake model and a fake platform that note when things happen."""

import asyncio
import random
import re
import sys
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.fakes import model as fake
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service

DELTA_CHARS = 4
"""About one token."""
_WORDS = "the a leave days policy team your for each year manager request is within and of to can office"


@dataclass(frozen=True)
class Shape:
    """How the model answers."""

    deltas: int = 400
    per_second: float | None = 100
    """None: all at once."""

    @property
    def seconds(self):
        return self.deltas / self.per_second


STANDARD = Shape()
INSTANT = Shape(20, None)


def prose(seed, length):
    """Paragraphs and lists with some bold in them, different for every seed."""
    dice, text = random.Random(seed), ""
    while len(text) < length:
        words = dice.choices(_WORDS.split(), k=dice.randint(6, 16))
        if dice.random() < 0.3 and len(text) < length - 200:
            words[3] = f"**{words[3]}**"
        text += " ".join(words).capitalize() + dice.choice([". ", ". ", ". ", ".\n\n", ".\n\n- "])
    return text[: length - 8].rstrip("-\n ").ljust(length - 1, "s") + "."


@dataclass
class Question:
    """Times are by `time.monotonic`."""

    answer: str
    shape: Shape
    thread: object = None
    asked_at: float = 0
    requested_at: float = 0
    first_delta_at: float = 0


@dataclass(frozen=True, kw_only=True)
class _FirstDelta(fake.Wait):
    question: Question

    async def hold(self):
        self.question.first_delta_at = time.monotonic()


class Baseline(Service):
    program = (sys.executable, "-P", Path(__file__).with_name("baseline.py"))


class Rig:
    def __init__(self, chat):
        self.chat = chat
        self.model = fake.ModelServer(self._script)
        self.bot = None
        self.questions = []
        self.reasons = False
        """Each answer follows an item of reasoning."""

    def _script(self, request):
        question = self.questions[int(re.findall(r"Question (\d+)", request.text)[-1])]
        question.requested_at = time.monotonic()
        pace = 1 / question.shape.per_second if question.shape.per_second else 0
        thought = [fake.Reasoning(prose(0, 1500))] if self.reasons else []
        return [
            *thought,
            _FirstDelta(question=question),
            fake.Say(question.answer, size=DELTA_CHARS, pace=pace),
        ]

    async def ask(self, shape=STANDARD, *, thread=None, **how):
        """Returns once the bot has acked."""
        number = len(self.questions)
        self.questions.append(question := Question(prose(number, shape.deltas * DELTA_CHARS), shape, thread))
        text = f"Question {number}: how many days of leave do I have?"
        question.asked_at = time.monotonic()
        if thread:
            await self.chat.reply(thread, text, **how)
        else:
            question.thread = await self.chat.ask(text, **how)
        return question

    async def answered(self, *questions, patience=120):
        """Waits until each answer stands in chat, finished and exact."""
        give_up = time.monotonic() + patience
        for question in questions:
            while not self._stands(question):
                assert time.monotonic() < give_up, f"no exact answer: {self.chat.shown(question.thread)}"
                await asyncio.sleep(0.05)

    def _stands(self, question):
        if self.chat.busy(question.thread):
            return False
        texts = [message.text for message in self.chat.shown(question.thread)]
        # Only the white space at a cut between two messages may differ.
        return question.answer in texts or (
            len(texts) > 1 and " ".join(texts).split() == question.answer.split()
        )

    async def play(self, shape=STANDARD, **how):
        await self.answered(question := await self.ask(shape, **how))
        return question

    async def burst(self, count, shape=STANDARD, *, channels=20):
        """So many people ask at the same moment. Returns the seconds until the last answer's last write."""
        began = time.monotonic()
        asking = (self.ask(shape, by=f"person{n}", channel=f"room{n % channels}") for n in range(count))
        await self.answered(*await asyncio.gather(*asking))
        return self.chat.calls[-1].at - began

    def writes(self, question):
        """When Slack got each write in the question's thread, from the question on."""
        calls = self.chat.called("chat.", question.thread)
        return [call.at for call in calls if call.at > question.asked_at]

    def cpu(self):
        """Seconds so far, in all of the bot's threads."""
        times = psutil.Process(self.bot.process.pid).cpu_times()
        return times.user + times.system

    def megabytes(self):
        return psutil.Process(self.bot.process.pid).memory_info().rss / 1e6


@asynccontextmanager
async def rig(kind=Service, chat=None, *, config="", warm=True, database=""):
    """Unless `chat` says otherwise, the platform is Slack over HTTP, with no rate tiers."""
    chat = chat or FakeSlack(quick=False)
    if kind is Baseline:
        # Sayso also listens to plain messages, so it gets each mention twice. The baseline need not.
        chat.copies = ("app_mention",)
    made = Rig(chat)
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-bench-"))
        await stack.enter_async_context(chat)
        await stack.enter_async_context(made.model)
        # A fork would share memory with its parent, and look smaller than it is.
        bot = kind(
            folder,
            made.model.url,
            config=config,
            env=chat.env | {"SAYSO_DATABASE_URL": database},
            forked=False,
        )
        made.bot = await stack.enter_async_context(bot)
        chat.connect(made.bot)
        for _ in range(3 * warm):
            await made.play(Shape(100, 400))
        yield made
        assert not (broken := chat.violations + made.model.violations), broken
