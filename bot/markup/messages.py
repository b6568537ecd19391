"""A chat message as the model reads it."""

from bot.markup.text import one_line, paragraphs, quoted
from bot.values import Message

_QUOTE_LABELS = {"forwarded": "Forwarded message", "quoted": "Quoted message", "table": "Pasted table"}


def body_of(message: Message) -> str:
    parts = [message.text]
    for quote in message.quotes:
        author = f" from {one_line(quote.author, 80)}" if quote.author else ""
        label = f"{_QUOTE_LABELS[quote.kind]}{author}{' (only its start)' if quote.truncated else ''}"
        parts.append(f"{label}:\n{quoted(quote.text)}")
    return paragraphs(*parts)
