"""The demo's scripted model. It matches words, and says so; the service and the browser are real."""

import re

from sayso.demo import leave, schedule, tickets
from sayso.demo.model.items import DemoRequest, Json, message, text_of
from sayso.demo.model.search import words_of
from sayso.demo.model.server import Step
from sayso.demo.model.uploads import Uploads
from sayso.demo.notes import DemoQuestion, read_message, read_task

SUGGESTIONS = (
    "How many days of annual leave do I get?",
    "I lost my laptop. What should I do?",
    *tickets.EXAMPLES,
    "File annual leave for next Thursday and Friday",
    schedule.EXAMPLE,
)
_LEAST_SCORE = 0.5
_WHO = "I am the demo's scripted model, not an AI"
_OFFER = (
    "I can look things up in Example Corp's handbook, use the help desk, file a leave request and set up a "
    "schedule. Try:\n\n" + "\n".join(f"- {suggestion}" for suggestion in SUGGESTIONS)
)
_GREETING = re.compile(
    r"\W*(hi|hello|hey|thanks|thank you|who are you|what are you|what can you do)\W*", re.I
)
_REMINDER = re.compile(r"remind me (?:to|that) (.+)", re.I)
_ASKING = re.compile(r"^(?:tell|show|send|give|remind) me (?:of |about )?", re.I)
_WEB = re.compile(r"\b(web|internet|online|google|news|weather)\b", re.I)


class DemoScript:
    def __init__(self, uploads: Uploads, intranet: str) -> None:
        self._uploads = uploads
        self._intranet = intranet

    def __call__(self, request: DemoRequest) -> list[Step]:
        newest = next(item for item in reversed(request.context) if item.get("role") in ("user", None))
        asked = read_message(newest)
        if not request.declared:
            return [f"{_WHO}, so I cannot read or summarise this."]
        if task := read_task(newest):
            reminder = _REMINDER.match(task)
            return [f"Your reminder: {reminder[1]}."] if reminder else self._look_up(request, task)
        if asked is None and _answers_a_proposal(request, newest):
            return schedule.report(text_of(newest))
        if asked is None:
            return tickets.report(text_of(newest)) or leave.go_on(request, text_of(newest), self._intranet)
        if schedule.is_wanted(asked.text) and "propose_schedule" in request.tools:
            return schedule.propose(asked.text)
        if steps := tickets.begin(request, asked.text):
            return steps
        if leave.is_wanted(asked.text):
            return leave.begin(request, asked, self._intranet)
        return self._answer(request, asked)

    def _answer(self, request: DemoRequest, asked: DemoQuestion) -> list[Step]:
        if asked.has_files:
            return [f"{_WHO}, so I cannot read your files. Set `OPENAI_API_KEY`, and the real model will."]
        if _GREETING.fullmatch(asked.text) or "file_search" not in request.tools:
            return [f"{_WHO}. {_OFFER}"]
        if _WEB.search(asked.text):
            return [f"{_WHO}, and I cannot search the web. Set `OPENAI_API_KEY`, and the real model will."]
        return self._look_up(request, asked.text)

    def _look_up(self, request: DemoRequest, question: str) -> list[Step]:
        query = " ".join(_ASKING.sub("", question).split())[:200]
        search = {"type": "file_search_call", "queries": [query]}
        for result in self._uploads.search(query):
            if result["score"] >= _LEAST_SCORE and (quote := _quote(result, query)):
                file = {"file_id": result["id"], "filename": result["filename"]}
                citation = {"type": "file_citation", "index": len(quote), **file}
                introduced = any(_WHO in text_of(item) for item in request.context)
                note = [] if introduced else [f"*{_WHO}: I quote the passage that best matches your words.*"]
                return [search, message(quote, citation), *note]
        return [
            search,
            f"I found nothing about that in the handbook. {_WHO}, so I only match English words. {_OFFER}",
        ]


def _answers_a_proposal(request: DemoRequest, output: Json) -> bool:
    proposals = [item["call_id"] for item in request.context if item.get("name") == "propose_schedule"]
    return output.get("call_id") in proposals


def _quote(result: Json, query: str) -> str:
    """Quotes a document's section, or the rows of a table that the query means. A bare title gives nothing."""
    first, *rest = (line for line in result["text"].splitlines() if line)
    if first.startswith("#"):
        return "\n\n".join([f"The handbook says, under “{first.lstrip('# ')}”:", *rest]) if rest else ""
    wanted = words_of(query)
    best = max(len(wanted & words_of(row)) for row in rest)
    rows = [
        [cell.rpartition(": ")[2] for cell in row.split(" | ")]
        for row in rest
        if len(wanted & words_of(row)) == best
    ]
    headings = first.split(" | ")
    table = [f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows)]
    return "\n".join([*table, "", "That is from a table in the handbook."])
