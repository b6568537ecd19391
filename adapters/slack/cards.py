"""Draws a card in Block Kit."""

import re

from adapters.slack import escape
from adapters.slack.api import Json
from adapters.slack.blocks import MAX_TEXT_CHARS, contexts, mrkdwn, plain_text
from adapters.slack.ids import is_group, theirs
from bot.cards import MAX_VALUE_CHARS, Button, Card, CardField
from bot.markup.text import cut

ACTION_PREFIX = "card:"
REASON = "reason"

_SLACK_ID = re.compile(r"slack:[UWS]\w{1,30}", re.ASCII)
_MAX_MENTIONS = 50
_MAX_HEADER_CHARS = 150
_MAX_BUTTON_CHARS = 75
_MAX_SUMMARY_CHARS = 500


def draw(card: Card) -> Json:
    """The `text` and `blocks` of a card's message. One field to a block: that reads well on a phone."""
    blocks: list[Json] = [{"type": "header", "text": plain_text(cut(card.title, _MAX_HEADER_CHARS))}]
    if mentions := [_mention(theirs(one)) for one in card.notify if _SLACK_ID.fullmatch(one)]:
        blocks.append({"type": "section", "text": mrkdwn(" ".join(mentions[:_MAX_MENTIONS]))})
    blocks += _sections("\n".join(card.lead))
    if card.fields:
        blocks.append({"type": "divider"})
        for field in card.fields:
            blocks += _sections(_line(field))
        blocks.append({"type": "divider"})
    # Slack has nothing that opens and closes, so what is folded is small print under its heading.
    folded = [_line(field) for field in card.details if field.folded]
    blocks += contexts("folded", _texts("\n".join([card.fold, *folded])))
    blocks += contexts("details", _texts("\n".join(_line(each) for each in card.details if not each.folded)))
    if card.link:
        label, url = map(escape.plain, card.link)
        blocks.append({"type": "section", "text": mrkdwn(f"<{url}|{label}>")})
    blocks += _sections(card.note)
    if card.reason_label:
        blocks.append(
            {
                "type": "input",
                "block_id": REASON,
                "optional": True,
                "label": plain_text(card.reason_label),
                "element": {"type": "plain_text_input", "action_id": REASON, "max_length": MAX_VALUE_CHARS},
            }
        )
    if card.buttons:
        blocks.append({"type": "actions", "elements": [_button(card, button) for button in card.buttons]})
    return {"text": escape.plain(cut(card.summary, _MAX_SUMMARY_CHARS)), "blocks": blocks}


def _mention(slack_id: str) -> str:
    return f"<!subteam^{slack_id}>" if is_group(slack_id) else f"<@{slack_id}>"


def _line(field: CardField) -> str:
    # The indent keeps a line of the value from passing for another field.
    return f"{field.label}: " + field.value.replace("\n", "\n    ")


def _texts(text: str) -> list[Json]:
    return [plain_text(text[at : at + MAX_TEXT_CHARS]) for at in range(0, len(text), MAX_TEXT_CHARS)]


def _sections(text: str) -> list[Json]:
    # Without `expand`, Slack folds a long section behind "see more", and an approver could miss its end.
    return [{"type": "section", "text": piece, "expand": True} for piece in _texts(text)]


def _button(card: Card, button: Button) -> Json:
    return {
        "type": "button",
        "action_id": ACTION_PREFIX + button.action,
        "text": plain_text(cut(button.label, _MAX_BUTTON_CHARS)),
        "value": card.id,
        **({} if button.style == "plain" else {"style": button.style}),
    }
