"""How a reply is delivered, chosen by the budget that is left."""

from typing import Literal

import structlog

from bot.draft import Reply
from bot.platform import Budget, Limits, Op
from bot.process import metrics
from bot.reply.pacer import LONG_SPAN, Pacer, Reservation

Mode = Literal["stream", "edits", "post"]

log = structlog.get_logger()


class Modes:
    """A reply's mode, and the places that it has reserved to open and close its current message."""

    def __init__(self, platform: str, pacer: Pacer, limits: Limits, reply: Reply) -> None:
        self.current: Mode = "stream" if limits.can_stream and reply.asker else "edits"
        self.reserved: dict[Op, Reservation] = {}
        self._platform, self._pacer, self._limits, self._turn_id = platform, pacer, limits, reply.turn_id

    def choose(self) -> Mode:
        """Picks the mode for a new message. It only ever steps down: from streaming to edits to one post."""
        if self.current == "stream" and not self._reserve("start", "stop"):
            self.fall_back("no_stream_budget", to="edits")
        if self.current == "edits" and not self._reserve("post", "edit"):
            self.fall_back("no_edit_budget", to="post")
        return self.current

    def fall_back(self, reason: str, *, to: Mode | None = None, code: str = "") -> None:
        if to and self.current not in (to, "post"):
            self.current = to
        metrics.FALLBACKS.labels(self._platform, reason).inc()
        log.info(
            "a reply took a second-best way",
            turn=self._turn_id,
            reason=reason,
            mode=self.current,
            code=code,
        )

    def release(self) -> None:
        while self.reserved:
            self.reserved.popitem()[1].release()

    def _reserve(self, opening: Op, closing: Op) -> bool:
        if closing in self.reserved:
            return True
        self.release()
        wanted = {op: self._limits.budgets.get(op, ()) for op in (opening, closing)}
        if opening == "start" and self._limits.one_stream_per:
            # No call draws on this budget: holding its only place is the right to stream.
            wanted["append"] = (Budget(f"stream:{self._limits.one_stream_per}", 1, LONG_SPAN),)
        for op, budgets in wanted.items():
            reservation = self._pacer.reserve(budgets)
            if reservation is None:
                self.release()
                return False
            self.reserved[op] = reservation
        return True
