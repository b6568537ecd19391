"""Input items, as the API spells them."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from bot.model.events import Call

Item = dict[str, Any]

COMPUTER: Item = {"type": "computer"}
COMPACT: Item = {"type": "compaction_trigger"}
NO_RESULT = "[Browser]"
"""Starts the output of any call that got none from its tool. Live chains know it by this spelling."""

# A computer call can be answered only with an image, even when there is no browser.
_BLANK_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
_PNG_URL = "data:image/png;base64,"
_BLANK_URL = _PNG_URL + base64.b64encode(_BLANK_PNG).decode()
_PICTURE_TOKENS = 1500
_LEFT_OUT = "\n[Part of this result is left out, since your context is small.]\n"


def takes_images(tools: Sequence[Item]) -> bool:
    """Whether a chain with these tools may hold pictures. The API refuses them beside `computer`."""
    return COMPUTER not in tools


def user(text: str, visuals: Sequence[Item] = ()) -> Item:
    """Everything that holds words from people or pages has this role, so that it never outranks the admin."""
    return {"role": "user", "content": [{"type": "input_text", "text": text}, *visuals]}


def developer(text: str) -> Item:
    return {"role": "developer", "content": [{"type": "input_text", "text": text}]}


def assistant(text: str) -> Item:
    return {"role": "assistant", "content": text, "phase": "final_answer"}


def outputs(
    call: Call,
    text: str,
    screenshot: bytes | None = None,
    pictures: Sequence[Item] = (),
    *,
    acknowledge: bool = False,
) -> list[Item]:
    """The answer to a call. A computer call's output has no place for words, so they follow it."""
    if call.name != "computer":
        content = [{"type": "input_text", "text": text}, *pictures] if pictures else text
        return [{"type": "function_call_output", "call_id": call.id, "output": content}]
    image = _PNG_URL + base64.b64encode(screenshot or _BLANK_PNG).decode()
    output: Item = {
        "type": "computer_call_output",
        "call_id": call.id,
        "output": {"type": "computer_screenshot", "image_url": image, "detail": "original"},
    }
    if acknowledge and call.safety_checks:
        output["acknowledged_safety_checks"] = call.safety_checks
    return [output, user(text)]


def masked(item: Item, mask: Callable[[str], str]) -> Item:
    """The item with `mask` applied to all words in it that are not the admin's."""
    key = "output" if is_output(item) else "content"
    content = item.get(key)
    if (
        item.get("role") == "developer"
        or item.get("type") == "reasoning"
        or not isinstance(content, str | list)
    ):
        return item
    if isinstance(content, str):
        return item | {key: mask(content)}
    return item | {key: [part | {"text": mask(part["text"])} if "text" in part else part for part in content]}


def shortened(item: Item, most_tokens: int) -> Item:
    """A function's output without the middle of its text, if that is longer. Any other item as it is."""

    def shorten(text: str) -> str:
        data, quarter = text.encode(errors="replace"), most_tokens - len(_LEFT_OUT)
        if len(data) <= most_tokens * 4:
            return text
        start, end = (part.decode(errors="ignore") for part in (data[: 3 * quarter], data[-quarter:]))
        # The end begins with a whole line, so that what was quoted stays so.
        return start + _LEFT_OUT + end.partition("\n")[2]

    return masked(item, shorten) if is_output(item) else item


def newest_screenshot(items: Sequence[Item]) -> bytes | None:
    urls = [item["output"]["image_url"] for item in items if item.get("type") == "computer_call_output"]
    screenshot = base64.b64decode(urls[-1].removeprefix(_PNG_URL)) if urls else None
    return None if screenshot == _BLANK_PNG else screenshot


def rough_tokens(value: object) -> int:
    if isinstance(value, str):
        return (
            _PICTURE_TOKENS
            if value.startswith("data:") and " " not in value
            else len(value.encode(errors="replace")) // 4
        )
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum(map(rough_tokens, children))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def digest_of(item: Item) -> str:
    """The digest of a user message's text. Empty for any other item."""
    return digest(item["content"][0]["text"]) if item.get("role") == "user" else ""


def is_output(item: Item) -> bool:
    return "call_id" in item


def is_part_of(item: Item, said: str) -> bool:
    """Whether it is one of the messages that make up what a turn has said."""
    return item.get("role") == "user" and item["content"][0]["text"] in said


def visuals(items: Sequence[Item]) -> list[Item]:
    """The images and files that people sent."""
    messages = (item for item in items if item.get("role") == "user")
    return [part for item in messages for part in item["content"] if part["type"] != "input_text"]


def without_parts(item: Item, unwanted: Sequence[Item]) -> Item:
    if not pictures_in(item):
        return item
    key, what = (
        ("output", "A picture is not") if is_output(item) else ("content", "A file's pages could not be")
    )
    note = {"type": "input_text", "text": f"({what} shown.)"}
    return item | {key: [note if part in unwanted else part for part in item[key]]}


def pictures_in(item: Item) -> list[Item]:
    """The images and files in a person's message, or in a function's output."""
    parts = item.get("output") if is_output(item) else visuals([item])
    return [part for part in parts if part["type"] != "input_text"] if isinstance(parts, list) else []


def shows_picture(item: Item) -> bool:
    """Whether it is a call's output with a screenshot or another picture."""
    if item.get("type") == "computer_call_output":
        return bool(item["output"]["image_url"] != _BLANK_URL)
    return is_output(item) and bool(pictures_in(item))


def without_pictures(output: Item) -> Item:
    if output["type"] == "computer_call_output":
        return output | {"output": output["output"] | {"image_url": _BLANK_URL}}
    return without_parts(output, pictures_in(output))


def without_visuals(item: Item) -> Item:
    if not visuals([item]):
        return item
    return user(f"{item['content'][0]['text']}\n(Its images could not be read.)")
