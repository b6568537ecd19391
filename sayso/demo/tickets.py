"""How the scripted model uses the help desk's tools."""

import re

from sayso.demo.model.items import DemoRequest, function_call
from sayso.demo.model.server import Step

EXAMPLES = ("Which tickets do I have open?", "Open a ticket: my keyboard is broken")

_OPEN = re.compile(
    r"\b(?:open|file|create|raise|new) (?:an? |new |IT )*ticket\b\W*(?:for |about |that )?(.*)", re.I | re.S
)


def begin(request: DemoRequest, text: str) -> list[Step] | None:
    """The first steps of the answer to a message about tickets. None for any other message."""
    if not re.search(r"\bmy (open )?tickets\b|\btickets do I\b", text, re.I) and not _OPEN.search(text):
        return None
    if "helpdesk__list_tickets" not in request.tools:
        return ["The help desk is still starting. Ask me again in a moment."]
    if (wanted := _OPEN.search(text)) is None:
        return [function_call("helpdesk__list_tickets")]
    if not (title := " ".join(wanted[1].split())):
        return [f"Say what is wrong, as in “{EXAMPLES[1]}”."]
    return [function_call("helpdesk__open_ticket", title=title[0].upper() + title[1:])]


def report(note: str) -> list[Step] | None:
    """The answer to a tool's output or to a decision. None if it is not about the help desk."""
    if "helpdesk" not in note:
        return None
    answer = "\n".join(line[2:] for line in note.splitlines() if line.startswith("> "))
    if "answered list_tickets" in note:
        return [f"Your open tickets:\n\n{answer}"]
    return [answer or "No ticket was opened."]
