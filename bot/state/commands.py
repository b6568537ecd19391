"""Which command a message is, under a config."""

from bot.config import Config
from bot.values import Message
from bot.words.commands import parse
from bot.words.remembering import fact_in


def command_in(message: Message, config: Config) -> tuple[str, str] | None:
    """The command that the whole message is, and its argument."""
    # Colleagues say "remember that I …" to each other.
    is_addressed = message.mentions_bot or message.thread.kind == "direct"
    if is_addressed and config.max_memories and (fact := fact_in(message.text)):
        return "remember", fact
    command = parse(message.text, config.connectable)
    return None if command == ("human", "") and not config.hands_over else command
