"""Who keeps the items that a chain has sent: the provider, or we."""

import json
from collections.abc import Collection, Sequence
from typing import Protocol

from bot.chain import items
from bot.chain.items import Item
from bot.model.events import Finished
from bot.values import Value

MOST_SCREENSHOTS = 20
KEPT_SCREENSHOTS = 5
"""The others go all at once, since each time costs a cache miss."""


class Past(Value):
    """The items up to a replayed chain's head, in batches. They are too large to store again at every step."""

    stored: int = 0
    """How many of the thread's stored batches come first."""
    fresh: list[list[Item]] = []
    """The batches after those, which the next checkpoint stores."""


class ChainHistory(Protocol):
    settings: Item
    """Its part of a chain's frozen settings."""

    def request(
        self, head: str | None, earlier: Sequence[Item], new: list[Item], features: Collection[str]
    ) -> Item:
        """The part of a request that gives the model the conversation."""
        ...

    def advance(self, past: Past, sent: list[Item], count: int, finished: Finished) -> Past:
        """What we keep once a request is answered. `sent` is its input, whose last `count` items were new."""
        ...


class Chained(ChainHistory):
    """The provider stores each response, and a request names the last."""

    settings: Item = {"store": True}

    def request(
        self, head: str | None, earlier: Sequence[Item], new: list[Item], features: Collection[str]
    ) -> Item:
        body: Item = {"input": new}
        if head:
            body["previous_response_id"] = head
            if "prompt_cache_options" in features:
                body["prompt_cache_options"] = {"comparison_response_id": head}
        return body

    def advance(self, past: Past, sent: list[Item], count: int, finished: Finished) -> Past:
        return past


class Replayed(ChainHistory):
    """The provider stores nothing, and each request repeats the last with its output."""

    settings: Item = {"store": False, "include": ["reasoning.encrypted_content"]}

    def request(
        self, head: str | None, earlier: Sequence[Item], new: list[Item], features: Collection[str]
    ) -> Item:
        return {"input": [*earlier, *map(_sendable, new)]}

    def advance(self, past: Past, sent: list[Item], count: int, finished: Finished) -> Past:
        whole = [*(item for item in sent if item != items.COMPACT), *_replayable(finished.output)]
        starts = [at for at, item in enumerate(whole) if item.get("type") == "compaction"]
        kept = _with_few_screenshots(whole[max(starts, default=0) :])
        earlier = len(sent) - count
        if kept[:earlier] == sent[:earlier]:
            return Past(stored=past.stored, fresh=[*past.fresh, kept[earlier:]])
        return Past(fresh=[kept])


def _without(item: Item, *keys: str) -> Item:
    return {key: value for key, value in item.items() if key not in keys}


def _sendable(item: Item) -> Item:
    if item.get("role") == "assistant":
        # llama.cpp cannot tell what it is otherwise.
        return {"type": "message", **item}
    # The API refuses a replayed call that still has its checks, so there are none left to acknowledge.
    return _without(item, "acknowledged_safety_checks")


def _replayable(output: Sequence[Item]) -> list[Item]:
    """A response's items as it came, but for what the API refuses as input."""
    kept = [item for item in output if item.get("type") != "reasoning" or item.get("encrypted_content")]
    # An item's id would make the server look for the reasoning that led to it.
    orphans = ("message", "function_call", "computer_call") if len(kept) < len(output) else ()
    while kept and kept[-1].get("type") == "reasoning":
        kept.pop()
    return [_as_input(_without(item, "id") if item.get("type") in orphans else item) for item in kept]


def _as_input(item: Item) -> Item:
    item = _without(item, "pending_safety_checks", "created_by")
    if actions := [action for action in item.get("actions") or () if action.get("type") != "screenshot"]:
        # A screenshot may only be a call's one action.
        item["actions"] = actions
    if item.get("type") == "function_call":
        try:
            json.loads(item.get("arguments") or "")
        except (ValueError, RecursionError):
            # llama.cpp would answer this and every later request with a 500.
            item["arguments"] = "{}"
    return item


def _with_few_screenshots(whole: list[Item]) -> list[Item]:
    shown = [at for at, item in enumerate(whole) if items.shows_picture(item)]
    old = set(shown[:-KEPT_SCREENSHOTS]) if len(shown) > MOST_SCREENSHOTS else set()
    return [items.without_pictures(item) if at in old else item for at, item in enumerate(whole)]
