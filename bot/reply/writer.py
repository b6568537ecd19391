"""Shows the newest draft of one reply, as often as the platform's budgets allow."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence

from bot.draft import Draft, Reply
from bot.platform import (
    FindsReplies,
    Gone,
    Op,
    Platform,
    PlatformError,
    StoppedByUser,
    StreamOpen,
    Throttled,
    Unavailable,
    Written,
)
from bot.reply.message_ids import Recorder
from bot.reply.modes import Modes
from bot.reply.pacer import Pacer, Priority, Ticket, backoff
from bot.reply.pages import Paginator
from bot.reply.plan import Plan, Step, resting_state
from bot.reply.work_status import WorkStates
from bot.values import Thread
from bot.words import Words

PATIENCE = 300.0
"""Seconds that `finish` goes on trying while the platform accepts nothing."""
_STORE_SECONDS = 10.0


class Writer:
    def __init__(
        self,
        platform: Platform,
        pacer: Pacer,
        thread: Thread,
        reply: Reply,
        *,
        written: Sequence[Written] = (),
        maybe_wrote_since: float | None = None,
        maybe_working: bool = False,
        remember: Callable[[list[Written]], Awaitable[None]],
        on_stop: Callable[[], None] = lambda: None,
        on_first_text: Callable[[], None] = lambda: None,
    ) -> None:
        """Sets up a reply's writer. `written` is what `remember` was last given, if the turn is being recovered.

        With `maybe_wrote_since`, an earlier try may have died between its first post and the storing of its id.
        With `maybe_working`, an earlier turn or try may have left the thread's status on.
        """
        self._platform, self._pacer, self._thread, self._reply = platform, pacer, thread, reply
        self._look_since = None if written else maybe_wrote_since
        self._on_stop, self._on_first_text = on_stop, on_first_text
        self._limits = limits = platform.limits(thread)
        self._modes = Modes(platform.name, pacer, limits, reply)
        self._plan = Plan(
            Paginator(platform, limits, Words(reply.locale)), self._modes, limits, reply, written
        )
        self._recorder = Recorder(remember, reply.turn_id)
        self._states = WorkStates(platform, thread, working=maybe_working or bool(written))
        self._loop = asyncio.get_running_loop()
        self._task: asyncio.Task[None] | None = None
        self._wake = asyncio.Event()
        self._wants_draft = False
        self._draft = Draft()
        self._final = self._once = self._abandoned = self._text_shown = False
        self._ended: StoppedByUser | Gone | None = None
        self._wrote_at = self._answered_at = self._next_at = -math.inf
        self._retry_at: dict[Op, float] = {}
        self._failures, self._failing_since = 0, math.inf

    def show(self, draft: Draft) -> None:
        if self._final or self._abandoned:
            return
        self._draft = draft
        if self._task is None:
            self._task = self._loop.create_task(self._run())
            self._states.work(unless_streaming=self._modes.current == "stream")
        elif self._wants_draft:
            self._wake.set()

    async def finish(self, draft: Draft, *, once: bool = False) -> None:
        """Writes the final draft, until the platform has it all or somebody presses Stop. Raises `PlatformError`.

        With `once` the caller will come back, so an outage costs one call and is not waited for.
        """
        if self._abandoned:
            raise PlatformError("abandoned")
        self._draft, self._final, self._failing_since = draft, True, math.inf
        self._once = once
        self._states.hold()
        self._wake.set()
        try:
            if self._task and self._task.done() and (error := self._task.exception()):
                self._modes.fall_back("progress_failed", code=type(error).__name__)
            if self._task is None or self._task.done():
                self._task = self._loop.create_task(self._run())
            await self._task
        except (asyncio.CancelledError, Throttled, Unavailable) as error:
            if once or isinstance(error, asyncio.CancelledError):
                await self.abandon()
            raise
        finally:
            if not self._abandoned:
                await self._recorder.flush(_STORE_SECONDS)
                if not isinstance(self._ended, Gone):
                    await self._states.rest(resting_state(draft))
        if isinstance(self._ended, Gone):
            raise self._ended

    async def abandon(self) -> None:
        """Writes nothing more. An open stream is left for the recovered turn to close, so its id must be stored."""
        self._abandoned = True
        self._states.cancel()
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
        self._modes.release()
        await self._recorder.flush()

    async def _look_for_earlier_try(self) -> None:
        since, self._look_since = self._look_since, None
        if since is None or not isinstance(self._platform, FindsReplies):
            return
        if found := await self._platform.find_reply(self._thread, self._reply, since):
            self._plan.adopt(found)
            self._recorder.record(self._plan.written)

    async def _run(self) -> None:
        try:
            await self._look_for_earlier_try()
            while self._ended is None:
                if self._text_shown and not self._final and self._loop.time() < self._due():
                    # Deltas do not wake this sleep, so their number costs nothing.
                    await self._sleep(self._due())
                elif (step := self._next()) is None:
                    if self._final:
                        return
                    await self._sleep(min(self._plan.stream_ends_at, self._keepalive_at()), for_draft=True)
                elif self._loop.time() < (earliest := self._earliest(step)):
                    await self._sleep(earliest, for_draft=not self._text_shown)
                else:
                    await self._send(step)
        finally:
            self._modes.release()

    def _next(self) -> Step | None:
        now = self._loop.time()
        return self._plan.next(self._draft, now, final=self._final, keepalive=now >= self._keepalive_at())

    def _due(self) -> float:
        return min(self._next_at, self._plan.stream_ends_at)

    def _keepalive_at(self) -> float:
        seconds = self._limits.keepalive_seconds
        return (
            math.inf if seconds is None or self._plan.stream_ends_at == math.inf else self._wrote_at + seconds
        )

    def _priority(self, step: Step) -> Priority:
        if step.write.page.closed:
            return Priority.FINAL
        first_text = not self._text_shown and not step.layout.blank
        return Priority.NORMAL if first_text or step.message is None else Priority.PROGRESS

    def _earliest(self, step: Step) -> float:
        op = step.write.op
        earliest = self._retry_at.get(op, -math.inf)
        if op in ("append", "stop"):
            earliest = max(earliest, self._answered_at + self._limits.stream_gap)
        return max(earliest, self._due()) if self._priority(step) is Priority.PROGRESS else earliest

    async def _sleep(self, until: float, *, for_draft: bool = False) -> None:
        """Sleeps until a time. `finish` and a granted ticket always cut it short."""
        self._wake.clear()
        self._wants_draft = for_draft
        timer = self._loop.call_at(until + 0.001, self._wake.set) if until < math.inf else None
        try:
            await self._wake.wait()
        finally:
            self._wants_draft = False
            if timer:
                timer.cancel()

    def _ask(self, step: Step) -> Ticket:
        op, priority = step.write.op, self._priority(step)
        reservation = (
            self._modes.reserved.get(op) if step.message is None or priority is Priority.FINAL else None
        )
        return self._pacer.ask(self._limits.budgets.get(op, ()), priority, self._wake.set, reservation)

    async def _send(self, step: Step) -> None:
        ticket, used = self._ask(step), False
        try:
            while not ticket.granted:
                progress, ends_at = ticket.priority is Priority.PROGRESS, self._plan.stream_ends_at
                until = ends_at if ends_at > self._loop.time() else math.inf
                await self._sleep(until, for_draft=progress and not self._text_shown)
                # What came during the wait goes out in the same call.
                newer = self._next()
                if newer is None or newer.write.op != step.write.op:
                    return
                if not ticket.granted and self._priority(newer) < ticket.priority:
                    return
                step = newer
            await self._pacer.lease.held()
            used = True
            await self._attempt(step)
        finally:
            ticket.close(used=used)

    async def _attempt(self, step: Step) -> None:
        write, began, final = step.write, self._loop.time(), self._final
        self._states.writing(write)
        try:
            message_id = await self._platform.write(self._thread, write)
        except (StoppedByUser, Gone) as error:
            self._ended = error
            self._states.hold()
            self._on_stop()
        except PlatformError as error:
            self._failed(step, error, final=final)
        else:
            self._accepted(step, message_id, began)
        self._answered_at = self._loop.time()

    def _accepted(self, step: Step, message_id: str, began: float) -> None:
        write, limits = step.write, self._limits
        self._plan.accepted(step, message_id, began)
        self._states.wrote(write)
        if write.message_id is None:
            self._recorder.record(self._plan.written)
        if write.op != "stop" or write.shown:
            self._failures, self._failing_since = 0, math.inf
        interval = limits.stream_interval if write.op in ("start", "append") else limits.edit_interval
        self._wrote_at, self._next_at = began, began + (0 if write.page.closed else interval)
        if not self._text_shown and not step.layout.blank:
            self._text_shown = True
            self._on_first_text()

    def _failed(self, step: Step, error: PlatformError, *, final: bool) -> None:
        op, now = step.write.op, self._loop.time()
        self._failures += 1
        self._failing_since = min(self._failing_since, now)
        if isinstance(error, Throttled | Unavailable):
            delay = self._pacer.delay_after(error, self._limits.budgets.get(op, ()), self._failures)
            if self._once:
                raise error
            if isinstance(error, Unavailable) and error.maybe_applied:
                self._plan.maybe_applied(step)
            else:
                self._modes.fall_back(
                    "throttled" if isinstance(error, Throttled) else "unavailable", code=str(error)
                )
        else:
            self._plan.refused(step, error, final=final)
            # Other refusals lead to a different call, but this one can come round again and again.
            delay = backoff(self._failures) if isinstance(error, StreamOpen) and self._failures > 1 else 0
        self._retry_at[op] = now + delay
        if self._final and now + delay > self._failing_since + PATIENCE:
            raise error
