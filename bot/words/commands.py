"""Which messages are commands."""

import re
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
    words, number = split_number(text)
    name = _commands().get(words)
    return name if not number or name == "cancel_schedule" else None


def split_number(text: str) -> tuple[str, str]:
    """A command's words, and the number that ends it, if one does."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip("`/.! ")
    found = re.fullmatch(r"(.*?) ?#?([0-9]+)번?", plain)
    return (found[1], found[2]) if found else (plain, "")
