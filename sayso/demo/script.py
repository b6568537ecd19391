"""The demo's scripted model. It matches words, and says so; the service and the browser are real."""

import re

from sayso.demo import leave, schedule
from sayso.demo.model import FileCitation, FileSearch, Request, Say, Step
from sayso.demo.model.context import text_of
from sayso.demo.model.stores import Library, words_of
from sayso.demo.model.wire import Json
from sayso.demo.notes import DemoQuestion, read_message, read_task

SUGGESTIONS = (
    "How many days of annual leave do I get?",
    "I lost my laptop. What should I do?",
    "File annual leave for next Thursday and Friday",
    schedule.EXAMPLE,
)
_PACE = 0.02
_LEAST_SCORE = 0.5
_WHO = "I am the demo's scripted model, not an AI"
_OFFER = (
    "I can look things up in Example Corp's handbook, file a leave request and set up a schedule. Try:\n\n"
    + "\n".join(f"- {suggestion}" for suggestion in SUGGESTIONS)
)
_GREETING = re.compile(
    r"\W*(hi|hello|hey|thanks|thank you|who are you|what are you|what can you do)\W*", re.I
)
_REMINDER = re.compile(r"remind me (?:to|that) (.+)", re.I)
_ASKING = re.compile(r"^(?:tell|show|send|give|remind) me (?:of |about )?", re.I)
_WEB = re.compile(r"\b(web|internet|online|google|news|weather)\b", re.I)


class DemoScript:
    def __init__(self, library: Library, intranet: str) -> None:
        self._library = library
        self._intranet = intranet

    def __call__(self, request: Request) -> list[Step]:
        newest = next(item for item in reversed(request.context) if item.get("role") in ("user", None))
        asked = read_message(newest)
        if not request.declared:
            steps: list[Step | str] = [f"{_WHO}, so I cannot read or summarise this."]
        elif task := read_task(newest):
            reminder = _REMINDER.match(task)
            steps = [f"Your reminder: {reminder[1]}."] if reminder else self._look_up(request, task)
        elif asked is None and _answers_a_proposal(request, newest):
            steps = schedule.report(text_of(newest))
        elif asked is None:
            steps = leave.go_on(request, text_of(newest), self._intranet)
        elif schedule.is_wanted(asked.text) and "propose_schedule" in request.tools:
            steps = schedule.propose(asked.text)
        elif leave.is_wanted(asked.text):
            steps = leave.begin(request, asked, self._intranet)
        else:
            steps = self._answer(request, asked)
        return [Say(step, pace=_PACE) if isinstance(step, str) else step for step in steps]

    def _answer(self, request: Request, asked: DemoQuestion) -> list[Step | str]:
        if asked.has_files:
            return [f"{_WHO}, so I cannot read your files. Set `OPENAI_API_KEY`, and the real model will."]
        if _GREETING.fullmatch(asked.text) or "file_search" not in request.tools:
            return [f"{_WHO}. {_OFFER}"]
        if _WEB.search(asked.text):
            return [f"{_WHO}, and I cannot search the web. Set `OPENAI_API_KEY`, and the real model will."]
        return self._look_up(request, asked.text)

    def _look_up(self, request: Request, question: str) -> list[Step | str]:
        search = FileSearch(" ".join(_ASKING.sub("", question).split())[:200], seconds=0.4)
        for result in self._library.search(request.tools["file_search"], search.query):
            if result["score"] >= _LEAST_SCORE and (quote := _quote(result, search.query)):
                citation = FileCitation(result["filename"], file_id=result["file_id"])
                introduced = any(_WHO in text_of(item) for item in request.context)
                return [
                    search,
                    Say(quote, pace=_PACE, cite=[citation], more=True),
                    "" if introduced else f"\n\n*{_WHO}: I quote the passage that best matches your words.*",
                ]
        return [
            search,
            f"I found nothing about that in the handbook. {_WHO}, so I only match English words. {_OFFER}",
        ]


def _answers_a_proposal(request: Request, output: Json) -> bool:
    proposals = [item["call_id"] for item in request.context if item.get("name") == "propose_schedule"]
    return output.get("call_id") in proposals


def _quote(result: Json, query: str) -> str:
    """A section of a document, or the rows of a table that the query means. A bare title gives nothing."""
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
