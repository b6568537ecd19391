"""The items that a request holds and a response is made of, as the API spells them."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

CALLS = ("function_call", "computer_call")


@dataclass(frozen=True)
class DemoRequest:
    context: list[Json]
    """Every item of the chain, oldest first."""
    declared: set[str]
    tools: set[str]
    """The declared tools that may be called now."""


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def kind_of(item: Json) -> str:
    return str(item.get("type", "message"))


def name_of(tool: Json) -> str:
    return str(tool.get("name", tool["type"]))


def parts_of(item: Json) -> list[Json]:
    """The content of a message, or the output of a function, as parts."""
    content = item.get("content", item.get("output"))
    if isinstance(content, str):
        return [{"type": "input_text", "text": content}]
    return content if isinstance(content, list) else []


def text_of(*items: Json) -> str:
    return "\n".join(part["text"] for item in items for part in parts_of(item) if "text" in part)


def message(text: str) -> Json:
    part = {"type": "output_text", "text": text, "annotations": []}
    return {"type": "message", "role": "assistant", "content": [part]}


def function_call(name: str, **arguments: str) -> Json:
    return {
        "type": "function_call",
        "call_id": new_id("call_"),
        "name": name,
        "arguments": json.dumps(arguments),
    }


def computer_call(actions: list[Json]) -> Json:
    return {"type": "computer_call", "call_id": new_id("call_"), "actions": actions}


def click(x: int, y: int, button: str = "left") -> Json:
    return {"type": "click", "x": x, "y": y, "button": button}


def type_text(text: str) -> Json:
    return {"type": "type", "text": text}
