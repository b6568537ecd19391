"""Which messages are commands."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

from bot.words import catalogue

_PREFIX = "commands.names_"
_NUMBERED = ("cancel_schedule", "forget_memory")


@cache
def _commands() -> dict[str, str]:
    """Each command by its names in all locales: a colleague may not share the channel's language."""
    return {
        alias: key.removeprefix(_PREFIX)
        for key, sentences in catalogue().items()
        if key.startswith(_PREFIX)
        for aliases in sentences.values()
        for alias in aliases.split(", ")
    }


def parse(text: str, accounts: Collection[str] = ()) -> tuple[str, str] | None:
    """The command that the whole message is, and its argument.

    `accounts` names what can be connected. Without one, such words are a plain question.
    """
    if len(text) > 60:
        return None
    # Phones add a capital and a full stop, and help shows backticks.
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip("`/.! ")
    found = re.fullmatch(r"(.*?) ?#?([0-9]+)번?", plain)
    words, number = (found[1], found[2]) if found else (plain, "")
    name = _commands().get(words)
    if name not in (None, "accounts", "connect", "disconnect"):
        return (name, number) if name and (not number or name in _NUMBERED) else None
    if accounts and ((name == "connect" and number) or (name and not number)):
        return (name, number) if number else ("accounts", "")
    words, _, last = plain.rpartition(" ")
    server, name = next((each for each in accounts if each.casefold() == last), None), _commands().get(words)
    return (name, server) if name and server and name in ("connect", "disconnect") else None
