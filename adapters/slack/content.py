"""What a message says, out of Slack's markup, blocks and attachments."""

import html
import re
from collections.abc import Iterator, Mapping

from adapters.slack.api import Json
from adapters.slack.files import attachment
from adapters.slack.ids import ours
from bot.values import Attachment, Quote

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_REFERENCE = re.compile(r"<([@#]\w+)(?:\|([^<>]*))?>")
_PING = re.compile(r"<(?:@(\w+)|!(?:subteam\^\w+|here|channel|everyone))[|>]")
_TABLES = ("table", "data_table")
_LINKS = ("url", "title_url", "image_url", "video_url")


def decode(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def unnamed(text: str) -> list[str]:
    """The people (`@U1`) and channels (`#C1`) whose names the text does not give."""
    return [target for target, name in _REFERENCE.findall(text) if not name]


def mentioned(text: str) -> set[str]:
    """The ids of the users whom the text mentions, and an empty string for any group."""
    return set(_PING.findall(text))


def readable(text: str, names: Mapping[str, str]) -> str:
    """Turns Slack's markup into Markdown. A reference whose name is empty is dropped."""

    def replace(token: re.Match[str]) -> str:
        target, label = token[1], token[2] or ""
        if target[0] in "@#":
            name = names.get(target, label.removeprefix("@") or target[1:])
            return target[0] + name if name else ""
        if target[0] == "!":
            return label or "@" + target[1:].rpartition("^")[2]
        if target == f"mailto:{label}":
            return label
        return target if label in ("", target, target.partition("://")[2]) else f"[{label}]({target})"

    return decode(_TOKEN.sub(replace, text)).strip()


def bot_text(event: Json) -> str:
    """The text of an app's message, with its blocks and attachments: `text` is often empty or a teaser."""
    text, blocks = event.get("text") or "", event.get("blocks", ())
    # Slack makes rich text of a plain `text` by itself. It is a copy if it has the same letters.
    parts = [text, *(part for part in _shown(blocks) if _letters(part) != _letters(text))]
    for one in event.get("attachments", ()):
        if not _is_quote(one):
            parts += _attachment_lines(one)
    return "\n".join(dict.fromkeys(filter(None, map(str.strip, parts))))


def quotes(event: Json) -> list[Quote]:
    """The tables and the quoted or forwarded messages in an event. Their text is still in Slack's markup."""
    found = list(_tables(event.get("blocks", ())))
    for one in event.get("attachments", ()):
        blocks = list(one.get("blocks", ()))
        if _is_quote(one):
            for shared in one.get("message_blocks", ()):
                blocks += shared.get("message", {}).get("blocks", ())
            if text := bot_text({"text": one.get("text"), "blocks": blocks}):
                quote = Quote(
                    kind="forwarded" if one.get("is_share") else "quoted",
                    text=text,
                    author=one.get("author_name") or one.get("author_subname") or "",
                    author_id=ours(one["author_id"]) if one.get("author_id") else "",
                )
                found.append(quote)
        found += _tables(blocks)
    return found


def attachments(event: Json) -> tuple[Attachment, ...]:
    holders = (event, *event.get("attachments", ()))
    return tuple(attachment(file) for holder in holders for file in holder.get("files", ()))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, readable(text, {})))


def _is_quote(one: Json) -> bool:
    return bool(one.get("is_share") or one.get("is_msg_unfurl"))


def _attachment_lines(one: Json) -> list[str]:
    own = [*map(one.get, ("pretext", "title", "text")), *_shown(one.get("blocks"))]
    own += (f"{field.get('title', '')}: {field.get('value', '')}" for field in one.get("fields", ()))
    lines = (
        *(own if any(own) else [one.get("fallback")]),
        # Apart from the title, which an automation's pattern may match from its start.
        _link(one.get("title_link"), ""),
        *_shown(one.get("actions")),
        _link(one.get("author_link"), one.get("author_name")),
        _link(one.get("image_url"), ""),
        one.get("footer"),
    )
    return [line for line in lines if line]


def _shown(node: object) -> Iterator[str]:
    """Every text and link in a tree of blocks, of any type, in the markup that a message's `text` has."""
    if isinstance(node, list):
        for child in node:
            yield from _shown(child)
    elif not isinstance(node, dict) or node.get("type") in _TABLES:
        return
    elif node.get("type") == "rich_text":
        yield _rich(node.get("elements", ()))
    else:
        texts = (node.get(key) for key in ("title", "text", "alt_text"))
        labels = [text.get("text") if isinstance(text, dict) else text for text in texts]
        label = " ".join(dict.fromkeys(str(label) for label in labels if label))
        if line := _link(next(filter(None, map(node.get, _LINKS)), None), label):
            yield line
        yield from _shown([child for key, child in node.items() if key not in ("title", "text", "confirm")])


def _link(url: str | None, label: str | None) -> str:
    if not url:
        return label or ""
    # Slack sends some addresses with entities and some without.
    target, words = _encode(decode(url)).replace("|", "%7C"), _encode(decode(label or ""))
    return f"<{target}|{words}>"


def _tables(blocks: list[Json]) -> Iterator[Quote]:
    for block in blocks:
        if block.get("type") in _TABLES and (rows := block.get("rows")):
            lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in rows]
            lines.insert(1, "|" + " --- |" * len(rows[0]))
            yield Quote(kind="table", text="\n".join(lines))


def _cell(cell: Json | None) -> str:
    return " ".join(_rich([cell or {}], pipe="\\|").split())


def _rich(elements: list[Json], pipe: str = "|") -> str:
    """Turns rich text into the markup that a message's `text` has."""
    parts = []
    for element in elements:
        kind = element.get("type")
        text = _encode(str(element.get("text") or element.get("value", ""))).replace("|", pipe)
        if "elements" in element:
            parts.append(_rich(element["elements"], pipe) + "\n")
        elif kind == "link":
            parts.append(_link(element["url"], text))
        elif kind == "user":
            parts.append(f"<@{element['user_id']}>")
        elif kind == "channel":
            parts.append(f"<#{element['channel_id']}>")
        else:
            parts.append(f":{element['name']}:" if kind == "emoji" else text)
    return "".join(parts)


def _encode(text: str) -> str:
    return html.escape(text, quote=False)
