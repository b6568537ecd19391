"""Knows what each of a reply's messages shows, and so the one write that comes next. It does no I/O.

An error only corrects that knowledge. The next write then follows from it like any other, so there is no
separate path for retries, for a replaced draft or for recovery after a crash.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.draft import Draft, Reply
from bot.platform import (
    CannotEdit,
    Limits,
    Op,
    Page,
    PlatformError,
    StreamEnded,
    StreamOpen,
    TooLong,
    WorkState,
    Write,
    Written,
)
from bot.reply.modes import Modes
from bot.reply.pages import Cursor, Ending, Layout, Paginator, has_text

_ENDING_SOON = 5.0
_SMALLEST_SIZE = 100


@dataclass(eq=False, slots=True)
class _Message:
    id: str
    streaming: bool
    shown: Layout | None = None
    """The last write that was accepted, or may have been."""
    sure: bool = False
    """It shows exactly `shown`."""
    sequence: int = 0
    ends_at: float = math.inf
    """When its stream is too old. Minus infinity if, being over, it is to be followed by a new message."""
    halt: bool = False
    """Its stream must be stopped as it stands, and the message put right by an edit."""


@dataclass(frozen=True, slots=True)
class Step:
    write: Write
    layout: Layout
    message: _Message | None = field(repr=False)


def resting_state(draft: Draft) -> WorkState:
    return "waiting" if draft.state == "waiting" else "idle"


class Plan:
    def __init__(
        self, pages: Paginator, modes: Modes, limits: Limits, reply: Reply, written: Sequence[Written]
    ):
        self._pages, self._modes, self._limits, self._reply = pages, modes, limits, reply
        self._messages: list[_Message] = []
        self._cursors = [Cursor()]
        """One for each message up to the current one. Those before it are complete."""
        self._draft = Draft()
        self._completed: Draft | None = None
        """The draft whose last page was accepted."""
        self.adopt(written)

    def adopt(self, written: Sequence[Written]) -> None:
        """Takes on the messages of an earlier try, whatever they show."""
        self._messages += [_Message(each.id, each.streaming, halt=each.streaming) for each in written]

    @property
    def written(self) -> list[Written]:
        return [Written(id=message.id, streaming=message.streaming) for message in self._messages]

    @property
    def stream_ends_at(self) -> float:
        """When the first open stream runs out. Infinite while no stream is open."""
        return min((message.ends_at for message in self._messages if message.streaming), default=math.inf)

    def next(self, draft: Draft, now: float, *, final: bool, keepalive: bool = False) -> Step | None:
        """The next write, which need not be sent. None when the messages show all that they can."""
        self._take(draft, final=final)
        while True:
            index = len(self._cursors) - 1
            for number, each in enumerate(self._messages):
                if each.streaming and (each.halt or not each.sure or number != index):
                    return self._halt(each)
            if self._completed is draft:
                return self._clear(self._messages[index + 1 :])
            message = self._messages[index] if index < len(self._messages) else None
            layout = self._lay(message, now, final=final)
            if layout is None:
                continue
            step = self._step(message, layout, keepalive) if message else self._open(layout, final=final)
            if step or not layout.page.closed:
                return step
            if layout.page.last:
                self._completed = draft
            elif message or layout.blank:
                self._move_on(message, layout)
            else:
                return None

    def accepted(self, step: Step, message_id: str, began: float) -> None:
        op, message = step.write.op, step.message
        if message is None:
            message = _Message(message_id, streaming=op == "start")
            if message.streaming:
                message.ends_at = began + self._limits.stream_seconds
            self._messages.append(message)
        message.sequence = step.write.sequence
        message.shown, message.sure = step.layout, op != "stop" or step.write.shown is not None
        if op == "stop":
            self._stream_closed(message)
        if step.layout.page.last:
            self._completed = self._draft
        elif step.layout.page.closed and self._is_current(step):
            self._move_on(message, step.layout)
        message.halt = False

    def maybe_applied(self, step: Step) -> None:
        message = step.message
        self._modes.fall_back(f"{step.write.op}_unanswered")
        if message:
            message.shown, message.sure, message.sequence = step.layout, False, step.write.sequence

    def refused(self, step: Step, error: PlatformError, *, final: bool) -> None:
        """Plans another way after a write was refused, or raises the error if there is none."""
        op, message, code = step.write.op, step.message, str(error)
        if isinstance(error, TooLong) and op != "stop":
            self._modes.fall_back("too_long", code=code)
            self._pages.max_size = min(self._pages.max_size, self._limits.size(step.write.page)) * 3 // 4
            if self._pages.max_size < _SMALLEST_SIZE:
                raise error
        elif message and op in ("append", "stop"):
            self._stream_refused(message, step, error)
        elif message and isinstance(error, StreamOpen):
            self._modes.fall_back("stream_open", code=code)
            message.streaming, message.sure = True, False
        elif op == "start":
            self._modes.fall_back("stream_refused", to="edits", code=code)
        elif message and (final or isinstance(error, CannotEdit)):
            self._modes.fall_back("cannot_edit", to="post", code=code)
            self._give_up(message, locked=isinstance(error, CannotEdit) and error.locked)
        elif final:
            raise error
        else:
            self._modes.fall_back(f"{op}_refused", to="post", code=code)

    def _take(self, draft: Draft, *, final: bool) -> None:
        before = self._draft.text
        if not draft.text.startswith(before):
            if not final and before.startswith(draft.text):
                # A second try often begins like the first. Until it differs, there is nothing to mend.
                draft = replace(draft, text=before)
            else:
                self._rewind(draft)
        self._draft = draft

    def _rewind(self, draft: Draft) -> None:
        def stands(end: int) -> bool:
            return draft.text[:end] == self._draft.text[:end]

        while len(self._cursors) > 1 and not stands(self._cursors[-1].offset):
            self._cursors.pop()
        if not stands(self._cursors[0].offset):
            self._cursors = [Cursor()]
        for message in self._messages:
            if message.shown and not stands(message.shown.end):
                self._modes.fall_back("text_replaced")
                message.shown = replace(message.shown, end=0)
                message.halt, message.ends_at = message.streaming, math.inf

    def _lay(self, message: _Message | None, now: float, *, final: bool) -> Layout | None:
        """Lays out the current message. None if something else has to happen first."""
        draft, cursor = self._draft, self._cursors[-1]
        if message is None:
            if final and len(self._cursors) > 1 and not has_text(draft, cursor.resumed(draft).offset):
                # Nothing came after a roll-over, so the message before is the one that ends the reply.
                earlier = self._pages.lay(draft, self._cursors[-2], final=True)
                if earlier and earlier.page.last:
                    self._cursors.pop()
                    return None
            return self._pages.lay(draft, cursor, final=final)
        ending = self._ending(message, now, final=final)
        if ending == "now" and self._limits.after_stream == "edits":
            self._modes.fall_back("stream_too_old", to="edits")
            message.halt = True
            return None
        keep = message.shown if message.streaming or ending == "past" else None
        layout = self._pages.lay(draft, cursor, final=final, keep=keep, ending=ending)
        if layout and (not keep or not message.streaming or layout.page.text.startswith(keep.page.text)):
            return layout
        self._modes.fall_back("cannot_append")
        message.halt = message.streaming
        message.ends_at = -math.inf if ending == "now" else math.inf
        return None

    def _ending(self, message: _Message, now: float, *, final: bool) -> Ending:
        if not message.streaming:
            if message.shown is None or message.shown.blank:
                # With no words yet, the message may as well take the answer by edits.
                message.ends_at = math.inf
            return "past" if message.ends_at == -math.inf else "no"
        if final or now < message.ends_at - _ENDING_SOON:
            return "no"
        if now >= message.ends_at:
            return "now"
        return "soon" if self._limits.after_stream == "new_message" else "no"

    def _open(self, layout: Layout, *, final: bool) -> Step | None:
        page = layout.page
        if (layout.blank or not page.text.strip()) and not (page.statuses or page.sources):
            return None
        if page.closed:
            return self._write("post", None, layout) if final or self._modes.current != "post" else None
        mode = self._modes.choose()
        return None if mode == "post" else self._write("start" if mode == "stream" else "post", None, layout)

    def _step(self, message: _Message, layout: Layout, keepalive: bool) -> Step | None:
        page, shown = layout.page, message.shown.page if message.shown and message.sure else None
        if page.closed and message.streaming:
            return self._write("stop", message, layout)
        if shown and message.ends_at == -math.inf and page.closed and not page.last:
            shown = replace(shown, closed=True)
        if shown and replace(shown, text=shown.text.rstrip()) == replace(page, text=page.text.rstrip()):
            return self._write("append", message, layout) if keepalive and message.streaming else None
        if message.streaming:
            return self._write("append", message, layout)
        if not page.closed and (self._modes.current == "post" or not (page.text.strip() or page.statuses)):
            return None
        return self._write("edit", message, layout)

    def _halt(self, message: _Message) -> Step:
        message.halt = True
        # After a crash, the draft is the best guess at what was shown. A platform may want that repeated.
        guess = None if message.shown else self._pages.lay(self._draft, self._cursors[-1], final=False)
        layout = message.shown or guess or Layout(Page(), 0, blank=True)
        page = self._pages.halted(layout.page)
        return self._write("stop", message, replace(layout, page=page))

    def _clear(self, surplus: Sequence[_Message]) -> Step | None:
        if not surplus:
            return None
        layout = Layout(self._pages.surplus(), 0, blank=True)
        stale = (message for message in surplus if not (message.sure and message.shown == layout))
        return next((self._write("edit", message, layout) for message in stale), None)

    def _write(self, op: Op, message: _Message | None, layout: Layout) -> Step:
        then = resting_state(self._draft) if layout.page.last else "working"
        if message is None:
            return Step(Write(op, self._reply, layout.page, then=then), layout, None)
        shown = message.shown.page if message.shown and message.sure else None
        write = Write(op, self._reply, layout.page, message.id, shown, message.sequence + 1, then)
        return Step(write, layout, message)

    def _is_current(self, step: Step) -> bool:
        index = len(self._cursors) - 1
        return step.message is None or (step.message is self._messages[index] and not step.message.halt)

    def _move_on(self, message: _Message | None, layout: Layout) -> None:
        cursor = self._pages.after(self._draft, self._cursors[-1], layout)
        if message is None:
            self._cursors.pop()
        else:
            message.ends_at = math.inf
        self._cursors.append(cursor)
        self._modes.release()

    def _stream_closed(self, message: _Message) -> None:
        message.streaming = False
        self._modes.release()

    def _stream_refused(self, message: _Message, step: Step, error: PlatformError) -> None:
        code = str(error)
        if isinstance(error, StreamEnded):
            goes_on = self._limits.after_stream == "new_message"
            self._modes.fall_back("stream_ended", to=None if goes_on else "edits", code=code)
            self._stream_closed(message)
            if goes_on and not message.halt:
                message.ends_at = -math.inf
            message.halt = False
            return
        self._modes.fall_back(
            f"{step.write.op}_refused", to=None if isinstance(error, TooLong) else "edits", code=code
        )
        # Each stop asks for less: first without new text, then with nothing at all, then an edit is tried.
        if not message.halt:
            message.halt = True
        elif message.sure:
            message.sure = False
        else:
            self._stream_closed(message)
            message.halt = False

    def _give_up(self, message: _Message, *, locked: bool) -> None:
        """Stops writing to a message. A locked one keeps what it shows, so the next carries on from there."""
        index, shown = self._messages.index(message), message.shown
        del self._messages[index]
        if (
            locked
            and index == len(self._cursors) - 1
            and shown
            and shown.end > self._cursors[-1].offset
            and message.sure
        ):
            # Earlier messages are complete, and no rewind could keep them in order with this one.
            self._cursors = [self._pages.after(self._draft, self._cursors[-1], shown)]
            del self._messages[:index]
