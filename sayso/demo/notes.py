"""Reads what Sayso sends a model: people's messages, a schedule's task, and the outcomes of approvals."""

import re
from dataclasses import dataclass
from datetime import date

from sayso.demo.model.items import Json, text_of

_MESSAGE = re.compile(r"\[\w+ (?P<day>\d{4}-\d\d-\d\d) [^\]]*\] [^\n]*:\n(?P<text>.*)", re.DOTALL)
_OUTCOME = re.compile(r"\[Approval\] The request [^\n]*?: (?P<state>[a-z_]+)\. ")
_FIRING = re.compile(r"\[Automation\] .*? Its task:\n(?P<task>.*?)(?:\n\n|$)", re.DOTALL)
_LONGEST = 2000


@dataclass(frozen=True)
class DemoQuestion:
    text: str
    today: date
    has_files: bool


def read_message(item: Json) -> DemoQuestion | None:
    match = _MESSAGE.match(text_of(item)) if item.get("role") == "user" else None
    if match is None:
        return None
    text, files, _ = match["text"].partition("Attached file `")
    return DemoQuestion(text.strip()[:_LONGEST], date.fromisoformat(match["day"]), bool(files))


def read_task(item: Json) -> str | None:
    match = _FIRING.match(text_of(item))
    return match["task"] if match else None


def read_outcome(note: str) -> str | None:
    """The approval's final state, if the note tells one."""
    match = _OUTCOME.match(note)
    return match["state"] if match else None
