"""Lays a draft out as pages. Each call works on one message's worth of text, however long the draft is."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import structlog

from bot.draft import Draft, Source, Status
from bot.markup.fences import close_fence, unindent_first
from bot.markup.markdown import clean, settled
from bot.platform import Limits, Page, Platform, TooLong
from bot.reply.splitting import boundary, hard_cut, leftover, next_boundary, reopening
from bot.words import Words

log = structlog.get_logger()

Ending = Literal["no", "soon", "now", "past"]
"""How near a stream is to its end by age. Past: the platform has ended it."""

_INK = re.compile(r"\S")
_AT_REST = re.compile(r"[^|]*[^|\d][.!?:…]")
_NEARLY_FULL = 0.85
_FULL = 0.98
"""What is left is for the closing fence and the settled statuses."""
_STATUS_SHARE = 0.35
_SOURCE_SHARE = 0.6
_NEAR = 200
"""Characters that may wait a moment for the sake of a better cut."""


@dataclass(frozen=True, slots=True)
class Cursor:
    """Where in the draft a message begins."""

    offset: int = 0
    opener: str = ""
    retired: frozenset[str] = frozenset()
    """The statuses that ended in earlier messages."""

    def resumed(self, draft: Draft) -> "Cursor":
        """The cursor, without reopening a table or code block that has ended. A stream is cut before we know."""
        if not self.opener:
            return self
        line = "".join(draft.text[self.offset : self.offset + _NEAR].partition("\n")[:2])
        skip = leftover(self.opener, line)
        return self if skip is None else Cursor(self.offset + skip, "", self.retired)


@dataclass(frozen=True, slots=True)
class Layout:
    page: Page
    end: int
    """How far into the draft's text the page reaches."""
    blank: bool
    """It has none of the draft's text."""


def settle(statuses: tuple[Status, ...]) -> tuple[Status, ...]:
    """Marks running statuses as done. One that is left running is drawn as an error, or spins for ever."""
    return tuple(s.model_copy(update={"state": "done"}) if s.state == "running" else s for s in statuses)


def has_text(draft: Draft, offset: int) -> bool:
    return _INK.search(draft.text, offset) is not None


class Paginator:
    def __init__(self, platform: Platform, limits: Limits, words: Words) -> None:
        self.max_size = limits.max_size
        self._size, self._escape, self._words = limits.size, platform.escape, words

    def lay(
        self, draft: Draft, cursor: Cursor, *, final: bool, keep: Layout | None = None, ending: Ending = "no"
    ) -> Layout | None:
        """The message that begins at `cursor`. None if it cannot end well and still show all of `keep`."""
        cursor = cursor.resumed(draft)
        statuses, crowded = self._statuses(draft, cursor, keep)
        source, shift = self._source(draft, cursor)
        whole = shift + len(source) >= len(draft.text)
        low = max(keep.end if keep else 0, cursor.offset) - shift
        high = len(source) if final and whole else max(low, settled(source))
        if not whole and high < len(source) // 2:
            # An endless fence line or the like: no more text could settle it within this message.
            high = len(source)

        def upto(end: int, closed: bool, last: bool = False) -> Layout:
            blank = not _INK.search(source, cursor.offset - shift, end)
            text = self._render(source[:end], closed=closed) if not (blank and cursor.opener) else ""
            if closed and blank:
                text += self._filler(draft, last=last)
            sources = self._sources(draft) if last else ()
            page = Page(text, settle(statuses) if closed else statuses, sources, closed, last)
            return Layout(page, end + shift, blank)

        if ending == "past" and (end := next_boundary(source, low, high)) is not None:
            high = end
        elif ending == "past":
            # The word goes on, so it is completed here by edits.
            ending = "no"
        if final and not crowded and not has_text(draft, shift + high):
            ink_end = len(source[:high].rstrip())
            for end in (high, max(low, ink_end)):
                if self._fill(layout := upto(end, True, last=True)) <= 1:
                    return layout
            # The sources go with the last words, rather than in a message of their own.
            high = max(low, ink_end - 1)
        elif whole and not final and not crowded and ending in ("no", "soon"):
            layout = upto(high, False)
            fill = self._fill(layout)
            if fill <= _NEARLY_FULL and ending == "no":
                return layout
            if fill <= _FULL:
                # What a stream has shown cannot move to the next message, so stop where a cut would be good.
                return upto(boundary(source, low, high, _NEAR) or low or high, False)
        elif ending == "past" or (whole and _paused(source[:high], low)):
            layout = upto(high, True)
            if self._fill(layout) <= 1:
                return layout
        return self._cut(source, low, high, upto, forced=keep is None)

    def _cut(
        self, source: str, low: int, high: int, upto: Callable[[int, bool], Layout], *, forced: bool
    ) -> Layout | None:
        """The fullest closed page that ends at a boundary or, if `forced`, anywhere."""
        low += forced
        while high >= low:
            end = boundary(source, low, high, high // 4)
            if end is None and not forced:
                return None
            end = end or hard_cut(source, low, high)
            fill = self._fill(layout := upto(end, True))
            if fill <= 1:
                return layout
            high = min(end - 1, max(low, int(end / fill * _FULL)))
        if forced:
            raise TooLong("nothing_fits")
        return None

    def _fill(self, layout: Layout) -> float:
        return self._size(layout.page) / self.max_size

    def after(self, draft: Draft, cursor: Cursor, layout: Layout) -> Cursor:
        """Where the message after this one begins."""
        cursor = cursor.resumed(draft)
        source, shift = self._source(draft, cursor)
        opener = reopening(source, layout.end - shift) if not layout.blank else cursor.opener
        ids = {status.id for status in layout.page.statuses}
        seen = max((n for n, status in enumerate(draft.statuses, 1) if status.id in ids), default=0)
        ended = {status.id for status in draft.statuses[:seen] if status.state != "running"}
        return Cursor(layout.end, opener if len(opener) <= self.max_size // 8 else "", cursor.retired | ended)

    def halted(self, page: Page) -> Page:
        """The page, closed as it stands with the least change."""
        text = close_fence(page.text) if page.text.strip() else page.text + self._say("working")
        return replace(page, text=text, statuses=settle(page.statuses), sources=(), closed=True, last=False)

    def surplus(self) -> Page:
        """The page for a message that a shorter answer no longer needs. The port cannot delete one."""
        return Page(self._say("replaced"), closed=True)

    def _source(self, draft: Draft, cursor: Cursor) -> tuple[str, int]:
        """More Markdown than a message can take, and what to add to a place in it for that in the draft."""
        text = draft.text[cursor.offset : cursor.offset + self.max_size + _NEAR]
        return cursor.opener + text, cursor.offset - len(cursor.opener)

    def _render(self, source: str, *, closed: bool) -> str:
        source = unindent_first(source)
        return self._escape(clean(close_fence(source) if closed else source), final=closed)

    def _statuses(self, draft: Draft, cursor: Cursor, keep: Layout | None) -> tuple[tuple[Status, ...], bool]:
        """The statuses that fit in their share of a message, and whether new ones must wait for the next."""
        room = self.max_size * _STATUS_SHARE
        now = {s.id: s for s in draft.statuses if s.id not in cursor.retired or s.state == "running"}
        if keep and keep.page.statuses:
            # A stream cannot take a status back, not even one that the draft has dropped.
            kept = {s.id: now.get(s.id, s) for s in settle(keep.page.statuses)}
            ids = list(now)
            newer = max((n for n, key in enumerate(ids, 1) if key in kept), default=0)
            statuses = (*kept.values(), *(now[key] for key in ids[newer:]))
            if len(statuses) > len(kept) and self._size(Page(statuses=statuses)) > room:
                return tuple(kept.values()), True
            return statuses, False
        statuses = tuple(now.values())
        while statuses and self._size(Page(statuses=statuses)) > room:
            statuses = statuses[1 + len(statuses) // 8 :]
        return statuses, False

    def _sources(self, draft: Draft) -> tuple[Source, ...]:
        sources = draft.sources
        room = self.max_size * _SOURCE_SHARE
        while sources and self._size(Page(sources=sources, closed=True, last=True)) > room:
            sources = sources[: len(sources) * 7 // 8]
        if len(sources) < len(draft.sources):
            log.warning("a reply's sources were cut", kept=len(sources), of=len(draft.sources))
        return sources

    def _filler(self, draft: Draft, *, last: bool) -> str:
        return self._say(("waiting" if draft.state == "waiting" else "done") if last else "working")

    def _say(self, key: str) -> str:
        return self._escape(self._words(f"reply.{key}"), final=True)


def _paused(source: str, shown: int) -> bool:
    """Whether nothing is new and the text rests at a sentence's end, as it does before a tool is used."""
    at_rest = not source.strip() or _AT_REST.fullmatch(source, source.rfind("\n") + 1) is not None
    return at_rest and not _INK.search(source, shown)
