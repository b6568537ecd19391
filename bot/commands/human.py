"""The command that asks for a person. It needs no model, so it works when that is down or over its cap."""

from bot.cards import MAX_VALUE_CHARS, CardField
from bot.hand_overs.opening import Opening
from bot.markup.text import one_line
from bot.state.inputs import Commanded
from bot.turn.turn import Turn
from storage.store import Store

_MOST_QUOTED = 3


class HumanCommand:
    def __init__(self, store: Store) -> None:
        self._opening, self._questions = Opening(store.hand_overs), store.questions

    async def run(self, turn: Turn, _: Commanded) -> None:
        words, since = turn.scope.words, turn.conversation.state.since
        asked = await self._questions.latest(
            turn.scope.thread.id, after=since, until=turn.id, most=_MOST_QUOTED
        )
        summary = [
            CardField(label=words("hand_over.asked"), value=one_line(text, MAX_VALUE_CHARS))
            for text in asked.values() or [words("hand_over.nothing_asked")]
        ]
        if (opened := await self._opening.open(turn.context(), summary, asked)) != "refused":
            turn.output.say(f"hand_over.{opened}")
