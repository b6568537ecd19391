"""What the model has been told so far, and what that puts in force."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sayso.demo.model.items import CALLS, Json, kind_of, name_of, new_id, parts_of, text_of

CALL_OUTPUTS = ("function_call_output", "computer_call_output")
_DATA_URL = re.compile(r'"data:[^"]*"')
_TOKENS_PER_ATTACHMENT = 1200

Outcome = Literal["open", "completed", "incomplete", "failed", "dropped", "disconnected", "refused"]


def measure(value: Any) -> tuple[int, int]:
    """A digest of the value, and an estimate of its tokens."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    rest, attachments = _DATA_URL.subn("", text)
    return hash(text), len(rest) // 4 + attachments * _TOKENS_PER_ATTACHMENT


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Context:
    """The newest item and a link to all before it, so a chain's responses share their history."""

    item: Json = field(default_factory=dict)
    parent: "Context | None" = None
    digest: int = 0
    tokens: int = 0
    images: int = 0
    open_calls: dict[str, Json] = field(default_factory=dict)
    tool_changes: tuple[Json, ...] = ()
    effort: str | None = None
    format: Json | None = None

    def then(self, item: Json) -> "Context":
        digest, tokens = measure(item)
        state: Json = {"digest": hash((self.digest, digest)), "tokens": self.tokens + tokens}
        return replace(self, item=item, parent=self, **state | self._changes(item))

    def _changes(self, item: Json) -> Json:
        match kind_of(item):
            case "message":
                return {"images": self.images + sum(part["type"] == "input_image" for part in parts_of(item))}
            case kind if kind in CALLS:
                return {"open_calls": self.open_calls | {item["call_id"]: item}}
            case kind if kind in CALL_OUTPUTS:
                return {"open_calls": {k: v for k, v in self.open_calls.items() if k != item["call_id"]}}
            case "additional_tools":
                return {"tool_changes": (*self.tool_changes, {"add": item["tools"]})}
            case "configuration_update":
                return {
                    "effort": item.get("reasoning", {}).get("effort") or self.effort,
                    "format": item.get("text", {}).get("format") or self.format,
                    "tool_changes": self.tool_changes + ((item["tools"],) if "tools" in item else ()),
                }
            case "compaction_trigger":
                return {"tool_changes": (), "effort": None, "format": None}
            case "compaction":
                return {"tokens": min(self.tokens // 10, 2000), "images": 0}
        return {}

    def backwards(self) -> Iterator["Context"]:
        link = self
        while link.parent is not None:
            yield link
            link = link.parent


@dataclass(eq=False)
class Request:
    """One POST /v1/responses, and what became of it."""

    body: Json = field(repr=False)
    items: list[Json]
    """The new items. A replay has more in its body."""
    state: Context = field(default_factory=Context, repr=False)
    id: str = field(default_factory=lambda: new_id("resp_"))
    """The id of its response."""
    at: float = field(default_factory=time.monotonic)
    marker: str | None = None
    continues: "Request | None" = field(default=None, repr=False)
    """The request whose items and output a replay repeats."""
    outcome: Outcome = "open"
    response: Json = field(default_factory=dict, repr=False)

    @property
    def previous(self) -> str | None:
        """The id of the response that it goes on from."""
        return self.continues.id if self.continues else self.body.get("previous_response_id")

    @property
    def is_aside(self) -> bool:
        """It is no part of a chain: a summary, or a picture's description."""
        return "tools" not in self.body

    @property
    def context(self) -> list[Json]:
        """Every item of the chain up to and with the new ones, oldest first."""
        return [link.item for link in self.state.backwards()][::-1]

    @property
    def text(self) -> str:
        """The text of the new messages and function outputs."""
        return text_of(*self.items)

    @property
    def context_text(self) -> str:
        return text_of(*self.context)

    @property
    def declared(self) -> dict[str, Json]:
        """The request's tools as the chain's items have changed them, by function name or hosted type."""
        tools = {name_of(tool): tool for tool in self.body.get("tools", [])}
        for change in self.state.tool_changes:
            if "replace" in change:
                tools = {name_of(tool): tool for tool in change["replace"]}
            for tool in change.get("remove", []):
                tools.pop(name_of(tool), None)
            tools |= {name_of(tool): tool for tool in change.get("add", [])}
        return tools

    @property
    def tools(self) -> dict[str, Json]:
        """The tools in force: those declared that `tool_choice` leaves."""
        choice = self.body.get("tool_choice", "auto")
        if isinstance(choice, str):
            return {} if choice == "none" else self.declared
        allowed = {name_of(tool) for tool in choice.get("tools", [choice])}
        return {name: tool for name, tool in self.declared.items() if name in allowed}

    @property
    def effort(self) -> str | None:
        return self.state.effort or (self.body.get("reasoning") or {}).get("effort")

    @property
    def format(self) -> Json:
        return self.state.format or self.body.get("text", {}).get("format") or {"type": "text"}
