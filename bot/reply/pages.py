"""Lays a draft out as pages. Each call works on one message's worth of text, however long the draft is."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from bot.draft import Draft, Source, Status
from bot.platform import Limits, Page, Platform, TooLong
from bot.reply.fences import close_fence, unindent_first
from bot.reply.markdown import clean, settled
from bot.reply.splitting import boundary, hard_cut, reopening, repeat_for
from bot.words import Words

Ending = Literal["no", "soon", "now", "past"]
"""How near a stream is to its end by age. Past: the platform has ended it."""

_INK = re.compile(r"\S")
_NEARLY_FULL = 0.85
_FULL = 0.98
"""What is left is for the closing fence and the settled statuses."""
_NEAR = 200
"""Characters that may wait a moment for the sake of a better cut."""


@dataclass(frozen=True, slots=True)
class Cursor:
    """Where in the draft a message begins."""

    offset: int = 0
    opener: str = ""
    retired: frozenset[str] = frozenset()
    """The statuses that ended in earlier messages."""


@dataclass(frozen=True, slots=True)
class Layout:
    page: Page
    end: int
    """How far into the draft's text the page reaches."""
    blank: bool
    """It has none of the draft's text."""


def settle(statuses: tuple[Status, ...]) -> tuple[Status, ...]:
    """A status that is left running is drawn as an error, or spins for ever."""
    return tuple(s.model_copy(update={"state": "done"}) if s.state == "running" else s for s in statuses)


def has_text(draft: Draft, offset: int) -> bool:
    return _INK.search(draft.text, offset) is not None


class Pages:
    def __init__(self, platform: Platform, limits: Limits, words: Words) -> None:
        self.max_size = limits.max_size
        self._size, self._escape, self._words = limits.size, platform.escape, words

    def lay(
        self, draft: Draft, cursor: Cursor, *, final: bool, keep: Layout | None = None, ending: Ending = "no"
    ) -> Layout | None:
        """The message that begins at `cursor`. None if it cannot fit and still show all of `keep`."""
        statuses, crowded = self._statuses(draft, cursor, keep)
        source, shift = self._source(draft, cursor)
        whole = shift + len(source) >= len(draft.text)
        low = max(keep.end if keep else 0, cursor.offset) - shift
        high = len(source) if final and whole else max(low, settled(source))

        def upto(end: int, *, closed: bool, last: bool = False) -> Layout:
            blank = not _INK.search(source, cursor.offset - shift, end)
            text = self._render(source[:end], closed=closed) if not (blank and cursor.opener) else ""
            if closed and blank:
                text += self._filler(draft, last=last)
            sources = self._sources(draft) if last else ()
            page = Page(text, settle(statuses) if closed else statuses, sources, closed, last)
            return Layout(page, end + shift, blank)

        if ending == "past":
            high = _word_end(source, low, high)
        if final and not crowded and not has_text(draft, shift + high):
            layout = upto(high, closed=True, last=True)
            if self._size(layout.page) <= self.max_size:
                return layout
            # The sources go with the last words, rather than in a message of their own.
            high = max(low, len(source[:high].rstrip()) - 1)
        elif whole and not final and not crowded and ending in ("no", "soon"):
            layout = upto(high, closed=False)
            fill = self._size(layout.page) / self.max_size
            if fill <= _NEARLY_FULL and ending == "no":
                return layout
            if fill <= _FULL:
                # What a stream has shown cannot move to the next message, so stop where a cut would be good.
                return upto(boundary(source, low, high, _NEAR) or low or high, closed=False)
        elif whole and (ending == "past" or (keep and low == len(source))):
            layout = upto(high, closed=True)
            if self._size(layout.page) <= self.max_size:
                return layout

        least = low if keep else low + 1
        while high >= least or keep:
            end = boundary(source, least, high, high // 4) if high else 0
            layout = upto(hard_cut(source, least, high) if end is None else end, closed=True)
            size, end = self._size(layout.page), layout.end - shift
            if size <= self.max_size:
                return layout
            if end <= least:
                break
            high = max(least, int(end * self.max_size / size * _FULL))
        if keep:
            return None
        raise TooLong("nothing_fits")

    def after(self, draft: Draft, cursor: Cursor, layout: Layout) -> Cursor:
        """Where the message after this one begins."""
        source, shift = self._source(draft, cursor)
        opener = reopening(source, layout.end - shift) if not layout.blank else cursor.opener
        ids = {status.id for status in layout.page.statuses}
        seen = max((n for n, status in enumerate(draft.statuses, 1) if status.id in ids), default=0)
        ended = {status.id for status in draft.statuses[:seen] if status.state != "running"}
        return Cursor(layout.end, opener if len(opener) <= self.max_size // 8 else "", cursor.retired | ended)

    def halted(self, page: Page) -> Page:
        """The least that closes a page as it stands."""
        text = close_fence(page.text) if page.text.strip() else page.text + self._say("working")
        return replace(page, text=text, statuses=settle(page.statuses), sources=(), closed=True, last=False)

    def surplus(self) -> Page:
        """For a message that a shorter answer no longer needs. The port cannot delete one."""
        return Page(self._say("replaced"), closed=True)

    def _source(self, draft: Draft, cursor: Cursor) -> tuple[str, int]:
        """More Markdown than a message can take, and what to add to a place in it for that in the draft."""
        text = draft.text[cursor.offset : cursor.offset + self.max_size + _NEAR]
        opener = repeat_for(cursor.opener, text) if cursor.opener else ""
        return opener + text, cursor.offset - len(opener)

    def _render(self, source: str, *, closed: bool) -> str:
        source = unindent_first(source)
        return self._escape(clean(close_fence(source) if closed else source), final=closed)

    def _statuses(self, draft: Draft, cursor: Cursor, keep: Layout | None) -> tuple[tuple[Status, ...], bool]:
        """The statuses that fit in half a message, and whether new ones must wait for the next."""
        now = {s.id: s for s in draft.statuses if s.id not in cursor.retired or s.state == "running"}
        if keep and keep.page.statuses:
            # A stream cannot take a status back, not even one that the draft has dropped.
            kept = {s.id: now.get(s.id, s) for s in settle(keep.page.statuses)}
            ids = list(now)
            newer = max((n for n, key in enumerate(ids, 1) if key in kept), default=0)
            statuses = (*kept.values(), *(now[key] for key in ids[newer:]))
            if len(statuses) > len(kept) and self._too_much(Page(statuses=statuses)):
                return tuple(kept.values()), True
            return statuses, False
        statuses = tuple(now.values())
        while statuses and self._too_much(Page(statuses=statuses)):
            statuses = statuses[1 + len(statuses) // 8 :]
        return statuses, False

    def _sources(self, draft: Draft) -> tuple[Source, ...]:
        sources = draft.sources
        while sources and self._too_much(Page(sources=sources, closed=True, last=True)):
            sources = sources[: len(sources) * 7 // 8]
        return sources

    def _too_much(self, page: Page) -> bool:
        return self._size(page) > self.max_size * 0.45

    def _filler(self, draft: Draft, *, last: bool) -> str:
        return self._say(("waiting" if draft.state == "waiting" else "done") if last else "working")

    def _say(self, key: str) -> str:
        return self._escape(self._words(f"reply.{key}"), final=True)


def _word_end(source: str, low: int, high: int) -> int:
    if low == 0 or source[low - 1].isspace():
        return low
    space = re.compile(r"\s").search(source, low, high)
    return space.end() if space else high
