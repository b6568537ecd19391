"""Tells the model, in a person's direct messages, what they have asked it to remember. It has no tool for that."""

from bot.tools.scope import Scope
from bot.tools.toolset import Offer, Toolset
from storage.memories import Memories


class Recall(Toolset):
    def __init__(self, memories: Memories) -> None:
        self._memories = memories

    async def offer(self, scope: Scope) -> Offer:
        if not scope.config.max_memories:
            return Offer()
        known = await self._memories.of(scope.person.id) if scope.is_private else {}
        return Offer(
            background=[f"[Earlier, this person asked you to remember:] {text}" for text in known.values()],
            help=scope.words("memories.can"),
        )
