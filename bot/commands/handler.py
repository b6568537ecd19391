"""Runs a command by its name."""

from collections.abc import Awaitable, Callable, Mapping

from bot.state.inputs import Commanded
from bot.turn.turn import Finish, InputHandler, Next, Turn

RunCommand = Callable[[Turn, Commanded], Awaitable[Finish | None]]


class CommandHandler(InputHandler[Commanded]):
    def __init__(self, *, for_users: Mapping[str, RunCommand], for_anyone: Mapping[str, RunCommand]) -> None:
        """Takes the commands. `for_anyone` only tell of oneself or end work: an approver may not be a user."""
        self._commands, self._for_anyone = {**for_users, **for_anyone}, for_anyone

    async def begin(self, turn: Turn, given: Commanded) -> Next:
        if given.name not in self._commands:
            # It was taken in under another config.
            return await self._commands["help"](turn, given) or Finish()
        if turn.access.allowed or given.name in self._for_anyone:
            return await self._commands[given.name](turn, given) or Finish()
        turn.output.say("turn.groups_unknown" if turn.access.allowed is None else "turn.not_allowed")
        return Finish()
