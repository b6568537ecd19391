"""The scripted model's part in a hand-over."""

import re

from sayso.demo.model.items import DemoRequest, function_call
from sayso.demo.model.server import Step

EXAMPLE = "My payslip is wrong. Can I speak to someone?"
_WANTED = re.compile(r"\b(speak|talk) (to|with) (someone|somebody|a person|a human)\b", re.I)


def begin(request: DemoRequest, asked: str) -> list[Step]:
    """No steps, unless a person is wanted."""
    is_wanted = "hand_over" in request.tools and _WANTED.search(asked)
    return [function_call("hand_over", summary=asked)] if is_wanted else []


def report(output: str) -> list[Step]:
    if output.startswith("Not"):
        return ["So I have not passed that on."]
    return [
        "Press **Send**, and the help desk gets the card. Here you are the help desk too: it arrives as a new "
        "thread in the list, and the question shows under **Missing answers**."
    ]
