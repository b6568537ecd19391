"""Draws a page of a reply: as chunks for a stream, as blocks, or as bare text."""

import html
from urllib.parse import quote

from adapters.slack import escape
from adapters.slack.api import Json
from adapters.slack.blocks import MAX_TEXT_CHARS, contexts, mrkdwn, plain_text
from bot.draft import Reply, Source, Status
from bot.markup.markdown import literal
from bot.markup.text import cut
from bot.platform import Page
from bot.words import Words

FEEDBACK = "feedback"

MAX_BYTES = 9000
"""Slack refuses a message near 10,600 bytes when it has task cards."""

_TASK_BYTES = 120
"""What a task card takes beside its title."""
_MAX_SOURCES_BYTES = 4000
"""Under the share of a message at which the writer would drop sources without a word."""
_MAX_TITLE_CHARS = 120
_MAX_URL_CHARS = 1000
_MAX_STATUS_CHARS = 200
_MAX_STATUS_LINES = 5
_NOTIFICATION_CHARS = 300

_TASK_STATES = {"running": "in_progress", "done": "complete", "failed": "error"}
_MARKS = {"running": "⏳", "done": "✓", "failed": "✗"}


def size(page: Page) -> int:
    tasks = sum(_bytes(_title(status)) + _TASK_BYTES for status in page.statuses)
    return _bytes(page.text) + tasks + sum(map(_bytes, _source_lines(page.sources)))


def chunks(page: Page, shown: Page) -> list[Json]:
    """The stream chunks that `page` adds. Tasks get no `details` or `output`: Slack appends those each update."""
    had = {status.id: status for status in shown.statuses}
    added: list[Json] = [
        {
            "type": "task_update",
            "id": status.id,
            "title": _title(status),
            "status": _TASK_STATES[status.state],
        }
        for status in page.statuses
        if had.get(status.id) != status
    ]
    if text := page.text[len(shown.text) :]:
        added.append({"type": "markdown_text", "text": text})
    return added


def footer(page: Page, reply: Reply) -> list[Json]:
    if not page.last:
        return []
    words = Words(reply.locale)
    blocks = [
        {"type": "context", "block_id": f"sources:{number}", "elements": [mrkdwn(text)]}
        for number, text in enumerate(_packed(_sources(page, words)))
    ]
    if reply.from_model:
        buttons = {
            "type": "feedback_buttons",
            "action_id": FEEDBACK,
            "positive_button": {"text": plain_text(words("slack.good")), "value": f"good:{reply.turn_id}"},
            "negative_button": {"text": plain_text(words("slack.bad")), "value": f"bad:{reply.turn_id}"},
        }
        blocks += contexts("label", [plain_text(words("slack.ai_label"))])
        blocks.append({"type": "context_actions", "elements": [buttons]})
    return blocks


def message(page: Page, reply: Reply) -> Json:
    """The `text` and `blocks` of a post or an edit. A phone's notification shows only the `text`."""
    lines = _status_lines(page)
    blocks = [
        {"type": "context", "block_id": f"status:{number}", "elements": [plain_text(line)]}
        for number, line in enumerate(lines)
    ]
    if page.text.strip():
        blocks.append({"type": "markdown", "text": page.text})
    notification = cut(page.text.strip() or (lines[-1] if lines else "…"), _NOTIFICATION_CHARS)
    return {"text": escape.markdown_as_plain(notification), "blocks": blocks + footer(page, reply)}


def bare(page: Page, reply: Reply) -> str:
    """The whole page as top-level text."""
    body = escape.markdown_as_plain(page.text) or escape.plain("\n".join(_status_lines(page))) or "…"
    return "\n".join([body, *_sources(page, Words(reply.locale))]) if page.last else body


def sources_as_markdown(page: Page) -> str:
    lines = (f"[{at}] {literal(_name(source))} {_url(source)}" for at, source in enumerate(page.sources, 1))
    return escape.markdown("".join(f"\n\n{line.strip()}" for line in lines), final=True)


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _title(status: Status) -> str:
    return cut(escape.label(status.text), _MAX_STATUS_CHARS)


def _status_lines(page: Page) -> list[str]:
    return [f"{_MARKS[status.state]} {_title(status)}" for status in page.statuses[-_MAX_STATUS_LINES:]]


def _name(source: Source) -> str:
    return cut(" ".join(source.title.split()), _MAX_TITLE_CHARS)


def _url(source: Source) -> str:
    url = quote(source.url or "", safe="%/:?#[]@!$&'()*+,;=", errors="replace")
    return url if url.startswith(("https://", "http://")) and len(url) <= _MAX_URL_CHARS else ""


def _source_lines(sources: tuple[Source, ...]) -> list[str]:
    """One line for each source, for as many as leave room for text in the same message."""
    lines = []
    room = _MAX_SOURCES_BYTES
    for number, source in enumerate(sources, 1):
        name, url = escape.plain(_name(source)), html.escape(_url(source), quote=False)
        line = f"[{number}] <{url}|{name}>" if url and name else f"[{number}] {name or url}"
        room -= _bytes(line)
        if room < 0:
            break
        lines.append(line)
    return lines


def _sources(page: Page, words: Words) -> list[str]:
    lines = _source_lines(page.sources)
    if left_out := len(page.sources) - len(lines):
        lines.append(words("slack.more_sources", count=left_out))
    return lines


def _packed(lines: list[str]) -> list[str]:
    """Packs whole lines into as few text objects as hold them."""
    texts: list[str] = []
    for line in lines:
        if texts and len(texts[-1]) + len(line) < MAX_TEXT_CHARS:
            texts[-1] += f"\n{line}"
        else:
            texts.append(line)
    return texts
