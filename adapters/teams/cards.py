"""Cards as Adaptive Cards."""

import re
from collections.abc import Sequence

from adapters.teams.activity import Account
from adapters.teams.connector import Json
from adapters.teams.markdown import BIDI_CONTROLS, defuse, one_line
from bot.cards import MAX_VALUE_CHARS, Card, CardField
from bot.markup.markdown import BREAK

CONTENT_TYPE = "application/vnd.microsoft.card.adaptive"
MAX_MENTIONS = 10
_STYLES = {"plain": "default", "primary": "positive", "danger": "destructive"}


def message(card: Card, mentioned: Sequence[Account]) -> Json:
    """The message for a card. It has no text: with both, Teams splits the message and returns no id."""
    return {
        "type": "message",
        "summary": defuse(one_line(card.summary)),
        "attachments": [{"contentType": CONTENT_TYPE, "content": draw(card, mentioned)}],
    }


def draw(card: Card, mentioned: Sequence[Account] = ()) -> Json:
    body = [_block(_run(card.title, weight="Bolder", size="Medium"))]
    mentions = [_mention(account) for account in mentioned]
    if mentions:
        # Only a TextBlock can mention.
        names = ", ".join(mention["text"] for mention in mentions)
        body.append({"type": "TextBlock", "wrap": True, "text": f"🔔 {names}"})
    body += [_block(_run(line)) for line in card.lead if line]
    body += _fields(card.fields)
    # Small print under a heading, and not hidden: a client that failed to unfold it would hide what is sent.
    if card.fold:
        body.append(_block(_run(card.fold, size="Small")) | {"separator": True})
    for folded in (True, False):
        body += _fields([each for each in card.details if each.folded == folded], size="Small", isSubtle=True)
    if card.link:
        body.append({"type": "TextBlock", "wrap": True, "text": "[{}]({})".format(*card.link)})
    if card.note:
        body.append(_block(_run(card.note, weight="Bolder")) | {"separator": True})
    if card.reason_label and card.buttons:
        label = _inert(card.reason_label)
        body.append(
            {"type": "Input.Text", "id": "reason", "placeholder": label, "maxLength": MAX_VALUE_CHARS}
        )
    return {
        "type": "AdaptiveCard",
        "version": "1.5",
        "body": body,
        "actions": [
            {
                "type": "Action.Execute",
                "title": _inert(button.label),
                "verb": button.action,
                "data": {"card": card.id},
                "style": _STYLES[button.style],
            }
            for button in card.buttons
        ],
        "msteams": {"width": "Full", "entities": mentions},
    }


def _inert(text: str) -> str:
    """Disarms {{DATE(...)}}, which even a TextRun expands, and bidi controls, which would reorder the text."""
    return re.sub(r"\{(?=\{)", "{" + BREAK, text.translate(BIDI_CONTROLS))


def _run(text: str, **style: object) -> Json:
    """The text as a TextRun, which is literal. A TextBlock or a FactSet would let a page's text forge a link."""
    return {"type": "TextRun", "text": _inert(text), **style}


def _block(*runs: Json) -> Json:
    return {"type": "RichTextBlock", "inlines": [run for run in runs if run["text"]]}


def _fields(fields: Sequence[CardField], **style: object) -> list[Json]:
    return [
        _block(_run(f"{field.label}: ", weight="Bolder", **style), _run(field.value, **style))
        | ({"spacing": "Small"} if number else {"separator": True})
        for number, field in enumerate(fields)
    ]


def _mention(account: Account) -> Json:
    name = re.sub(r"[^\w .,'()-]|_", "", one_line(account.name))[:40] or "…"
    return {"type": "mention", "text": f"<at>{name}</at>", "mentioned": {"id": account.id, "name": name}}
