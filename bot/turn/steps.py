"""The steps that work towards an answer. Each returns what comes next, and is safe to run again after a crash."""

from bot.model.events import PolicyStop
from bot.tools.deadline import Interrupted
from bot.turn.calls import Calls, TurnEnds, after_calls
from bot.turn.decision import Decisions
from bot.turn.recovery import Recovery
from bot.turn.resets import Resets
from bot.turn.respond import Responder
from bot.turn.turn import Finish, Next, Respond, Turn

_STAFF_ONLY = "staff only"
"""The grant of a thread that no outsider reads."""


class Steps:
    def __init__(
        self, responder: Responder, recovery: Recovery, calls: Calls, decisions: Decisions, resets: Resets
    ) -> None:
        self._responder, self._recovery, self._calls = responder, recovery, calls
        self._decisions, self._resets = decisions, resets

    async def take(self, turn: Turn) -> Next:
        try:
            return await self._take(turn)
        except TurnEnds as early:
            await turn.handler.abort(turn, turn.input)
            return early.ending
        except PolicyStop as stop:
            return await self._recovery.give_up(turn, stop.failed)
        except Interrupted as interrupted:
            await turn.handler.abort(turn, turn.input)
            if not turn.deadline.stopped:
                turn.output.say(interrupted.words)
                return Finish("failed", "out of time")
            turn.output.say("turn.stopped")
            turn.conversation.tell_model(
                "[The work on this was stopped. Do not take it up again unless someone asks.]"
            )
            return Finish("stopped")

    async def _take(self, turn: Turn) -> Next:
        phase, conversation = turn.progress.phase, turn.conversation
        if await self._empty_if_grants_were_lost(turn) and turn.progress.prompt_text:
            phase = "respond"
        if conversation.state.erased:
            await conversation.rebuild("erased")
        if phase == "act":
            await self._calls.run_all(turn)
            return after_calls(turn)
        if phase == "begin":
            # Left by a turn that was given up with its calls open.
            conversation.close_calls("It is not known how much of this ran.")
            await self._decisions.settle_orphan(turn)
            if (following := await turn.handler.begin(turn, turn.input)) != Respond():
                return following
        # In the same step as the beginning, because a checkpoint between them would only delay the first word.
        return await self._responder.respond(turn)

    async def _empty_if_grants_were_lost(self, turn: Turn) -> bool:
        """Empties a chain that holds what the thread, or the person who brought it in, may no longer see."""
        access, state = turn.access, turn.conversation.state
        grants = {*access.grants, *([] if turn.scope.thread.external else [_STAFF_ONLY])}
        own = {*state.used_by.get(turn.scope.person.id, ())} - access.unknown
        lost = not (grants.issuperset(state.grants) and access.held.issuperset(own)) or (
            turn.progress.phase == "begin" and await self._resets.has_lost_access(turn)
        )
        if lost:
            await self._resets.start_empty(turn, "access")
            turn.output.say("turn.access_changed")
        turn.conversation.note_grants(grants)
        return lost


async def fail(turn: Turn, error: str) -> Finish:
    """Ends a turn that cannot go on, whatever it was doing."""
    if turn.progress.phase == "act":
        turn.conversation.close_calls("The turn broke off, and it is not known how much of this ran.")
    await turn.handler.abort(turn, turn.input)
    turn.output.say("turn.internal_error", turn=turn.id)
    return Finish("failed", error)
