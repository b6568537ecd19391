"""Caps what one sender can do in a minute."""

import time
from collections import deque

from bot.state.inputs import Flooded
from bot.turn.turn import Finish, InputHandler, Turn


class Window:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, str, str]] = deque()
        self._admitted: dict[str, set[str]] = {}

    def admit(self, sender: str, key: str, most: int, *, repeats: bool = True) -> bool:
        """Whether the sender is within the cap. A key counts only once, so a platform's retries use up nothing."""
        now = time.monotonic()
        while self._recent and self._recent[0][0] < now - 60:
            _, old_sender, old_key = self._recent.popleft()
            self._admitted[old_sender].remove(old_key)
            if not self._admitted[old_sender]:
                del self._admitted[old_sender]
        keys = self._admitted.get(sender, set())
        if key in keys:
            return repeats
        if len(keys) >= most:
            return False
        self._admitted.setdefault(sender, keys).add(key)
        self._recent.append((now, sender, key))
        return True


class FloodHandler(InputHandler[Flooded]):
    async def begin(self, turn: Turn, given: Flooded) -> Finish:
        turn.output.say("turn.flood", most=turn.scope.config.messages_per_minute)
        return Finish("failed", "too many messages")
