"""Small treatments of plain text."""

import json
import re
from datetime import datetime, timedelta
from datetime import timezone as fixed_zone
from typing import Any
from zoneinfo import ZoneInfo

# Controls and direction marks can make a text read as something that it is not.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# An escaped backslash and a whole pair are matched only to be passed over.
_ESCAPES = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)

DATE_TIME = "%Y-%m-%d %H:%M"


def well_formed(text: str) -> str:
    """Replaces each half of a character, such as half an emoji. No database or platform takes one."""
    return _SURROGATE.sub("\ufffd", text)


def well_formed_json(text: str) -> str:
    """The same JSON, whose strings are `well_formed` also once their escapes are read."""
    return _ESCAPES.sub(lambda escape: "\ufffd" if escape["half"] else escape[0], well_formed(text))


def read_json(text: str) -> Any:
    """JSON from outside, whose strings are `well_formed`."""
    return json.loads(well_formed_json(text))


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def one_line(text: str, most: int) -> str:
    return cut(visible(" ".join(text.split())), most)


def visible(text: str) -> str:
    return _UNSEEN.sub("\ufffd", text.replace("\r\n", "\n"))


def quoted(text: str) -> str:
    """Marks every line as a quote, so that the material cannot pass for the words around it."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def clock(at: float, timezone: str | int, pattern: str = "%H:%M") -> str:
    """Formats a time, followed by its zone. `timezone` is a zone's name, or an offset from UTC in seconds."""
    zone = ZoneInfo(timezone) if isinstance(timezone, str) else fixed_zone(timedelta(seconds=timezone))
    return f"{datetime.fromtimestamp(at, zone).strftime(pattern)} {zone}"


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
