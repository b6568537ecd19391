"""A page of a reply, as the activities that show it."""

import json
import re
from urllib.parse import quote

from adapters.teams.connector import Json
from adapters.teams.markdown import defuse, literal, one_line
from bot.draft import Reply, Source
from bot.markup.text import cut
from bot.platform import Page
from bot.words import Words

# Teams takes about 100 KB, counted as UTF-16, and advises 80 KB. The rest is for the envelope and a status.
MAX_SIZE = 77_000
MAX_CITATIONS = 20
MAX_CITATION_NAME = 80
# A status frame takes 1 KB, and a character can take four bytes.
MAX_STATUS_CHARS = 200
STATUS_MARK = "⏳"
SOURCES_MARK = "📎"


def size(page: Page) -> int:
    content = [page.text, _citations(page), _uncited(page)]
    return len(json.dumps(content, ensure_ascii=False).encode("utf-16-le", "replace"))


def is_busy(page: Page) -> bool:
    return any(status.state == "running" for status in page.statuses)


def status_frame(page: Page, reply: Reply) -> str:
    return defuse(_status(page, reply))


def message(page: Page, reply: Reply) -> Json:
    """The page as a whole message: a post, an edit or the last frame of a stream."""
    parts = [page.text] if page.text.strip() else []
    if is_busy(page) or not parts:
        parts.append(f"{STATUS_MARK} {literal(_status(page, reply))}")
    if uncited := _uncited(page):
        parts.append(f"{SOURCES_MARK} {uncited}")
    activity: Json = {"type": "message", "text": "\n\n".join(parts), "entities": []}
    # A second entity of this type is an error, so the label and the citations share one.
    about: Json = {"additionalType": ["AIGeneratedContent"]} if reply.from_model else {}
    if citations := _citations(page):
        about["citation"] = citations
    if about:
        schema = {"type": "https://schema.org/Message", "@type": "Message", "@context": "https://schema.org"}
        activity["entities"].append(schema | about)
    if page.last and reply.from_model:
        activity["channelData"] = {"feedbackLoop": {"type": "default"}}
    return activity


def _status(page: Page, reply: Reply) -> str:
    running = [status for status in page.statuses if status.state == "running"]
    newest = one_line((running or page.statuses)[-1].text) if page.statuses else ""
    return cut(newest, MAX_STATUS_CHARS) or Words(reply.locale)("teams.working")


def _link(source: Source) -> str | None:
    if source.url and source.url.lower().startswith(("https://", "http://")):
        return quote(source.url, safe="%/:?#@&=+,;~")
    return None


def _citations(page: Page) -> list[Json]:
    citations = []
    for position, source in enumerate(page.sources[:MAX_CITATIONS] if page.last else (), 1):
        name = cut(one_line(source.title), MAX_CITATION_NAME) or str(position)
        appearance = {"@type": "DigitalDocument", "name": name, "abstract": name}
        if url := _link(source):
            appearance["url"] = url
        citations.append({"@type": "Claim", "position": position, "appearance": appearance})
    return citations


def _uncited(page: Page) -> str:
    """A line of the sources that Teams would not show: those that the text does not cite, or past its limit."""
    if not page.last or not page.sources:
        return ""
    cited = set(re.findall(r"\[(\d+)\]", page.text))
    entries = []
    for position, source in enumerate(page.sources, 1):
        if position > MAX_CITATIONS:
            title, url = literal(source.title), _link(source)
            entries.append(rf"\[{position}\] " + (f"[{title}]({url})" if url else title))
        elif str(position) not in cited:
            entries.append(f"[{position}]")
    return " · ".join(entries)
