"""What Teams accepts in a message."""

import base64
import io
import json

from markdown_it import MarkdownIt
from PIL import Image

CARD = "application/vnd.microsoft.card.adaptive"
CONSENT = "application/vnd.microsoft.teams.card.file.consent"
MAX_MESSAGE_BYTES = 100_000
MAX_CARD_BYTES = 24 * 1024


class Refusal(Exception):
    """An error answer. It is `earned` when a bot that follows the rules would never get it."""

    def __init__(self, status, code, message="", *, earned=False, retry_after=None):
        super().__init__(f"{status} {code}: {message}")
        self.status, self.code, self.message = status, code, message
        self.earned, self.retry_after = earned, retry_after


def require(condition, message):
    if not condition:
        raise Refusal(400, "BadArgument", message, earned=True)


def entities(activity, kind):
    return [entity for entity in activity.get("entities", ()) if entity.get("type") == kind]


def attached(activity, prefix):
    return [part for part in activity.get("attachments", ()) if part["contentType"].startswith(prefix)]


def walk(node):
    """Every object in a piece of JSON."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from walk(child)


def size(value):
    return len(json.dumps(value, ensure_ascii=False).encode("utf-16-le"))


def too_large(activity, limit):
    images = attached(activity, "image/")
    return size(activity) - (size(images) if images else 0) > limit


def check(activity, *, personal):
    require(activity.get("type") in ("message", "typing"), "unknown activity type")
    require(activity.get("textFormat", "markdown") in ("markdown", "extendedmarkdown"), "unknown textFormat")
    if activity["type"] == "message":
        require(activity.get("text", "").strip() or activity.get("attachments"), "the message is empty")
    if "![" in (text := activity.get("text", "")):
        inline = (token for block in MarkdownIt().parse(text) for token in block.children or ())
        require(all(token.type != "image" for token in inline), "Teams would fetch an image in the text")
    about = entities(activity, "https://schema.org/Message")
    require(len(about) <= 1, "more than one message entity")
    citations = about[0].get("citation", ()) if about else ()
    require(len(citations) <= 20, "more than 20 citations")
    for citation in citations:
        appearance = citation["appearance"]
        require(0 < len(appearance["name"]) <= 80, "a citation's name is empty or too long")
        require(len(appearance.get("abstract", "")) <= 160, "a citation's abstract is too long")
    for card in attached(activity, CARD):
        _check_card(card["content"])
    for image in attached(activity, "image/"):
        _check_image(image["contentUrl"])
    require(personal or not attached(activity, CONSENT), "files go only to personal chats")


def _check_card(card):
    require((card.get("type"), card.get("version")) == ("AdaptiveCard", "1.5"), "not an Adaptive Card 1.5")
    require(size(card) <= MAX_CARD_BYTES, "the card is too large")
    mentions = [entity["text"] for entity in card.get("msteams", {}).get("entities", ())]
    markdown = " ".join(node["text"] for node in walk(card["body"]) if node.get("type") == "TextBlock")
    require(all(mention in markdown for mention in mentions), "a mention is not in the text")
    require(markdown.count("<at>") == len(mentions), "a mention has no entity")
    for node in walk(card):
        require(not str(node.get("url", "")).startswith("data:"), "a data URI in a card")


def _check_image(url):
    require(url.startswith(("data:image/", "https://")), "an image must be a data URI or public HTTPS")
    if url.startswith("data:"):
        data = base64.b64decode(url.partition(",")[2])
        with Image.open(io.BytesIO(data)) as image:
            require(image.format in ("PNG", "JPEG", "GIF"), "unknown image format")
            require(
                max(image.size) <= 1024 and len(data) <= 1024 * 1024, "the image is too large to be shown"
            )
