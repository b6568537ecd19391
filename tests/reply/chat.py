"""A platform in memory that holds the writer to the port's contract, and fails on demand."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field, replace

from bot.draft import Draft, Reply
from bot.platform import (
    Budget,
    CannotEdit,
    Limits,
    Page,
    StreamEnded,
    StreamOpen,
    Throttled,
    TooLong,
    Unavailable,
)
from bot.reply.pacer import Pacer
from bot.reply.writer import Writer
from bot.values import Person, Thread
from tests.reply.clock import now

ASKER = Person(id="test:ana", name="Ana")
LOST = "lost"
"""A fault: the write is applied, and its answer never arrives."""


def size(page):
    extras = (*(status.text for status in page.statuses), *(source.title for source in page.sources))
    return len(page.text.encode()) + sum(20 + len(extra.encode()) for extra in extras)


def no_budgets(channel):
    return {}


def slack_budgets(channel):
    tiers = {"start": 20, "stop": 20, "append": 100, "edit": 50}
    return {op: (Budget(op, count, 60),) for op, count in tiers.items()} | {"post": (Budget(channel, 1, 1),)}


def teams_budgets(channel):
    spans = ((7, 1), (8, 2), (60, 30), (1800, 3600))
    budgets = (*(Budget(channel, *span) for span in spans), Budget("tenant", 50, 1))
    return dict.fromkeys(("start", "append", "stop", "post", "edit"), budgets)


@dataclass
class Shown:
    id: str
    thread: str
    page: Page
    streaming: bool
    born: float
    changed: float = 0.0
    sequence: int = 1
    deleted: bool = False


@dataclass
class Call:
    op: str
    at: float
    page: Page | None = None
    error: Exception | None = None


@dataclass
class Answer:
    """A writer, and all that it told its owner."""

    writer: Writer = None
    remembered: list = field(default_factory=list)
    stops: int = 0
    first_texts: list = field(default_factory=list)

    async def remember(self, written):
        self.remembered.append(written)

    def stopped(self):
        self.stops += 1

    async def type(self, text, *, piece=5, pace=0.01, start=0, **more):
        for end in range(start + piece, len(text) + piece, piece):
            self.writer.show(Draft(text[:end], **more))
            await asyncio.sleep(pace)

    async def give(self, text, *, sources=(), **typing):
        await self.type(text, **typing)
        await self.writer.finish(Draft(text, sources=sources, state="done"))


class Chat:
    name = "test"

    def __init__(self, budgets=no_budgets, *, latency=lambda: 0.01, real_size=None, lifetime=300, **limits):
        defaults = Limits({}, size, 9000, can_stream=True, stream_seconds=240, after_stream="new_message")
        self._limits, self.budgets = replace(defaults, **limits), budgets
        self.latency, self.lifetime = latency, lifetime
        self.real_size = real_size or self._limits.max_size
        self.pacer = Pacer()
        self.messages, self.calls, self.states = [], [], defaultdict(lambda: "idle")
        self.faults = defaultdict(list)
        """By op: what the next calls do. An exception, LOST, or None to succeed."""
        self.fault = lambda write: self.faults[write.op].pop(0) if self.faults[write.op] else None
        self.escaped = self.over_budget = self._writing = 0
        self._arrivals = defaultdict(list)

    def answer(self, thread="t", channel="c", *, asker=ASKER, locale="en", written=(), remember=None, **more):
        answer = Answer()
        answer.writer = Writer(
            self,
            self.pacer,
            Thread(id=thread, channel=channel, kind="channel"),
            Reply(1, locale, asker),
            written=written,
            remember=remember or answer.remember,
            on_stop=answer.stopped,
            on_first_text=lambda: answer.first_texts.append(now()),
            **more,
        )
        return answer

    def pages(self, thread="t"):
        return [message.page for message in self.messages if message.thread == thread and not message.deleted]

    def texts(self, thread="t"):
        return [page.text for page in self.pages(thread)]

    def ops(self):
        return [call.op for call in self.calls]

    def assert_at_rest(self, thread="t", state="idle"):
        assert self.states[thread] == state
        assert not any(message.streaming for message in self.messages if message.thread == thread)
        assert sum(page.last for page in self.pages(thread)) == 1

    async def between_writes(self):
        while True:
            await asyncio.sleep(0.05)
            if not self._writing:
                await asyncio.sleep(0)
                return

    def limits(self, thread):
        return replace(self._limits, budgets=self.budgets(thread.channel))

    def escape(self, markdown, *, final):
        self.escaped += len(markdown)
        return (markdown if final else markdown.removesuffix("@")).replace("@here", "@ here")

    async def set_state(self, thread, state):
        self.calls.append(Call(state, now()))
        await asyncio.sleep(self.latency())
        self.states[thread.id] = state

    async def write(self, thread, write):
        call = Call(write.op, now(), write.page)
        self.calls.append(call)
        self._writing += 1
        await asyncio.sleep(self.latency())
        try:
            self._count(thread, write)
            return self._apply(thread, write)
        except Exception as error:
            call.error = error
            raise
        finally:
            await asyncio.sleep(self.latency())
            self._writing -= 1

    def _count(self, thread, write):
        for budget in self.budgets(thread.channel).get(write.op, ()):
            arrivals = self._arrivals[budget]
            if len(arrivals) >= budget.count and arrivals[-budget.count] > now() - budget.seconds:
                self.over_budget += 1
                raise Throttled(1)
            arrivals.append(now())

    def _apply(self, thread, write):
        page, op = write.page, write.op
        message = next((each for each in self.messages if each.id == write.message_id), None)
        self._check(write, message)
        fault = self.fault(write)
        if (
            message
            and message.streaming
            and (now() > message.born + self.lifetime or type(fault) is StreamEnded)
        ):
            message.streaming, self.states[thread.id] = False, "idle"
        if message and message.deleted and op == "edit":
            raise CannotEdit("deleted")
        if type(fault) is CannotEdit and not fault.locked:
            message.deleted = True
        if isinstance(fault, Exception):
            raise fault
        if op in ("append", "stop") and not message.streaming:
            raise StreamEnded("ended")
        if op == "edit" and message.streaming:
            raise StreamOpen("open")
        if op == "stop" and write.shown is None:
            page = message.page
        elif op in ("append", "stop"):
            assert write.shown == message.page, "a delta would be repeated or lost"
            assert page.text.startswith(message.page.text)
            assert {s.id for s in message.page.statuses} <= {s.id for s in page.statuses}
        if size(page) > self.real_size:
            raise TooLong("too_long")
        if message is None:
            message = Shown(str(len(self.messages)), thread.id, page, op == "start", now())
            self.messages.append(message)
        message.page, message.changed = page, now()
        if op in ("start", "stop"):
            message.streaming = op == "start"
            self.states[thread.id] = "working" if op == "start" else write.then
        if fault == LOST:
            raise Unavailable("timeout", maybe_applied=True)
        return message.id

    def _check(self, write, message):
        page = write.page
        assert (message is None) == (write.op in ("start", "post"))
        assert page.text.strip() or (page.statuses and not page.closed)
        assert not (page.closed and any(status.state == "running" for status in page.statuses))
        assert page.closed if page.last or write.op == "stop" else not page.sources
        assert not (page.closed and write.op in ("start", "append"))
        assert write.op != "start" or (self._limits.can_stream and write.reply.asker)
