"""The turns of a card's buttons."""

from bot.state.inputs import Decided
from bot.turn.decision import Decisions
from bot.turn.respond import Responder
from bot.turn.turn import InputHandler, Next, Respond, Turn


class DecisionHandler(InputHandler[Decided]):
    def __init__(self, decisions: Decisions, responder: Responder) -> None:
        self._decisions, self._refusal = decisions, responder.refusal

    async def begin(self, turn: Turn, given: Decided) -> Next:
        if given.kind == "again":
            return (
                await self._refusal(turn)
                or await self._decisions.ask_again(turn, given.approval_id)
                or Respond()
            )
        # A decision is applied even where the model may not respond to it.
        ending = await self._decisions.apply(turn, given.approval_id) or await self._refusal(turn)
        return ending or Respond(after_checkpoint=True)

    async def abort(self, turn: Turn, given: Decided) -> None:
        await self._decisions.abort(turn, given.approval_id)
