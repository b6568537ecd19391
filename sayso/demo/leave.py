"""How the scripted model files a leave request: open the form, fill it in, submit, and report."""

import calendar
import re

from sayso.demo.dates import days_in, next_weekday
from sayso.demo.intranet import LAYOUT, Leave, LeaveKind
from sayso.demo.model.items import (
    CALLS,
    DemoRequest,
    Json,
    click,
    computer_call,
    function_call,
    kind_of,
    type_text,
)
from sayso.demo.model.server import Step
from sayso.demo.notes import DemoQuestion, read_message, read_outcome

EMPLOYEE = "Alex Example"
"""Who the console's user is at Example Corp."""

_VERB = re.compile(r"\b(file|book|request|submit|apply|take|put in|need|want|like)\b", re.I)
_NOUN = re.compile(r"\b(leave|vacation|holiday|pto|off|sick day)\b", re.I)
_QUESTION = re.compile(
    r"\b(how|what|when|where|who|why|know|rules?|policy|(can|may|do|should|must) i)\b", re.I
)
_KINDS: dict[str, LeaveKind] = {r"\bsick\b": "Sick leave", r"\b(parental|[mp]aternity)\b": "Parental leave"}
_SUBMIT = [click(*LAYOUT["Submit request"].centre)]
_NOT_FILED = {
    "denied": "I have not filed your leave, and I will not try again unless you ask.",
    "expired": "I have not filed your leave. Ask me again when an approver is there.",
    "unknown": "I cannot tell whether your leave was filed, so I will not send it again.",
}


def is_wanted(text: str) -> bool:
    sentences = re.split(r"[.?!\n]", text)
    ordered = any(_VERB.search(sentence) and not _QUESTION.search(sentence) for sentence in sentences)
    return ordered and bool(_NOUN.search(text))


def begin(request: DemoRequest, asked: DemoQuestion, intranet: str) -> list[Step]:
    if "computer" not in request.tools:
        return [
            "The browser is paused until the open request is approved or denied. Ask me again after that."
        ]
    try:
        leave = _leave_in(asked)
    except ValueError:
        return ["Those days are not on the calendar, or not in order. Please write them as YYYY-MM-DD."]
    guess = (
        ""
        if days_in(asked.text, asked.today)
        else "I found no dates in your message, so I took next Friday. "
    )
    return [f"{guess}I am filling in the intranet's form: {_describe(leave)}.", _open_form(intranet)]


def go_on(request: DemoRequest, note: str, intranet: str) -> list[Step]:
    """The answer to a note from the browser or about an approval."""
    leave, outcome = _leave_under_way(request.context), read_outcome(note)
    see = f"See [the intranet's list of requests]({intranet}/)."
    if outcome == "sent":
        # The site redirects only when it has stored the request.
        if f"The page is {intranet}/?filed" in note:
            return [f"Your leave is filed{f': {_describe(leave)}' if leave else ''}. {see}"]
        return [f"The request was sent, but the intranet has not confirmed it. {see}"]
    if outcome in _NOT_FILED:
        return [f"{_NOT_FILED[outcome]} {see}"]
    if leave and "computer" in request.tools:
        if note.startswith("[Approval]") and re.search("do the steps again|submit it once more", note):
            return ["Nothing was filed, so I am filling in the form again.", _open_form(intranet)]
        if not outcome and f"The page is {intranet}/leave" in note:
            last_call = next(item for item in reversed(request.context) if kind_of(item) in CALLS)
            if kind_of(last_call) == "function_call":
                return [computer_call(_fill_in(leave))]
            if last_call["actions"] != _SUBMIT:
                return [computer_call(_SUBMIT)]
    return ["I could not finish the form, so your leave is not filed. Please ask me again."]


def _leave_in(asked: DemoQuestion) -> Leave:
    friday = next_weekday(asked.today, calendar.FRIDAY)
    first, last = days_in(asked.text, asked.today) or (friday, friday)
    kinds = [kind for pattern, kind in _KINDS.items() if re.search(pattern, asked.text, re.I)]
    return Leave(
        employee=EMPLOYEE, kind=kinds[0] if kinds else "Annual leave", first_day=first, last_day=last
    )


def _leave_under_way(context: list[Json]) -> Leave | None:
    """The leave in the newest message that led to the browser. One that came while a card was open led to none."""
    called = False
    for item in reversed(context):
        if kind_of(item) == "computer_call" or item.get("name") == "goto":
            called = True
        elif item.get("role") == "user":
            if called and (asked := read_message(item)):
                return _leave_in(asked)
            called = False
    return None


def _describe(leave: Leave) -> str:
    first, last = (f"**{day:%A}, {day.day} {day:%B %Y}**" for day in (leave.first_day, leave.last_day))
    return f"{leave.kind.lower()} " + (f"on {first}" if first == last else f"from {first} to {last}")


def _open_form(intranet: str) -> Step:
    return function_call("goto", url=f"{intranet}/leave")


def _fill_in(leave: Leave) -> list[Json]:
    actions = [click(*LAYOUT[leave.kind].centre)]
    for label, value in {
        "Employee": leave.employee,
        "First day": leave.first_day,
        "Last day": leave.last_day,
    }.items():
        actions += [click(*LAYOUT[label].centre), type_text(str(value))]
    return actions
