"""Takes a turn from one phase to the next. Nothing else sets a phase."""

from dataclasses import replace

import structlog

from bot.process import metrics
from bot.tools.toolbox import Access, Toolbox
from bot.turn.delivery import Deliverer, Postponed
from bot.turn.spend import Caps
from bot.turn.steps import Steps, fail
from bot.turn.turn import Finish, MoveTo, Next, Respond, RunCalls, Turn
from storage.database import Conflict, DatabaseDown

log = structlog.get_logger()


class Phases:
    def __init__(self, toolbox: Toolbox, steps: Steps, delivery: Deliverer, caps: Caps) -> None:
        self._toolbox, self._steps, self._delivery, self._caps = toolbox, steps, delivery, caps

    async def advance(self, turn: Turn) -> Turn:
        """Takes one step, and returns the turn for the next. A fault in our own code ends it, with a word."""
        progress = turn.progress
        finishing = progress.phase == "finish"
        try:
            if (pending := progress.pending_state) and not turn.output.silent:
                progress.pending_state = None
                await turn.handler.enter_thread(turn, turn.input, pending)
            if finishing := progress.phase == "finish":
                await self._finish(turn)
            else:
                if progress.fallen_back and not turn.scope.fallen_back:
                    turn = replace(turn, scope=replace(turn.scope, fallen_back=True), access=Access())
                if not turn.access.offers:
                    turn = replace(turn, access=await self._toolbox.access(turn.scope))
                _go(turn, await self._steps.take(turn))
        except (Conflict, DatabaseDown, Postponed):
            raise
        except Exception as error:
            log.exception("a turn failed")
            if finishing:
                if not progress.card:
                    raise
                # The reply can still be closed without its card, which then expires unseen.
                turn.output.set_card(None)
            await give_up(turn, f"internal error: {type(error).__name__}")
        return turn

    def only_reads(self, turn: Turn) -> bool:
        """Whether the turn's next step runs calls of which none can change anything."""
        toolsets = map(self._toolbox.toolset, turn.conversation.chain.calls)
        return turn.progress.phase == "act" and all(each and each.concurrent for each in toolsets)

    async def _finish(self, turn: Turn) -> None:
        progress = turn.progress
        if progress.card and not progress.attached:
            # A step of its own, so that a crash in the reply does not post its files again.
            _go(turn, await self._delivery.post_card(turn, progress.card))
            return
        _go(turn, await turn.handler.before_reply(turn, turn.input))
        if turn.output.moved:
            return
        _go(turn, await self._delivery.close_reply(turn))
        await self._toolbox.rest(turn.context())
        _go(turn, await turn.handler.after_reply(turn, turn.input))
        await self._caps.warn_admins(turn)
        metrics.TURNS.labels(turn.scope.thread.platform, progress.status).inc()
        log.info(
            "turn finished", kind=turn.input.kind, **progress.model_dump(include={"status", "error", "steps"})
        )
        progress.phase = "done"


async def give_up(turn: Turn, error: str) -> None:
    _go(turn, await fail(turn, error))


def _go(turn: Turn, following: Next | None) -> None:
    progress = turn.progress
    match following:
        case Respond(by_fallback):
            progress.phase, progress.fallen_back = "respond", progress.fallen_back or by_fallback
        case RunCalls():
            progress.phase = "act"
        case MoveTo(thread):
            turn.output.move_to(thread)
        case Finish(status, error):
            turn.conversation.close_calls("Not run: the turn ended first.")
            progress.phase, progress.status, progress.error = "finish", status, error
            if status == "failed":
                turn.log.event("error", error or "")
