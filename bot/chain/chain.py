"""A chain, and the pure function that builds its next request."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from bot.chain import items
from bot.chain.items import Item
from bot.config import Feature
from bot.model.events import Call, Finished
from bot.values import Value

HOSTED = ("file_search", "web_search")


def tool_name(tool: Item) -> str:
    return str(tool.get("name") or tool["type"])


class Setup(Value):
    """What shapes a response, apart from the conversation."""

    model: str
    instructions: str
    effort: str
    format: Item = {"type": "text"}
    tools: list[Item] = []

    @classmethod
    def frozen_in(cls, settings: Item) -> Self:
        return cls(
            model=settings["model"],
            instructions=settings["instructions"],
            effort=settings["reasoning"]["effort"],
            format=settings["text"]["format"],
            tools=settings["tools"],
        )


class Chain(Value):
    settings: Item = {}
    """The start of every request, fixed by the first response. Stored as sent, so no upgrade can change it."""
    in_force: Setup | None = None
    """The settings as the appended items have changed them, up to the head."""
    head: str | None = None
    calls: list[Call] = []
    """The head's calls that have no output among `unsent` yet."""
    unsent: list[Item] = []
    has_visuals: bool = False
    tokens: int = 0
    """The size of the context at the head."""
    drawn_on: list[str] = []
    """The rights, such as a site's, by which it holds more than its thread shows."""

    def with_items(self, *new: Item) -> Self:
        return self.model_copy(update={"unsent": [*self.unsent, *new]})

    def answered(self, call: Call, outputs: Sequence[Item]) -> Self:
        calls = [other for other in self.calls if other.id != call.id]
        return self.model_copy(update={"calls": calls}).with_items(*outputs)


@dataclass(frozen=True)
class Wish:
    """What the next response should be like."""

    setup: Setup
    features: frozenset[Feature]
    thread_id: str
    cache_group: str
    compact_threshold: int
    withheld: frozenset[str] = frozenset()
    """Tools that stay declared, but may not be called now."""
    once: str = ""
    """An instruction for this response alone."""
    compact: bool = False

    @property
    def usable(self) -> list[Item]:
        return [tool for tool in self.setup.tools if tool_name(tool) not in self.withheld]

    @property
    def declared(self) -> list[Item]:
        """A hosted tool runs out of our reach, so without `allowed_tools` it is withheld by leaving it out."""
        if "allowed_tools" in self.features or not self.usable:
            return self.setup.tools
        return [tool for tool in self.setup.tools if tool["type"] not in HOSTED or tool in self.usable]


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    _after: Chain = field(repr=False)

    def chain_after(self, finished: Finished) -> Chain:
        """The chain with this response as its head."""
        in_force = self._after.in_force
        if {"type": "compaction_trigger"} in self.body["input"]:
            # Appended updates do not outlive it, so the next request finds them missing and sends them again.
            in_force = Setup.frozen_in(self._after.settings)
        elif finished.compacted and in_force:
            # The server keeps effort, format and tools, but a developer message may be summarised away.
            in_force = in_force.model_copy(update={"instructions": self._after.settings["instructions"]})
        tokens = finished.usage.input_tokens + finished.usage.output_tokens
        moved = {"head": finished.id, "calls": list(finished.calls), "in_force": in_force, "tokens": tokens}
        return self._after.model_copy(update=moved)


def misfit(chain: Chain, wish: Wish) -> str | None:
    """Why no appended item can make this chain do as wished, if none can."""
    now, setup = chain.in_force, wish.setup
    has_visuals = chain.has_visuals or items.visuals(chain.unsent)
    if has_visuals and {"type": "computer"} in setup.tools:
        return "images"
    if now is None:
        return None
    if now.model != setup.model:
        return "model"
    usable = {tool_name(tool) for tool in wish.usable}
    needs: dict[Feature, bool] = {
        "configuration_update": (now.effort, now.format) != (setup.effort, setup.format),
        "additional_tools": any(tool not in now.tools for tool in wish.declared),
        "allowed_tools": bool(usable)
        and any(t["type"] in HOSTED and t["type"] not in usable for t in now.tools),
        "context_management": "context_management" in chain.settings,
        "prompt_cache_key": "prompt_cache_key" in chain.settings,
        "safety_identifier": "safety_identifier" in chain.settings,
    }
    return next(
        (feature for feature, needed in needs.items() if needed and feature not in wish.features), None
    )


def next_request(chain: Chain, wish: Wish) -> Request:
    """Requires that every call is answered, and that `misfit` finds nothing."""
    settings = chain.settings or _freeze(wish)
    now = chain.in_force or Setup.frozen_in(settings)
    added = [tool for tool in wish.declared if tool not in now.tools]
    tools = list({tool_name(tool): tool for tool in [*now.tools, *added]}.values())
    new = [
        *filter(items.is_output, chain.unsent),
        *_updates(now, wish.setup, added),
        *(item for item in chain.unsent if not items.is_output(item)),
    ]
    if wish.once:
        new = _with_once(new, wish)
    if wish.compact:
        new.append({"type": "compaction_trigger"})
    body = {**settings, "input": new, **_tool_choice(tools, wish)}
    if chain.head:
        body["previous_response_id"] = chain.head
        if "prompt_cache_options" in wish.features:
            body["prompt_cache_options"] = {"comparison_response_id": chain.head}
    after = Chain(
        settings=settings,
        in_force=wish.setup.model_copy(update={"tools": tools}),
        has_visuals=chain.has_visuals or bool(items.visuals(new)),
        drawn_on=chain.drawn_on,
    )
    return Request(body, after)


def _freeze(wish: Wish) -> Item:
    optional: dict[Feature, object] = {
        # By thread, not by speaker: a change within a chain drops the model's earlier reasoning.
        "safety_identifier": items.digest(wish.thread_id),
        "prompt_cache_key": items.digest(wish.cache_group),
        "context_management": [{"type": "compaction", "compact_threshold": wish.compact_threshold}],
    }
    return {
        "model": wish.setup.model,
        "instructions": wish.setup.instructions,
        "tools": wish.declared,
        "reasoning": {"effort": wish.setup.effort},
        "text": {"format": wish.setup.format},
        # One browser does one thing at a time, and a held write ends the batch.
        "parallel_tool_calls": False,
        "store": True,
        **{feature: value for feature, value in optional.items() if feature in wish.features},
    }


def _updates(now: Setup, setup: Setup, added: list[Item]) -> list[Item]:
    updates: list[Item] = []
    if added:
        updates.append({"type": "additional_tools", "role": "developer", "tools": added})
    if now.instructions != setup.instructions:
        updates.append(
            items.developer(f"These instructions replace all earlier ones.\n\n{setup.instructions}")
        )
    change: Item = {}
    if now.effort != setup.effort:
        change["reasoning"] = {"effort": setup.effort}
    if now.format != setup.format:
        change["text"] = {"format": setup.format}
    if change:
        updates.append({"type": "configuration_update", **change})
    return updates


def _with_once(new: list[Item], wish: Wish) -> list[Item]:
    once = items.developer(f"For your next response only: {wish.once}")
    if "prompt_cache_breakpoint" not in wish.features:
        return [*new, once]
    # Only a content part can carry a breakpoint, and a call's output has none.
    if not new or not isinstance(new[-1].get("content"), list):
        new = [*new, items.developer("A note follows.")]
    *parts, last = new[-1]["content"]
    marked = new[-1] | {"content": [*parts, last | {"prompt_cache_breakpoint": {"mode": "explicit"}}]}
    return [*new[:-1], marked, once]


def _tool_choice(tools: list[Item], wish: Wish) -> Item:
    if len(wish.usable) == len(tools):
        return {}
    # A compaction trigger drops the added tools, so a list could name one that is gone.
    if not wish.usable or wish.compact:
        return {"tool_choice": "none"}
    if "allowed_tools" not in wish.features:
        return {}
    allowed = [{key: tool[key] for key in ("type", "name") if key in tool} for tool in wish.usable]
    return {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": allowed}}
