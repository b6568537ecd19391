"""How the scripted model reads "every Monday at 9, …" as a schedule."""

import calendar
import re

from sayso.demo.model.items import function_call
from sayso.demo.model.server import Step

_DAYS = {
    **{name.lower(): str(number % 7) for number, name in enumerate(calendar.day_name, 1)},
    **dict.fromkeys(("day", "morning"), "*"),
    "weekday": "1-5",
    "week": "1",
}
_DAY = "|".join(_DAYS)
_EVERY = re.compile(
    rf"\b(?:(?:every|each) (?:(?P<count>\d\d?) )?(?P<unit>minute|hour)s?"
    rf"|(?:every|each) (?P<days>(?:{_DAY})(?:(?:,| and|, and) (?:{_DAY}))*)(?: morning)?|daily)\b",
    re.I,
)
_AT = re.compile(r"\bat (?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)?\b", re.I)
_QUESTION = re.compile(r"\W*(how|what|when|where|who|why|is|are|(can|may|do|should|must) (i|we))\b", re.I)
_ABOUT = re.compile(r"\b(schedule|recurring|automation|remind me)\b", re.I)

EXAMPLE = "Every Monday at 9:00, tell me the hotel limit in Tokyo"


def is_wanted(text: str) -> bool:
    return bool(_EVERY.search(text) or _ABOUT.search(text)) and not _QUESTION.match(text)


def propose(text: str) -> list[Step]:
    every, at = _EVERY.search(text), _AT.search(text)
    task = " ".join(_AT.sub("", _EVERY.sub("", text)).split()).strip(" ,.:")
    if not every or not task:
        return [f"Say when and what, as in “{EXAMPLE}”. To see a run soon, begin with “Every minute”."]
    task = task[0].upper() + task[1:]
    return [
        function_call("propose_schedule", title=task, prompt=task, schedule=_cron(every, at), timezone="")
    ]


def _cron(every: re.Match[str], at: re.Match[str] | None) -> str:
    if every["unit"]:
        step = f"*/{every['count']}" if every["count"] else "*"
        return f"{step} * * * *" if every["unit"].lower() == "minute" else f"0 {step} * * *"
    hour, minute = (int(at["hour"]), int(at["minute"] or 0)) if at else (9, 0)
    if at and at["half"]:
        hour = hour % 12 + 12 * (at["half"].lower() == "pm")
    days = [_DAYS[day] for day in re.findall(rf"\b(?:{_DAY})\b", (every["days"] or "day").lower())]
    return f"{minute} {hour} * * {'*' if '*' in days else ','.join(days)}"


def report(output: str) -> list[Step]:
    """The answer to the tool's output."""
    if output.startswith("Not proposed"):
        return [f"I could not propose that schedule. Try “{EXAMPLE}”."]
    return ["Press Confirm on the card to start the schedule. Each run then opens a thread of its own here."]
