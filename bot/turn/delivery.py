"""A turn's last writes, and its wait for a platform that is down."""

import random

import structlog

from bot.approvals.asking import Asking
from bot.draft import Draft
from bot.platform import PlatformError, Throttled, Unavailable
from bot.turn.turn import Finish, Turn
from storage.turns import Turns

log = structlog.get_logger()

WAIT_SECONDS = 24 * 3600
"""From a turn's input until its reply is given up."""
_SHORTEST_PAUSE = 2
_LONGEST_PAUSE = 60


class Postponed(Exception):
    """The platform is down. The turn leaves memory, and takes its last step again as it would after a crash."""

    def __init__(self, cause: str, seconds: float) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Deliverer:
    """Both methods raise `Postponed`, and return a new ending for the turn if they change it."""

    def __init__(self, asking: Asking, turns: Turns) -> None:
        self._asking, self._turns = asking, turns

    async def post_card(self, turn: Turn, approval_id: str) -> Finish | None:
        try:
            if await self._asking.post(turn.context(), approval_id, turn.progress.screenshot):
                turn.output.note_card_posted()
                return None
            ending = Finish("stopped") if turn.deadline.stopped else None
        except PlatformError as error:
            ending = _postpone_or_give_up(turn, error)
        turn.output.set_card(None)
        return ending

    async def close_reply(self, turn: Turn) -> Finish | None:
        output = turn.output
        if turn.progress.card:
            # Not in the card's own step: release 0.1 stores that without the sentence, and adds it here.
            await self._asking.say_waiting(output, turn.progress.card)
        output.settle_statuses("failed" if turn.progress.status == "failed" else "done")
        if output.silent:
            return None
        draft = output.draft(state="waiting" if turn.conversation.state.approval else "done")
        if not output.delivered() and turn.deadline.stopped and await self._turns.is_withdrawn(turn.id):
            # Its question has been deleted.
            draft = Draft(state=draft.state)
        try:
            # The writer that showed the answer growing rides out a short outage by itself.
            await output.writer.finish(draft, once=turn.recovered and _can_wait(turn))
        except PlatformError as error:
            return _postpone_or_give_up(turn, error)
        return None


def _postpone_or_give_up(turn: Turn, error: PlatformError) -> Finish:
    is_outage = isinstance(error, Throttled | Unavailable)
    if is_outage and _can_wait(turn):
        pause = min(max(turn.age / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        raise Postponed(str(error), pause * random.uniform(0.5, 1)) from error
    log.error("the reply was not delivered", error=str(error))
    return Finish("stopped" if is_outage and turn.deadline.stopped else "failed", f"not delivered: {error}")


def _can_wait(turn: Turn) -> bool:
    # A platform can fail on one reply for good, and a stop is then the way to free the thread.
    return not turn.deadline.stopped and turn.age < WAIT_SECONDS
