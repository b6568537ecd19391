"""Slack's limits on blocks, and what in a text would ping, mislead or be fetched."""

import json
import re

from markdown_it import MarkdownIt

from tests.fakes.slack.workspace import Breach, Refusal

MAX_BLOCKS = 50
MAX_MARKDOWN = 12_000
MAX_BLOCK_CONTENT = 13_200

_LIVE_TOKEN = re.compile(r"<(?:[@#][A-Z]\w+|!(?:here|channel|everyone|group|subteam\^\w+))(?:\|[^<>]*)?>")
_DISGUISED_LINK = re.compile(r"<(?:\w+://|mailto:)[^<>|\s]*\|[^<>]*>")
_BARE_BROADCAST = re.compile(r"(?<!\w)@(?:here|channel|everyone)\b")
_MENTION = re.compile(r"<(?:@|!subteam\^)(\w+)>")
_MARKDOWN = MarkdownIt()


def hazards_in_text(text, start=0):
    return [found for rule in (_LIVE_TOKEN, _BARE_BROADCAST) for found in rule.findall(text, start)]


def hazards_in_markdown(text):
    found = hazards_in_text(text) + _DISGUISED_LINK.findall(text)
    if "![" in text:
        inline = (token for block in _MARKDOWN.parse(text) for token in block.children or ())
        found += [f"image {token.attrs['src']}" for token in inline if token.type == "image"]
    return found


def walk(value):
    """Every object in a tree of blocks."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            if isinstance(child, dict | list):
                yield from walk(child)


def inspect_blocks(blocks):
    """Returns the hazards, and the ids mentioned on purpose: in a text object that holds nothing else."""
    hazards, mentions = [], []
    for node in walk(blocks):
        if node.get("type") == "markdown":
            hazards += hazards_in_markdown(node["text"])
        elif node.get("type") == "mrkdwn" and not _MENTION.sub("", node["text"]).strip():
            mentions += _MENTION.findall(node["text"])
        elif node.get("type") == "mrkdwn":
            hazards += (
                _LIVE_TOKEN.findall(node["text"]) if node.get("verbatim") else hazards_in_text(node["text"])
            )
        if "image_url" in node:
            hazards.append(f"image {node['image_url']}")
    return hazards, mentions


def _need(condition, why):
    if not condition:
        raise Breach("invalid_blocks", why)


def _text(text, most, kinds=("plain_text",)):
    _need(isinstance(text, dict) and text.get("type") in kinds, f"not one of {kinds}")
    _need(0 < len(text.get("text", "")) <= most, f"a text must have 1 to {most} characters")


def _any_text(text, most):
    _text(text, most, ("plain_text", "mrkdwn"))


def _button(button):
    _text(button.get("text"), 75)
    _need(len(button.get("value", "")) <= 2000 and len(button.get("action_id", "")) <= 255, "button too long")
    _need(button.get("style") in (None, "primary", "danger"), "unknown style")


def _elements(block, most):
    _need(0 < len(block.get("elements", ())) <= most, f"{block['type']} takes 1 to {most} elements")
    return block["elements"]


def _section(block):
    _need("text" in block or "fields" in block, "empty section")
    _need(len(block.get("fields", ())) <= 10, "more than 10 fields")
    if "text" in block:
        _any_text(block["text"], 3000)
    for field in block.get("fields", ()):
        _any_text(field, 2000)


def _context(block):
    for element in _elements(block, 10):
        _any_text(element, 3000)


def _actions(block):
    elements = _elements(block, 25)
    _need(len({element.get("action_id") for element in elements}) == len(elements), "repeated action_id")
    for element in elements:
        _button(element)


def _context_actions(block):
    for element in _elements(block, 5):
        _need(element.get("type") == "feedback_buttons", "unknown element")
        _button(element["positive_button"])
        _button(element["negative_button"])


_BLOCKS = {
    "section": _section,
    "context": _context,
    "actions": _actions,
    "context_actions": _context_actions,
    "header": lambda block: _text(block.get("text"), 150),
    "input": lambda block: _text(block.get("label"), 2000),
    "markdown": lambda block: _need(block.get("text"), "empty markdown"),
    "image": lambda block: _need(0 < len(block.get("alt_text", "")) <= 2000, "alt_text"),
    "divider": lambda block: None,
}


def check_blocks(blocks, is_processed):
    if len(blocks) > MAX_BLOCKS:
        raise Breach("msg_blocks_too_many")
    ids = [block["block_id"] for block in blocks if "block_id" in block]
    _need(len(set(ids)) == len(ids) and all(len(one) <= 255 for one in ids), "bad block_id")
    for block in blocks:
        _need(block.get("type") in _BLOCKS, f"unknown block {block.get('type')}")
        _BLOCKS[block["type"]](block)
        if "slack_file" in block and not is_processed(block["slack_file"].get("id")):
            raise Refusal("invalid_blocks")
    markdown = sum(len(block["text"]) for block in blocks if block["type"] == "markdown")
    if markdown > MAX_MARKDOWN or content_size(blocks) > MAX_BLOCK_CONTENT:
        raise Breach("msg_blocks_too_long")


def content_size(blocks):
    return sum(len(node["text"]) for node in walk(blocks) if isinstance(node.get("text"), str))


def as_list(value):
    """A form or a query carries a list as JSON."""
    return json.loads(value) if isinstance(value, str) else value or []


def is_off(value):
    return value in (False, "false", "0")
