"""A chain, and the pure function that builds its next request."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from bot.chain import items
from bot.chain.history import Chained, ChainHistory, Past, Replayed
from bot.chain.items import Item
from bot.config.models import Feature
from bot.model.events import Call, Finished
from bot.values import Value

HOSTED = ("file_search", "web_search")


def tool_name(tool: Item) -> str:
    return str(tool.get("name") or tool["type"])


class ModelSettings(Value):
    """What shapes a response, apart from the conversation."""

    model: str
    instructions: str
    effort: str
    format: Item = {"type": "text"}
    tools: list[Item] = []
    parallel: bool = False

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
    in_force: ModelSettings | None = None
    """The settings as the appended items have changed them, up to the head."""
    head: str | None = None
    past: Past = Past()
    calls: list[Call] = []
    """The head's calls that have no output among `unsent` yet."""
    unsent: list[Item] = []
    has_visuals: bool = False
    tokens: int = 0
    """The size of the context at the head."""
    drawn_on: list[str] = []
    """The rights, such as a site's, by which it holds more than its thread shows."""
    background: dict[str, bool] = {}
    """By digest, the toolsets' messages that it was given, and whether no compaction has come since."""

    @property
    def tools(self) -> list[Item]:
        return self.in_force.tools if self.in_force else []

    @property
    def replays(self) -> bool:
        return self.settings.get("store") is False

    @property
    def fingerprint(self) -> str:
        """Changes when the conversation goes on."""
        return hashlib.sha256(self.model_dump_json(include={"head", "unsent"}).encode()).hexdigest()

    def with_items(self, *new: Item) -> Self:
        return self.model_copy(update={"unsent": [*self.unsent, *new]})

    def answered(self, call: Call, outputs: Sequence[Item]) -> Self:
        calls = [other for other in self.calls if other.id != call.id]
        return self.model_copy(update={"calls": calls}).with_items(*outputs)


@dataclass(frozen=True)
class RequestSpec:
    """What the next response should be like."""

    settings: ModelSettings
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
        return [tool for tool in self.settings.tools if tool_name(tool) not in self.withheld]

    @property
    def declared(self) -> list[Item]:
        """A hosted tool runs out of our reach, so without `allowed_tools` it is withheld by leaving it out."""
        if "allowed_tools" in self.features or not self.usable:
            return self.settings.tools
        return [tool for tool in self.settings.tools if tool["type"] not in HOSTED or tool in self.usable]


@dataclass(frozen=True)
class NextRequest:
    body: dict[str, Any]
    new: list[Item]
    """The items that no earlier request had."""
    _history: ChainHistory
    _after: Chain = field(repr=False)

    def chain_after(self, finished: Finished) -> Chain:
        """The chain with this response as its head."""
        in_force = self._after.in_force
        if items.COMPACT in self.new or (finished.compacted and self._after.replays):
            # Appended updates do not outlive it, so the next request finds them missing and sends them again.
            in_force = ModelSettings.frozen_in(self._after.settings)
        elif finished.compacted and in_force:
            # The server keeps effort, format and tools, but a developer message may be summarised away.
            in_force = in_force.model_copy(update={"instructions": self._after.settings["instructions"]})
        tokens = (0 if finished.compacted else finished.usage.input_tokens) + finished.usage.output_tokens
        moved = {"head": finished.id, "calls": list(finished.calls), "in_force": in_force, "tokens": tokens}
        past = self._history.advance(self._after.past, self.body["input"], len(self.new), finished)
        background = {
            digest: held and not finished.compacted for digest, held in self._after.background.items()
        }
        return self._after.model_copy(update=moved | {"past": past, "background": background})


def rebuild_reason(chain: Chain, spec: RequestSpec) -> str | None:
    """Why no appended item can make this chain do as the spec says, if none can."""
    now, wanted = chain.in_force, spec.settings
    has_visuals = chain.has_visuals or items.visuals(chain.unsent)
    if has_visuals and not items.takes_images(wanted.tools):
        return "images"
    if now is None:
        return None
    if now.model != wanted.model:
        return "model"
    usable = {tool_name(tool) for tool in spec.usable}
    needs: dict[Feature, bool] = {
        "configuration_update": (now.effort, now.format) != (wanted.effort, wanted.format),
        "additional_tools": any(tool not in now.tools for tool in spec.declared),
        "allowed_tools": bool(usable)
        and any(t["type"] in HOSTED and t["type"] not in usable for t in now.tools),
        "context_management": "context_management" in chain.settings,
        "prompt_cache_key": "prompt_cache_key" in chain.settings,
        "safety_identifier": "safety_identifier" in chain.settings,
        "previous_response_id": not chain.replays,
    }
    return next(
        (feature for feature, needed in needs.items() if needed and feature not in spec.features), None
    )


def next_request(chain: Chain, spec: RequestSpec, earlier: Sequence[Item] = ()) -> NextRequest:
    """Builds the request. It requires that every call is answered, and that `rebuild_reason` finds nothing.

    `earlier` has the items of the chain's `past`.
    """
    replays = chain.replays or "previous_response_id" not in spec.features
    history = Replayed() if replays else Chained()
    settings = chain.settings or _freeze(spec, history)
    now = chain.in_force or ModelSettings.frozen_in(settings)
    added = [tool for tool in spec.declared if tool not in now.tools]
    tools = list({tool_name(tool): tool for tool in [*now.tools, *added]}.values())
    new = [
        *filter(items.is_output, chain.unsent),
        *_updates(now, spec.settings, added),
        *(item for item in chain.unsent if not items.is_output(item)),
    ]
    if spec.once:
        # Replayed breakpoints would add up to more than a request may have.
        new = _with_once(new, spec.once, mark="prompt_cache_breakpoint" in spec.features and not replays)
    if spec.compact:
        new.append(items.COMPACT)
    told = history.request(chain.head, earlier, new, spec.features)
    body = {**settings, "input": told.pop("input"), **_tool_choice(tools, spec), **told}
    after = Chain(
        settings=settings,
        in_force=spec.settings.model_copy(update={"tools": tools}),
        past=chain.past,
        has_visuals=chain.has_visuals or bool(items.visuals(new)),
        drawn_on=chain.drawn_on,
        background=chain.background,
    )
    return NextRequest(body, new, history, after)


def _freeze(spec: RequestSpec, history: ChainHistory) -> Item:
    optional: dict[Feature, object] = {
        # By thread, not by speaker: a change within a chain drops the model's earlier reasoning.
        "safety_identifier": items.digest(spec.thread_id),
        "prompt_cache_key": items.digest(spec.cache_group),
        "context_management": [{"type": "compaction", "compact_threshold": spec.compact_threshold}],
    }
    return {
        "model": spec.settings.model,
        "instructions": spec.settings.instructions,
        "tools": spec.declared,
        "reasoning": {"effort": spec.settings.effort},
        "text": {"format": spec.settings.format},
        "parallel_tool_calls": spec.settings.parallel,
        **history.settings,
        **{feature: value for feature, value in optional.items() if feature in spec.features},
    }


def _updates(now: ModelSettings, wanted: ModelSettings, added: list[Item]) -> list[Item]:
    updates: list[Item] = []
    if added:
        updates.append({"type": "additional_tools", "role": "developer", "tools": added})
    if now.instructions != wanted.instructions:
        updates.append(
            items.developer(f"These instructions replace all earlier ones.\n\n{wanted.instructions}")
        )
    change: Item = {}
    if now.effort != wanted.effort:
        change["reasoning"] = {"effort": wanted.effort}
    if now.format != wanted.format:
        change["text"] = {"format": wanted.format}
    if change:
        updates.append({"type": "configuration_update", **change})
    return updates


def _with_once(new: list[Item], text: str, *, mark: bool) -> list[Item]:
    once = items.developer(f"For your next response only: {text}")
    if not mark:
        return [*new, once]
    # Only a content part can carry a breakpoint, and a call's output has none.
    if not new or not isinstance(new[-1].get("content"), list):
        new = [*new, items.developer("A note follows.")]
    *parts, last = new[-1]["content"]
    marked = new[-1] | {"content": [*parts, last | {"prompt_cache_breakpoint": {"mode": "explicit"}}]}
    return [*new[:-1], marked, once]


def _tool_choice(tools: list[Item], spec: RequestSpec) -> Item:
    if len(spec.usable) == len(tools):
        return {}
    # A compaction trigger drops the added tools, so a list could name one that is gone.
    if not spec.usable or spec.compact:
        return {"tool_choice": "none"}
    if "allowed_tools" not in spec.features:
        return {}
    allowed = [{key: tool[key] for key in ("type", "name") if key in tool} for tool in spec.usable]
    return {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": allowed}}
