"""Searches texts by the words that they share with a query."""

import re

_HEADING = re.compile(r"^(?=#{1,6} )", re.MULTILINE)
_COMMON = re.compile(
    "a|about|an|and|any|are|at|be|by|can|do|does|for|from|get|have|how|i|if|in|is|it|many|me|much|my|of|on|or"
    "|our|please|s|should|tell|that|the|there|this|to|we|what|when|where|which|who|with|you|your"
)


def words_of(text: str) -> set[str]:
    return {
        word.removesuffix("s") for word in re.findall(r"\w+", text.casefold()) if not _COMMON.fullmatch(word)
    }


def passages_of(text: str) -> list[str]:
    return [part.strip() for part in _HEADING.split(text) if part.strip()]


def score(passage: str, query: str) -> float:
    """How well a passage fits a query, from 0 to 1. A word counts for more in the passage's heading."""
    wanted = words_of(query)
    shared, in_heading = wanted & words_of(passage), wanted & words_of(passage.partition("\n")[0])
    return (4 * len(shared) + len(in_heading)) / (5 * len(wanted) or 1)
