"""Finds what the provider refuses in a request, by sending it again without one suspect after another.

A refused request costs nothing, and the first that is taken is the answer.
"""

from bot.chain import items
from bot.chain.chain import Chain

_MOST_TRIED_ALONE = 8


class Suspects:
    """What the next request goes without. The chain keeps it, until a response shows that it was to blame."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        self.visuals = False
        self._untried: list[tuple[list[str], bool]] | None = None

    def try_next(self, chain: Chain, said: str) -> bool:
        """False when only what this turn has `said` is left to blame."""
        if self._untried is None:
            earlier = [
                item["content"][0]["text"]
                for item in reversed(chain.unsent)
                if item.get("role") == "user" and not items.is_part_of(item, said)
            ]
            pictures = bool(items.visuals(chain.unsent))
            self._untried = [
                *([([], True)] if pictures else []),
                *(([text], False) for text in earlier[:_MOST_TRIED_ALONE]),
                *([(earlier, pictures)] if len(earlier) + pictures > 1 else []),
            ]
        self.messages, self.visuals = self._untried.pop(0) if self._untried else ([], False)
        return bool(self.messages or self.visuals)

    def left_out_of(self, chain: Chain) -> Chain:
        if not (self.messages or self.visuals):
            return chain
        kept = [
            items.without_visuals(item) if self.visuals else item
            for item in chain.unsent
            if item.get("role") != "user" or item["content"][0]["text"] not in self.messages
        ]
        return chain.model_copy(update={"unsent": kept})
