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


def decode(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def unnamed(text: str) -> list[str]:
    """The people (`@U1`) and channels (`#C1`) whose names the text does not give."""
    return [target for target, name in _REFERENCE.findall(text) if not name]


def mentioned(text: str) -> set[str]:
    """User ids, and an empty string for any group."""
    return set(_PING.findall(text))


def readable(text: str, names: Mapping[str, str]) -> str:
    """Markdown for Slack's markup. A reference whose name is empty is dropped."""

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
    """An app puts what it says in blocks and attachments, often with no `text` or only a teaser."""
    parts = [event.get("text"), *_block_texts(event.get("blocks", ()))]
    for one in event.get("attachments", ()):
        own = [one.get("pretext"), one.get("title"), one.get("text"), *_block_texts(one.get("blocks", ()))]
        own += (f"{field.get('title', '')}: {field.get('value', '')}" for field in one.get("fields", ()))
        parts += own if any(own) else [one.get("fallback")]
    return "\n".join(dict.fromkeys(filter(None, parts)))


def quotes(event: Json) -> list[Quote]:
    """Their text is still in Slack's markup."""
    found = list(_tables(event.get("blocks", ())))
    for one in event.get("attachments", ()):
        blocks = list(one.get("blocks", ()))
        if one.get("is_share") or one.get("is_msg_unfurl"):
            for shared in one.get("message_blocks", ()):
                blocks += shared.get("message", {}).get("blocks", ())
            if text := one.get("text") or "\n".join(_block_texts(blocks)) or _rich(blocks):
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


def _block_texts(blocks: list[Json]) -> Iterator[str]:
    for block in blocks:
        if block.get("type") == "markdown":
            yield block.get("text", "")
        elif block.get("type") in ("header", "section", "context"):
            for text in (block.get("text", {}), *block.get("fields", ()), *block.get("elements", ())):
                yield text.get("text", "")


def _tables(blocks: list[Json]) -> Iterator[Quote]:
    for block in blocks:
        if block.get("type") in ("table", "data_table") and (rows := block.get("rows")):
            lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in rows]
            lines.insert(1, "|" + " --- |" * len(rows[0]))
            yield Quote(kind="table", text="\n".join(lines))


def _cell(cell: Json | None) -> str:
    return " ".join(_rich([cell or {}], pipe="\\|").split())


def _rich(elements: list[Json], pipe: str = "|") -> str:
    """Rich text, in the markup that a message's `text` has."""
    parts = []
    for element in elements:
        kind = element.get("type")
        text = _encode(str(element.get("text") or element.get("value", ""))).replace("|", pipe)
        if "elements" in element:
            parts.append(_rich(element["elements"], pipe) + "\n")
        elif kind == "link":
            parts.append(f"<{_encode(element['url']).replace('|', '%7C')}|{text}>")
        elif kind == "user":
            parts.append(f"<@{element['user_id']}>")
        elif kind == "channel":
            parts.append(f"<#{element['channel_id']}>")
        else:
            parts.append(f":{element['name']}:" if kind == "emoji" else text)
    return "".join(parts)


def _encode(text: str) -> str:
    return html.escape(text, quote=False)
