"""Finds what a server takes with a 200 and then ignores. What never reaches the model costs no input tokens."""

import base64
from collections.abc import Iterable
from io import BytesIO

from PIL import Image

from bot.chain import items, setup
from bot.chain.items import Item
from bot.model.client import Model
from bot.model.events import Failed, Finished, Text
from bot.state.output_schema import OutputSchema

HELLO = items.user("Reply with OK, and call no tool.")
TOOL = setup.function("probe", "Never call this.")
_TOOLS = {"function": TOOL, "computer": items.COMPUTER, "web_search": {"type": "web_search"}}
PROBED = (*_TOOLS, "input_image", "json_schema")
_SCHEMA = OutputSchema(
    shape={
        "type": "object",
        "properties": {"word": {"type": "string", "enum": ["sayso"]}},
        "required": ["word"],
        "additionalProperties": False,
    }
)


async def ask(model: Model, request: Item) -> tuple[Finished | Failed, str]:
    *events, ended = [event async for batch in model.respond(request) for event in batch]
    assert isinstance(ended, Finished | Failed)
    return ended, "".join(event.text for event in events if isinstance(event, Text))


def _with(capability: str) -> Item:
    if capability == "json_schema":
        return {"text": {"format": _SCHEMA.format}, "max_output_tokens": 200}
    if capability == "input_image":
        Image.new("RGB", (64, 64), "white").save(blank := BytesIO(), "PNG")
        url = f"data:image/png;base64,{base64.b64encode(blank.getvalue()).decode()}"
        picture = {"type": "input_image", "image_url": url, "detail": "auto"}
        return {"input": [HELLO | {"content": [*HELLO["content"], picture]}]}
    return {"tools": [_TOOLS[capability]]}


async def probe(model: Model, name: str, capabilities: Iterable[str]) -> dict[str, str]:
    """For each: `works`, `ignored`, `refused`, or `unknown` where the server fails or counts no tokens."""
    plain = {"model": name, "input": [HELLO], "store": False, "max_output_tokens": 16}
    base, _ = await ask(model, plain)
    tokens, found = base.usage.input_tokens if base.usage else 0, {}
    # One at a time, since a local server may have a single slot.
    for capability in capabilities:
        ended, text = await ask(model, plain | _with(capability))
        if isinstance(ended, Failed):
            # llama.cpp refuses an image with a 500.
            refused = isinstance(base, Finished) and (
                ended.kind == "invalid" or "not support" in ended.message
            )
            found[capability] = "refused" if refused else "unknown"
        elif capability == "json_schema":
            # Reasoning may have used up its tokens.
            found[capability] = ("ignored" if _SCHEMA.problem_with(text) else "works") if text else "unknown"
        else:
            found[capability] = (
                ("works" if ended.usage.input_tokens > tokens else "ignored") if tokens else "unknown"
            )
    return found
