"""Block Kit pieces that replies and cards share."""

from adapters.slack.api import Json

MAX_TEXT_CHARS = 3000
MAX_CONTEXT_ELEMENTS = 10


def plain_text(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def mrkdwn(escaped: str) -> Json:
    return {"type": "mrkdwn", "text": escaped, "verbatim": True}


def contexts(name: str, elements: list[Json]) -> list[Json]:
    return [
        {"type": "context", "block_id": f"{name}:{at}", "elements": elements[at : at + MAX_CONTEXT_ELEMENTS]}
        for at in range(0, len(elements), MAX_CONTEXT_ELEMENTS)
    ]
