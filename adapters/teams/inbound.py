"""A message activity, as the core's message."""

import re
import time
from collections.abc import Iterator, Mapping
from datetime import datetime

from adapters.teams.activity import Incoming, text_at
from adapters.teams.html_copy import HtmlCopy
from bot.values import Attachment, Message, Person, Quote, Thread

# Each can cost a pass over the text. Those past these counts stay in it, or follow it, as they are.
MAX_FORWARDS = 20
MAX_MISSED_LINKS = 200
DOWNLOAD_INFO = "application/vnd.microsoft.teams.file.download.info"

_MARKUP_CHARS = 20
"""How much the plain text may have between two words of the HTML copy."""
_CARD_SHOWN = (
    *("name", "title", "subtitle", "activityTitle", "activitySubtitle", "activityText", "text", "altText"),
    *("value", "url", "uri"),
)
_MENTION = re.compile(r"<at\b[^<>]*>([^<>]*)</at>")
_PLACEHOLDER = re.compile(r"</?(quoted|attachment)\b[^<>]*>")
_WEB_PREFIX = re.compile(r"https?://", re.IGNORECASE)


def html_of(activity: Incoming) -> str:
    return "".join(text_at(part.content) for part in activity.attachments if part.content_type == "text/html")


def read_message(activity: Incoming, thread: Thread, author: Person, quoted: Mapping[str, str]) -> Message:
    """Turns an activity into a message. `quoted` has our id of each quoted person, by their Teams id."""
    copy = HtmlCopy(html_of(activity))
    mentions = [entity for entity in activity.entities if entity.type == "mention"]
    ours = [entity.text for entity in mentions if entity.mentioned.id == activity.recipient.id]
    text = _without_markers(activity.text, ours)
    for pieces in copy.forwarded[:MAX_FORWARDS]:
        text = _without(text, "".join(pieces))
    text = _with_links(_with_emoji(text, copy.words), copy.links).strip()
    # An alert from another bot is mostly in its card. Beside a person's words, a card only previews a link.
    if author.kind == "bot" or not text:
        cards = [part.content for part in activity.attachments if ".card." in part.content_type]
        text = "\n".join([text, *_card_lines(cards)]).strip()
    return Message(
        id=activity.id,
        thread=thread,
        author=author,
        text=text,
        at=activity.timestamp.timestamp() if activity.timestamp else time.time(),
        utc_offset=_utc_offset(activity),
        opens_thread=thread.address.get("root") == activity.id,
        mentions_bot=bool(ours),
        mentions_others=len(mentions) > len(ours),
        quotes=_quotes(activity, copy, quoted),
        attachments=_attachments(activity, copy),
    )


def _utc_offset(activity: Incoming) -> int | None:
    """The sender's offset from UTC. None for zero too, which is what Teams sends when it does not know."""
    try:
        offset = datetime.fromisoformat(activity.local_timestamp).utcoffset()
    except ValueError:
        return None
    return int(offset.total_seconds()) if offset else None


def _without_markers(text: str, ours: list[str]) -> str:
    for mention in ours:
        # Once each: a colleague may have the bot's name.
        text = text.replace(mention, "", 1)
    text = _PLACEHOLDER.sub("", _MENTION.sub(r"\1", text))
    return text.replace("&nbsp;", " ").replace("\xa0", " ").replace("\r\n", "\n")


def _without(text: str, forwarded: str) -> str:
    """Removes the forwarded words, which the plain text joins to the author's own and spaces differently."""
    wanted = "".join(forwarded.split())
    start = "".join(text.split()).rfind(wanted)
    if start < 0 or not wanted:
        return text
    around = re.match(rf"((?:\s*+\S){{{start}}}+\s*+)(?:\s*+\S){{{len(wanted)}}}+(.*)", text, re.DOTALL)
    return around[1] + around[2] if around else text


def _with_emoji(text: str, words: list[tuple[str, bool]]) -> str:
    """Adds the emoji that the plain text lacks, each after the word that it follows in the HTML copy."""
    pieces: list[str] = []
    done = at = 0
    for word, is_emoji in words:
        if (found := text.find(word, at, at + len(word) + _MARKUP_CHARS)) >= 0:
            at = found + len(word)
        elif is_emoji:
            pieces += text[done:at], f" {word}" if at > done else word
            done = at
    return "".join([*pieces, text[done:]])


def _with_links(text: str, links: list[tuple[str, str]]) -> str:
    seen = {_bare(word) for word in text.split()}
    pieces: list[str] = []
    unplaced: list[str] = []
    done = 0
    for label, target in links:
        if _bare(target) in seen:
            continue
        seen.add(_bare(target))
        start = text.find(label, done) if label and len(unplaced) < MAX_MISSED_LINKS else -1
        if start < 0:
            unplaced.append(f"\n{target}")
        elif _bare(label) != _bare(target):
            pieces += text[done:start], f"[{label}]({target})"
            done = start + len(label)
    return "".join([*pieces, text[done:], *unplaced])


def _bare(address: str) -> str:
    return _WEB_PREFIX.sub("", address, 1).rstrip("/")


def _quotes(activity: Incoming, copy: HtmlCopy, quoted: Mapping[str, str]) -> tuple[Quote, ...]:
    quotes = [quote for quote in copy.quotes if quote.text]
    if any(quote.kind == "quoted" for quote in quotes):
        return tuple(quotes)
    replies = [entity.quoted_reply for entity in activity.entities if entity.type == "quotedReply"]
    previews = (
        Quote(
            kind="quoted",
            text=r.preview,
            author=r.sender_name,
            author_id=quoted.get(r.sender_id, ""),
            truncated=True,
        )
        for r in replies
    )
    return (*previews, *quotes)


def _attachments(activity: Incoming, copy: HtmlCopy) -> tuple[Attachment, ...]:
    found = []
    for part in activity.attachments:
        if part.content_url and part.content_url in copy.emoji_urls:
            continue
        if part.content_type == DOWNLOAD_INFO:
            address = {"url": text_at(part.content, "downloadUrl")}
            found.append(Attachment(name=part.name or "file", address=address))
        elif part.content_type.startswith("image/"):
            # The type is often literally image/*. Only the bytes tell the format.
            address = {"url": part.content_url, "pasted": "yes"}
            found.append(Attachment(name=part.name or f"image-{len(found) + 1}.png", address=address))
        elif part.content_url:
            found.append(Attachment(name=part.name or "file"))
    # Outside personal chats a file leaves only a placeholder. It is handed on, so that the thread is told.
    named = sum("pasted" not in attachment.address for attachment in found)
    return (*found, *(Attachment(name="file") for _ in range(copy.files - named)))


def _card_lines(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        if line := ": ".join(filter(None, (text_at(node, key) for key in _CARD_SHOWN))):
            yield line
        node = [child for key, child in node.items() if key not in ("data", "msteams")]
    if isinstance(node, list):
        for child in node:
            yield from _card_lines(child)
