"""The demo's scripted model. It matches words, and says so; the service and the browser are real."""

import json
import re

from sayso.demo import leave, people, schedule, tickets
from sayso.demo.model.items import DemoRequest, Json, function_call, text_of
from sayso.demo.model.server import Step
from sayso.demo.notes import DemoQuestion, read_message, read_task

SUGGESTIONS = (
    "How many days of annual leave do I get?",
    "I lost my laptop. What should I do?",
    *tickets.EXAMPLES,
    "File annual leave for next Thursday and Friday",
    schedule.EXAMPLE,
    people.EXAMPLE,
)
_LEAST_SCORE = 0.5
_WHO = "I am the demo's scripted model, not an AI"
_OFFER = (
    "I can look things up in Example Corp's handbook, use the help desk, file a leave request, set up a "
    "schedule and fetch a person. Try:\n\n" + "\n".join(f"- {suggestion}" for suggestion in SUGGESTIONS)
)
_GREETING = re.compile(
    r"\W*(hi|hello|hey|thanks|thank you|who are you|what are you|what can you do)\W*", re.I
)
_REMINDER = re.compile(r"remind me (?:to|that) (.+)", re.I)
_ASKING = re.compile(r"^(?:tell|show|send|give|remind) me (?:of |about )?", re.I)
_PASSAGE = re.compile(r"^(\[S\w+\]) (?:.* › )?(.*) \(document .*\)\n((?:>.*\n?)+)", re.M)
_COMMON = re.compile(
    "a|about|an|and|any|are|at|be|by|can|do|does|for|from|get|have|how|i|if|in|is|it|many|me|much|my|of|on|or"
    "|our|please|s|should|tell|that|the|there|this|to|we|what|when|where|which|who|with|you|your"
)
_WEB = re.compile(r"\b(web|internet|online|google|news|weather)\b", re.I)


class DemoScript:
    def __init__(self, intranet: str) -> None:
        self._intranet = intranet

    def __call__(self, request: DemoRequest) -> list[Step]:
        newest = next(item for item in reversed(request.context) if item.get("role") in ("user", None))
        asked = read_message(newest)
        if not request.declared:
            return [f"{_WHO}, so I cannot read or summarise this."]
        if task := read_task(newest):
            reminder = _REMINDER.match(task)
            return [f"Your reminder: {reminder[1]}."] if reminder else _look_up(task)
        if (call := _call_behind(request, newest))["name"] == "search_documents":
            return _quote_best(request, json.loads(call["arguments"])["query"], text_of(newest))
        if call["name"] == "propose_schedule":
            return schedule.report(text_of(newest))
        if call["name"] == "hand_over":
            return people.report(text_of(newest))
        if asked is None:
            return tickets.report(text_of(newest)) or leave.go_on(request, text_of(newest), self._intranet)
        if schedule.is_wanted(asked.text) and "propose_schedule" in request.tools:
            return schedule.propose(asked.text)
        if steps := people.begin(request, asked.text) or tickets.begin(request, asked.text):
            return steps
        if leave.is_wanted(asked.text):
            return leave.begin(request, asked, self._intranet)
        return self._answer(request, asked)

    def _answer(self, request: DemoRequest, asked: DemoQuestion) -> list[Step]:
        if asked.has_files:
            return [f"{_WHO}, so I cannot read your files. Set `OPENAI_API_KEY`, and the real model will."]
        if _GREETING.fullmatch(asked.text) or "search_documents" not in request.tools:
            return [f"{_WHO}. {_OFFER}"]
        if _WEB.search(asked.text):
            return [f"{_WHO}, and I cannot search the web. Set `OPENAI_API_KEY`, and the real model will."]
        return _look_up(asked.text)


def _look_up(question: str) -> list[Step]:
    return [function_call("search_documents", query=" ".join(_ASKING.sub("", question).split())[:200])]


def _call_behind(request: DemoRequest, output: Json) -> Json:
    calls = (item for item in request.context if "name" in item and item["call_id"] == output.get("call_id"))
    return next(calls, {"name": ""})


def _words(text: str) -> set[str]:
    words = re.findall(r"\w+", text.casefold())
    return {word.removesuffix("s") for word in words if not _COMMON.fullmatch(word)}


def _quote_best(request: DemoRequest, query: str, found: str) -> list[Step]:
    """Quotes the passage that has most of the query's words, above all in its heading."""
    wanted = _words(query)
    scored = (
        (4 * len(wanted & _words(f"{section} {text}")) + len(wanted & _words(section)), mark, section, text)
        for mark, section, text in _PASSAGE.findall(found)
    )
    score, mark, section, text = max(scored, key=lambda each: each[0], default=(0, "", "", ""))
    if not wanted or score < _LEAST_SCORE * 5 * len(wanted):
        return [
            f"I found nothing about that in the handbook. {_WHO}, so I only match English words. {_OFFER}"
        ]
    lines = [line[2:] for line in text.splitlines() if line[2:]]
    quote = "\n\n".join([f"The handbook says, under “{section}”:", *lines])
    introduced = any(_WHO in text_of(item) for item in request.context)
    note = [] if introduced else [f"*{_WHO}: I quote the passage that best matches your words.*"]
    return [f"{_table(lines, wanted) if ' | ' in lines[0] else quote} {mark}", *note]


def _table(lines: list[str], wanted: set[str]) -> str:
    """The rows that the query means."""
    headings, rest = lines[0].split(" | "), lines[1:]
    best = max(len(wanted & _words(row)) for row in rest)
    rows = [
        [cell.rpartition(": ")[2] for cell in row.split(" | ")]
        for row in rest
        if len(wanted & _words(row)) == best
    ]
    table = [f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows)]
    return "\n".join([*table, "", "That is from a table in the handbook."])
