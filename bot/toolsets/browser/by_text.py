"""Browsing by text: function tools over a snapshot of the page, in place of the computer tool."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from bot.chain.items import Item
from bot.chain.setup import function
from bot.markup.text import quoted, well_formed_json
from bot.model.events import Call
from sandbox.wire import Act, Snapshot, Visit

Verb = Literal["click", "double_click", "hover", "fill", "select", "type", "press", "wait"]

INSTRUCTIONS = """\
You see a site that is marked "by text" as a snapshot, which comes with every result: one element a line, its \
ref in brackets. Act with use_page, on refs of the newest snapshot only. Put all the actions for one form in \
one call. Where you are told to take a screenshot of such a site, call read_page instead."""


def _object(**properties: Item) -> Item:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_ACTION = _object(
    do={
        "type": "string",
        "enum": list(get_args(Verb)),
        "description": "fill replaces a field's value, and select chooses from a list. hover also scrolls to the "
        "element. type and press go to what has the focus. wait takes a second.",
    },
    ref={"type": "string", "description": "The element, such as e12. Empty for type, press and wait."},
    text={
        "type": "string",
        "description": "The text for fill and type; the options for select, one a line; the key for press, such "
        "as Enter or Control+A. Otherwise empty.",
    },
)
TOOLS = (
    function("read_page", "Get a snapshot of the browser's page as text.")
    | {"parameters": _object(part={"type": "integer", "description": "1, or a later part of a long page."})},
    function("use_page", "Act on the browser's page, and get a new snapshot.")
    | {
        "parameters": _object(
            snapshot={"type": "integer", "description": "The number of the snapshot that the refs are from."},
            actions={"type": "array", "items": _ACTION},
        )
    },
)


class _Reading(BaseModel):
    part: int = Field(1, ge=1)


class _Action(BaseModel):
    do: Verb
    ref: str | None = None
    text: str | None = None

    def for_sandbox(self) -> dict[str, Any]:
        if self.do == "press":
            return {"type": "keypress", "keys": [self.text or ""]}
        if self.do in ("type", "wait"):
            return {"type": self.do, "text": self.text or ""}
        return {
            "type": "element",
            "do": self.do,
            "ref": (self.ref or "").strip("[] "),
            "text": self.text or "",
        }


class _Using(BaseModel):
    snapshot: int
    actions: list[_Action]


def order_for(call: Call, visit: Visit) -> Act:
    """Raises ValueError, with words for the model. Not every server holds a model to a function's schema."""
    arguments = well_formed_json(call.arguments or "{}")
    try:
        if call.name == "read_page":
            return Act(visit=visit, actions=[], part=_Reading.model_validate_json(arguments).part)
        using = _Using.model_validate_json(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc'])) or 'its arguments'}: {first['msg']}.") from None
    return Act(visit=visit, actions=[each.for_sandbox() for each in using.actions], snapshot=using.snapshot)


def for_model(snapshot: Snapshot) -> str:
    lines = [f"Snapshot {snapshot.number}:", quoted(snapshot.text) or "The page shows no text."]
    if snapshot.parts > 1:
        lines.append(
            f"The snapshot is cut: this is part {snapshot.part} of {snapshot.parts}. read_page gives the others."
        )
    return "\n".join(lines)
