"""Which messages are commands."""

import unicodedata
from functools import cache

from bot.words import catalogue

_PREFIX = "commands.names_"


@cache
def _commands() -> dict[str, str]:
    """Every locale's names work everywhere: a colleague may not share the channel's language."""
    return {
        alias: key.removeprefix(_PREFIX)
        for key, sentences in catalogue().items()
        if key.startswith(_PREFIX)
        for aliases in sentences.values()
        for alias in aliases.split(", ")
    }


def parse(text: str) -> str | None:
    """The command that the whole message is. Phones add a capital and a full stop; help shows backticks."""
    if len(text) > 40:
        return None
    return _commands().get(" ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip("`/.! "))
