"""The commands for what the bot remembers of a person. Nothing else writes a memory."""

from bot.markup.markdown import literal
from bot.markup.text import one_line
from bot.state.inputs import Commanded
from bot.turn.turn import Turn
from storage.memories import Memories

MOST_CHARS = 300


class MemoryCommands:
    def __init__(self, memories: Memories) -> None:
        self._memories = memories

    async def remember(self, turn: Turn, command: Commanded) -> None:
        config, say, text = turn.scope.config, turn.output.say, one_line(command.argument, MOST_CHARS + 1)
        if len(text) > MOST_CHARS:
            say("memories.too_long", most=MOST_CHARS)
        elif not (
            turn.scope.is_private
            or config.keeps_to_servers(turn.scope.profile_name, config.profile_for(command.person.id))
        ):
            say("models.not_remembered")
        elif number := await self._memories.add(command.person.id, text, turn.id, most=config.max_memories):
            say("memories.kept", number=number, text=literal(text))
            if config.retention_days:
                say("memories.kept_for", days=config.retention_days)
        else:
            say("memories.full", most=config.max_memories)

    async def list(self, turn: Turn, command: Commanded) -> None:
        words = turn.scope.words
        if not turn.scope.is_private:
            turn.output.say("memories.not_here")
        elif known := await self._memories.of(command.person.id):
            lines = [
                words("memories.line", number=number, text=literal(text)) for number, text in known.items()
            ]
            heading = words("memories.yours")
            turn.output.write("\n".join([heading, *lines]), on_record=f"{heading} …")
            turn.output.say("memories.how_to_forget", number=next(iter(known)))
        else:
            turn.output.say("memories.none")

    async def forget(self, turn: Turn, command: Commanded) -> None:
        number = int(command.argument or 0)
        if number in await self._memories.of(command.person.id):
            await self._memories.remove(command.person.id, number)
            turn.output.say("memories.forgotten", number=number)
        else:
            turn.output.say("memories.no_such")
