"""A turn's last write, and its wait for a platform that is down."""

import random

import structlog

from bot.draft import Draft
from bot.platform import PlatformError, Throttled, Unavailable
from bot.turn.run import Run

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


async def question_was_deleted(run: Run) -> bool:
    return run.stopped and await run.core.store.turns.is_withdrawn(run.id)


async def finish_reply(run: Run) -> None:
    """Raises `PlatformError`."""
    draft = run.draft(state="waiting" if run.state.approval else "done")
    if not run.delivered and await question_was_deleted(run):
        draft = Draft(state=draft.state)
    # The writer that showed the answer growing rides out a short outage by itself.
    await run.writer.finish(draft, once=run.recovered and _can_wait(run))


def postpone_or_give_up(run: Run, error: PlatformError) -> None:
    is_outage = isinstance(error, Throttled | Unavailable)
    if is_outage and _can_wait(run):
        pause = min(max(run.age / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        raise Postponed(str(error), pause * random.uniform(0.5, 1)) from error
    log.error("the reply was not delivered", error=str(error))
    run.end("stopped" if is_outage and run.stopped else "failed", f"not delivered: {error}")


def _can_wait(run: Run) -> bool:
    # A platform can fail on one reply for good, and a stop is then the way to free the thread.
    return not run.stopped and run.age < WAIT_SECONDS
