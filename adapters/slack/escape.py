"""Keeps untrusted text from pinging anyone or disguising a link.

Slack's `<...>` tokens are live in Markdown, and no argument switches them off. They are defused in code as
well as in prose, so it does no harm where Slack has another idea of what is code.
"""

import html
import re

from bot.markup.markdown import BREAK, treat

_BROADCAST = re.compile(r"(?<![a-z0-9])@(?=here|channel|everyone|group)", re.IGNORECASE)
_TOKEN = re.compile(r"<(?=[@#]|!(?!--|\[|doctype)|[a-z]{1,10}://|mailto:|tel:|www\.)", re.IGNORECASE)
_MARKUP = re.compile(r"<|!(?=\[)|\](?=[(:])")
_UNDECIDED = re.compile(r"(?:<[!a-z:/-]{0,12}|@[a-z]{0,7})\Z", re.IGNORECASE)
_LONGEST_UNDECIDED = 13


def markdown(text: str, *, final: bool) -> str:
    if not final and (undecided := _UNDECIDED.search(text, max(0, len(text) - _LONGEST_UNDECIDED))):
        text = text[: undecided.start()]
    return _quiet(treat(text, prose=_prose, code=_code))


def plain(text: str) -> str:
    """Escapes plain text for `mrkdwn` objects and a message's top-level `text`."""
    return _quiet(html.escape(text, quote=False))


def label(text: str) -> str:
    """Makes text one safe line, for a field that may or may not be parsed, and may not decode entities."""
    return _quiet(_MARKUP.sub(rf"\g<0>{BREAK}", " ".join(text.split())))


def markdown_as_plain(escaped: str) -> str:
    """Converts what `markdown` returned, for a place that takes no Markdown."""
    return plain(escaped.replace("&lt;", "<"))


def _quiet(text: str) -> str:
    return _BROADCAST.sub(f"@{BREAK}", text)


def _prose(text: str) -> str:
    # `&` stays, as an entity for it would corrupt the targets of links.
    return text.replace("<", "&lt;")


def _code(text: str) -> str:
    # An entity would show as it is typed, and people copy code, so only what could be a token is touched.
    return _TOKEN.sub(f"<{BREAK}", text)
