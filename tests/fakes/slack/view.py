"""A message as a person sees it."""

import re

from tests.fakes.chat import Shown
from tests.fakes.slack.rules import walk

_SOURCE = re.compile(r"^\[\d+\] (?:<([^|>]+)\|(.*)>|(.*))$", re.MULTILINE)


def _seen(text):
    return text.replace("\u200b", "")


def decoded(text):
    return _seen(text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _texts(blocks, name=""):
    named = [block for block in blocks if block.get("block_id", "").startswith(name)]
    return [node["text"] for node in walk(named) if node.get("type") in ("plain_text", "mrkdwn")]


def _folded(block):
    """Slack shows only the start of a long section, unless it has `expand`."""
    if block["type"] != "section" or block.get("expand") or "text" not in block:
        return block
    start = "\n".join(block["text"]["text"].split("\n")[:5])[:700]
    return block | {"text": block["text"] | {"text": start}}


def _of_type(blocks, kind):
    return [node for node in walk(blocks) if node.get("type") == kind]


def remember(message):
    """Notes what the message shows now and may not show later."""
    lines = [task["title"] for task in message.tasks.values()]
    lines += [line.partition(" ")[2] for line in _texts(message.blocks, "status")]
    message.statuses += [line for line in dict.fromkeys(map(_seen, lines)) if line not in message.statuses]
    message.buttons |= {button["text"]["text"]: button for button in _of_type(message.blocks, "button")}
    message.has_reason_box |= bool(_of_type(message.blocks, "plain_text_input"))


def feedback_buttons(message):
    return next(iter(_of_type(message.blocks, "feedback_buttons")), None)


def shown(message, *, streaming):
    blocks = message.blocks
    kinds = {block["type"] for block in blocks}
    if "header" in kinds:
        read = [_folded(block) for block in blocks if block["type"] not in ("actions", "input")]
        text = "\n".join(_texts(read))
    elif message.streamed or blocks:
        markdown = message.streamed + "".join(
            block["text"] for block in blocks if block["type"] == "markdown"
        )
        text = _seen(markdown).replace("&lt;", "<")
    else:
        text = decoded(message.text)
    return Shown(
        id=message.ts,
        text=text,
        statuses=list(message.statuses),
        sources=[
            (decoded(title or unlinked), decoded(url) or None)
            for url, title, unlinked in _SOURCE.findall("\n".join(_texts(blocks, "sources")))
        ],
        buttons=[button["text"]["text"] for button in _of_type(blocks, "button")]
        if "actions" in kinds
        else [],
        is_card="header" in kinds,
        streaming=streaming,
        rateable="context_actions" in kinds,
        files=[file.name for file in message.files],
    )
