"""What the model is told about an approval. An executor can put its own words in place of these."""

from bot.tools.executor import Executor

_ADVICE = {
    "open": "An approver has been asked. Wait for their decision.",
    "flagged": "Your next calls raised a safety check. They have not run; an approver is asked.",
    "sent": "Tell the person what came of it.",
    "denied": "It was not sent. Do not try again; tell the person.",
    "expired": "That counts as a denial: it was not sent. Tell the person that they can ask again.",
    "withdrawn": "It was not sent.",
    "unknown": "Never send it again by yourself. Tell the person to check whether it took effect.",
    "not_allowed": "It was not sent. Do not try again; tell the person.",
    "not_sent": "It was not sent. If you try again, the approver will be asked again.",
    "differs": "It was not sent, and the approver is asked about it as it is now.",
    "again": "Make the same call once more.",
}

HELD = "[Approval] A request is held, not sent."
"""For the transcript, which must not name the request: its card may be in another channel."""
FLAGGED_REFUSED = "[Approval] Browser actions that raised a safety check were refused, and not run:"
FLAGGED_UNAVAILABLE = "the browser is not available now."


def advice(executor: Executor, state: str) -> str:
    return executor.advice.get(state) or _ADVICE[state]
