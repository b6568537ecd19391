"""A turn in memory: its stored state, the reply that it is writing, and the way to store the next step."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property, partial
from typing import Any, Literal

from pydantic import TypeAdapter

from bot import metrics, spend
from bot.automations.values import is_lane
from bot.chain import items
from bot.core import Core
from bot.draft import SOURCES, Draft, Reply, Status
from bot.inputs import INPUT, Asked, Commanded, Fired
from bot.model.events import Usage
from bot.reply.fences import close_fence
from bot.reply.plan import Written
from bot.reply.writer import Writer
from bot.turn.access import Access
from bot.turn.state import Progress, ThreadState
from bot.values import Thread
from bot.words import Words
from storage.database import patiently
from storage.records import AuditEntry, Event, Record, ResponseRecord
from storage.turns import Checkpoint, StoredTurn

_WRITTEN = TypeAdapter(list[Written])


class Interrupted(Exception):
    """The turn was stopped, or its time is up."""


class Run:
    access: Access
    """Set before the first step, from today's config: a recovered turn gets nothing that was taken away."""

    def __init__(self, core: Core, stored: StoredTurn, *, rescue: bool = False) -> None:
        self.core = core
        self.id = stored.id
        self.input = INPUT.validate_json(stored.input)
        self.person = self.input.person
        self.progress = Progress.model_validate_json(stored.progress) if stored.progress else Progress()
        state = ThreadState.read(stored.thread_state) if stored.thread_state else None
        self.state_was_damaged = bool(stored.thread_state and not state)
        # Of a damaged state it is not known what it was meant to forget, so it remembers nothing.
        self.state = state or ThreadState(
            thread=self.input.thread, since=(self.id - 1) * self.state_was_damaged
        )
        self.thread_id = stored.thread_id
        """Where the turn is queued."""
        self.in_lane = is_lane(stored.thread_id)
        """A firing that has no thread yet. It shows nothing, and its state is its own."""
        if self.in_lane:
            self.state = self.progress.carried or ThreadState(thread=self.input.thread, since=self.id - 1)
        if isinstance(self.input, Asked | Commanded) or (
            isinstance(self.input, Fired) and self.input.thread.external
        ):
            # The newest word on whether outsiders have joined. Other inputs carry an older copy.
            self.state.thread = self.input.thread
        self.thread = self.state.thread
        self.profile_name = core.config.profile_name(self.thread, self.person.id)
        self.profile = core.config.profiles[self.profile_name]
        self.words = Words(self.profile.locale_for(self.person))
        self.platform = core.platforms[self.thread.platform]
        self.stopped = stored.stopped_by is not None
        self.recovered = rescue or stored.version > 0 or stored.written is not None
        self.meters: list[spend.Meter] = []
        self.new_approval: dict[str, Any] | None = None
        self._was_waiting = self.state.approval is not None
        self._stored = stored
        self._written = _WRITTEN.validate_json(stored.written or "[]")
        self._version, self._thread_version = stored.version, stored.thread_version
        self._saved_state = stored.thread_state
        self._records: list[Record] = []
        self._first_text_at: float | None = None
        self._started = asyncio.get_running_loop().time()
        self._timeout: asyncio.Timeout | None = None

    @property
    def site(self) -> str:
        """Where the browser is, if this person may work there, or else their first site. They must have one."""
        sites = self.access.own_sites
        return self.state.site if self.state.site and self.state.site in sites else next(iter(sites))

    @property
    def timezone(self) -> str:
        """The speaker's own, where the platform tells it."""
        return self.person.timezone or self.profile.timezone

    # The reply

    @cached_property
    def writer(self) -> Writer:
        asker = self.person if self.person.kind == "member" else None
        reply_to = self.input.message.id if isinstance(self.input, Asked) else None
        return Writer(
            self.platform,
            self.core.pacer,
            self.thread,
            Reply(self.id, self.words.locale, asker, reply_to, self.progress.from_model),
            written=self._written,
            maybe_working=self.recovered or self.stopped or self._was_waiting,
            remember=self._remember,
            on_stop=self.stop,
            on_first_text=self._note_first_text,
        )

    @property
    def delivered(self) -> bool:
        return bool(self._written and self._written[-1].id)

    @property
    def moved(self) -> bool:
        return self.thread.id != self.thread_id

    def move_to(self, thread: Thread) -> None:
        """Out of a lane. The next step runs in that thread's queue."""
        self.thread, self.input = thread, self.input.model_copy(update={"thread": thread})

    async def _remember(self, written: list[Written]) -> None:
        self._written = written
        last = f"{self.thread.channel} {written[-1].id}" if written else ""
        ids = _WRITTEN.dump_json(written).decode()
        await patiently(partial(self.core.store.turns.remember_written, self.id, ids, last))

    def _note_first_text(self) -> None:
        self._first_text_at = time.time()
        metrics.FIRST_TEXT.observe(self._first_text_at - self._stored.created_at)

    def draft(self, streaming: str = "", state: Literal["working", "waiting", "done"] = "working") -> Draft:
        progress = self.progress
        return Draft(paragraphs(progress.text, streaming), (*progress.statuses,), (*progress.sources,), state)

    def show(self, streaming: str = "") -> None:
        self.progress.from_model = True
        if not self.in_lane:
            # Half a structured result is raw JSON.
            self.writer.show(self.draft("" if self.progress.task.result else streaming))

    def write_answer(self, text: str) -> None:
        progress, result = self.progress, self.progress.task.result
        if result is None or not text:
            self.write(text)
        elif progress.text or not (self.in_lane and result.is_quiet(text)):
            marks = " ".join(f"[{number}]" for number in range(1, len(progress.sources) + 1))
            self.write(paragraphs(result.as_fields(text, self.words), marks))

    def write(self, markdown: str) -> None:
        self.progress.text = paragraphs(self.progress.text, close_fence(markdown))

    def say(self, key: str, /, **values: object) -> None:
        self.write(self.words(key, **values))

    def set_status(self, status: Status) -> None:
        self.progress.statuses = [
            *({each.id: each for each in self.progress.statuses} | {status.id: status}).values()
        ]

    async def abandon(self) -> None:
        if "writer" in vars(self):
            await self.writer.abandon()

    # The chain

    def tell(self, text: str, visuals: list[items.Item] | None = None, *, shown: str | None = None) -> None:
        """Gives the model a message that a rebuilt chain must remember too.

        A rebuilt chain may answer anyone in the thread. If the text holds more than the thread does, give the part
        that it may remember as `shown`.
        """
        text = self.core.config.mask(text)
        self.state.chain = self.state.chain.with_items(items.user(text, visuals or ()))
        remembered = text if shown is None else self.core.config.mask(shown)
        self.progress.said = paragraphs(self.progress.said, remembered)

    def key_for(self, call_id: str) -> str:
        """Names the next call of this id. It is the same when the step runs again after a crash."""
        repeats = self.progress.call_ids.count(call_id)
        self.progress.call_ids.append(call_id)
        return f"{self.id}:{call_id}" + (f":{repeats}" if repeats else "")

    def end(self, status: Literal["done", "stopped", "failed"] = "done", error: str | None = None) -> None:
        """No more responses. Every call gets its output here, so the thread's next turn is never blocked."""
        self.close_calls("Not run: the turn ended first.")
        self.progress.phase, self.progress.status, self.progress.error = "finish", status, error
        if status == "failed":
            self.event("error", error or "")

    def close_calls(self, why: str) -> None:
        for call in self.state.chain.calls:
            self.state.chain = self.state.chain.answered(call, items.outputs(call, f"[Browser] {why}"))

    # Time

    @property
    def seconds(self) -> float:
        """How long this process has worked on the turn. Time spent queued or down does not count."""
        return asyncio.get_running_loop().time() - self._started

    @property
    def age(self) -> float:
        """Seconds since its input came."""
        return time.time() - self._stored.created_at

    def stop(self) -> None:
        self.stopped = True
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(0)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Around work that is safe to give up halfway."""
        if self.stopped or self.seconds >= self.profile.max_seconds:
            raise Interrupted
        timeout = self._timeout = asyncio.timeout_at(self._started + self.profile.max_seconds)
        try:
            async with timeout:
                yield
        except TimeoutError:
            if timeout.expired():
                raise Interrupted from None
            raise
        finally:
            self._timeout = None

    # Records

    def event(self, kind: str, text: str, screenshot: bytes | None = None) -> None:
        self._records.append(Event(self.id, kind, text, screenshot))

    def audit(self, kind: str, /, **detail: object) -> None:
        self._records.append(AuditEntry(kind, self.person.id, self.thread.id, self.id, detail))

    def audit_quoted(self, person_id: str) -> None:
        """Their words go into this thread's chain, though they started no turn. `sayso forget` needs to know."""
        self._records.append(AuditEntry("quoted", person_id, self.thread.id, self.id, {}))
        self.state.note_steering(person_id)

    def charge(self, response_id: str | None, usage: Usage) -> None:
        model = self.profile.model
        cost = spend.cost_of(self.core.config, model, usage)
        self.progress.cost += cost
        self._records.append(ResponseRecord(self.id, response_id, model, cost=cost, **vars(usage)))
        metrics.count_usage(self.profile_name, usage, cost)

    async def save(self) -> None:
        """Waits out a database that is down, since a response that was paid for may be at stake."""
        point = self._checkpoint()
        await patiently(partial(self.core.store.turns.save, point))
        self._version += 1
        if point.thread_state is not None:
            self._saved_state, self._thread_version = point.thread_state, (self._thread_version or 0) + 1
        self._records, self.new_approval = [], None

    def _checkpoint(self) -> Checkpoint:
        progress, state = self.progress, self.state.model_dump_json()
        turn: dict[str, Any] = {"profile": self.profile_name}
        if self.in_lane:
            progress.carried = self.state
            turn |= {"thread_id": self.thread.id, "input": self.input.model_dump_json()}
        if progress.phase == "done":
            turn |= progress.model_dump(include={"said", "answer", "status", "error"})
            turn |= {"progress": None, "first_text_at": self._first_text_at, "finished_at": time.time()}
            turn["reply"] = progress.on_record or (
                None if progress.text == progress.answer else progress.text
            )
            turn["sources"] = SOURCES.dump_json(progress.sources).decode() if progress.sources else None
        else:
            turn["progress"] = progress.model_dump_json()
        cost = sum(record.cost for record in self._records if isinstance(record, ResponseRecord))
        return Checkpoint(
            self.id,
            self._version,
            turn,
            self.thread.id,
            self._thread_version,
            None if self.in_lane or state == self._saved_state else state,
            self._records,
            spend.charges(self.core.config, self.profile_name, self.person.id, cost) if cost else (),
            self.new_approval,
        )


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
