"""Slack's rate tiers, and failures on demand."""

import asyncio
import math
import random
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

PER_MINUTE = {
    "chat.startStream": 20,
    "chat.stopStream": 20,
    "chat.appendStream": 100,
    "chat.update": 50,
    "chat.delete": 50,
    "chat.postMessage": 300,
    "chat.postEphemeral": 100,
    "conversations.info": 50,
    "conversations.members": 100,
    "conversations.replies": 50,
    "conversations.history": 50,
    "files.info": 100,
    "files.getUploadURLExternal": 100,
    "files.completeUploadExternal": 100,
    "usergroups.users.list": 20,
    "users.conversations": 50,
    "users.info": 100,
}
_CHANNEL_POST_SECONDS = 0.95
"""Slack says "about one a second"."""


class Tiers:
    def __init__(self):
        self._calls = defaultdict(deque)

    def retry_after(self, method, channel):
        """Counts the call and returns 0, or returns the seconds to wait."""
        windows = [(self._calls[method], PER_MINUTE[method], 60)] if method in PER_MINUTE else []
        if method == "chat.postMessage":
            windows.append((self._calls[channel], 1, _CHANNEL_POST_SECONDS))
        now = time.monotonic()
        for calls, count, seconds in windows:
            while calls and calls[0] <= now - seconds:
                calls.popleft()
            if len(calls) >= count:
                return math.ceil(calls[0] + seconds - now)
        for calls, _, _ in windows:
            calls.append(now)
        return 0


@dataclass(eq=False)
class Fault:
    """Lasts for `times` calls (None: for ever), until `end()`, or to the end of a `with` block."""

    method: str
    how: str | int
    times: int | None
    skip: int
    when: object
    retry_after: int = 1
    hits: int = 0
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def strikes(self, call):
        if self.ended.is_set() or self.hits == self.times or self.method not in ("*", call.method):
            return False
        if not self.when(call):
            return False
        self.skip -= 1
        self.hits += self.skip < 0
        return self.skip < 0

    def end(self):
        """Calls that hang go on as if nothing had happened."""
        self.ended.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.end()


def at_random(rate, seed):
    chance = random.Random(seed)
    return lambda call: call.method.startswith("chat.") and chance.random() < rate
