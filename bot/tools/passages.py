"""How the model cites a passage that a tool has returned: by repeating its mark."""

import regex

from bot.chain.items import digest
from bot.draft import Source

MARKS = regex.compile(r" ?[\[【]S[0-9a-f]{6}(?:[,;] ?S[0-9a-f]{6}){0,20}[\]】]")
HOW_TO_CITE = (
    "Each passage that you are shown starts with a mark such as [S1a2b3c]. Put the mark right after each "
    "statement that rests on that passage, and never make one up."
)


def mark_of(source: Source) -> str:
    return f"[S{digest(source.model_dump_json())[:6]}]"
