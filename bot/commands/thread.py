"""The commands that change the thread."""

from bot.markup.markdown import code
from bot.markup.text import one_line
from bot.state.inputs import Commanded
from bot.state.progress import DROPPED
from bot.turn.resets import Resets
from bot.turn.respond import Responder
from bot.turn.spend import Caps
from bot.turn.turn import Finish, Turn
from storage.turns import Queued, Turns

_MOST_LISTED = 20


class ThreadCommands:
    def __init__(self, turns: Turns, resets: Resets, responder: Responder, caps: Caps) -> None:
        self._turns, self._resets, self._responder, self._caps = turns, resets, responder, caps

    async def stop(self, turn: Turn, command: Commanded) -> None:
        """Says what was stopped. The stop itself took effect when it arrived, so those turns have ended."""
        output = turn.output
        ended = await self._turns.ended_by(Queued(turn.id, turn.scope.thread.id))
        withdrawn = await self._resets.withdraw(turn, "stop")
        dropped = [question for question, cause in ended if cause == DROPPED]
        # After the Stop button the platform shows that the answer ended, and a second message would be noise.
        if command.at is not None or dropped or withdrawn:
            output.say("commands.stopped" if ended or withdrawn else "commands.nothing_to_stop")
        if dropped:
            lines = (f"- {code(one_line(question, 80))}" for question in dropped[:_MOST_LISTED])
            output.write("\n".join([turn.scope.words("commands.dropped", count=len(dropped)), *lines]))
        if withdrawn:
            output.say("commands.withdrawn")

    async def new(self, turn: Turn, command: Commanded) -> None:
        withdrawn = await self._resets.start_empty(
            turn, "new", mode=None, halted=False, context_until=command.at or 0
        )
        turn.output.say("commands.new")
        if withdrawn:
            turn.output.say("commands.withdrawn")

    async def set_mode(self, turn: Turn, command: Commanded) -> None:
        turn.conversation.set_mode("think" if command.name == "think" else "quick")
        turn.output.say(f"commands.{command.name}")

    async def compact(self, turn: Turn, _: Commanded) -> Finish | None:
        if turn.conversation.chain.head is None or turn.conversation.state.halted:
            turn.output.say("commands.nothing_to_compact")
        elif failed := await self._caps.check(turn) or await self._responder.compact(turn):
            return failed
        else:
            turn.output.say("commands.compacted")
        return None
