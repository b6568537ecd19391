"""A page as text, for a model that does not look at screenshots, and the elements that it may name."""

import asyncio
import itertools
import secrets

from playwright.async_api import Locator, Page

from sandbox.journal import Journal
from sandbox.masking import Masker
from sandbox.outline import Outline
from sandbox.tasks import attempt
from sandbox.wire import SNAPSHOT_CHARS, Snapshot

READ_SECONDS = 15
_ADOPTED = "the element"
_VALUES = r"(all) => all.map(({ value }) => value.replace(/[\u200b\u00ad]/g, '').trim().replace(/\s+/g, ' '))"
"""As a snapshot spells them."""

# Shared by all browsers, and random at first, since a thread outlives its browser and this process.
_numbers = itertools.count(1000 + secrets.randbelow(8000))


class Snapshots:
    """One browser's newest snapshot. A page that reads the same keeps its number, so its parts share their refs."""

    def __init__(self, journal: Journal, masker: Masker) -> None:
        self._journal, self._masker = journal, masker
        self._page: Page | None = None
        self._url = ""
        self._parts: list[str] = []
        self._refs: set[str] = set()
        self._adopted: Locator | None = None
        self.number = 0
        self.part = 1
        """The one to show. It stays as long as the address does."""

    def forget(self) -> None:
        self._parts, self._refs, self.number = [], set(), 0

    async def take(self, page: Page) -> Snapshot | None:
        tree = await attempt(page.aria_snapshot_json(mode="ai", timeout=READ_SECONDS * 1000), READ_SECONDS)
        if tree is None:
            self.forget()
            self._journal.note("The page could not be read as text. Read it again, or open another.")
            return None
        outline = Outline(self._masker, await self._passwords(page))
        parts = await asyncio.to_thread(lambda: _in_parts([*outline.lines(tree)]))
        if parts != self._parts or page is not self._page:
            self.number = next(_numbers)
        self.part = min(self.part, len(parts)) if self._url in ("", page.url) else 1
        self._page, self._url, self._parts, self._refs = page, page.url, parts, outline.refs
        return Snapshot(number=self.number, text=parts[self.part - 1], part=self.part, parts=len(parts))

    def adopt(self, element: Locator) -> str:
        """Gives an element that a replay has found a ref, until the next."""
        self._adopted = element
        return _ADOPTED

    async def element(self, page: Page, ref: str) -> Locator:
        if ref == _ADOPTED and self._adopted:
            return self._adopted
        if ref not in self._refs:
            raise ValueError(f"the snapshot has no ref {ref[:20]!r}")
        found = page.get_by_ref(ref)
        if page is not self._page or not await attempt(found.count(), 2):
            raise ValueError(f"the page has changed, and {ref} is no longer on it")
        return found

    async def _passwords(self, page: Page) -> set[str] | None:
        """The values of the page's password fields. None if a frame did not say."""
        fields = (frame.locator("input[type=password i]") for frame in page.frames if frame.url)
        answers = await asyncio.gather(*(attempt(each.evaluate_all(_VALUES), 2) for each in fields))
        passwords = {value for answer in answers for value in answer or () if value}
        for password in passwords:
            # For when a "show" button has made a plain field of it.
            self._masker.learn(password)
        return None if None in answers else passwords


def _in_parts(lines: list[str]) -> list[str]:
    """Packs the lines into parts, and cuts inside a line only if it does not fit in one."""
    parts = [""]
    for line in lines:
        for start in range(0, len(line), SNAPSHOT_CHARS):
            piece = line[start : start + SNAPSHOT_CHARS]
            if parts[-1] and len(parts[-1]) + len(piece) >= SNAPSHOT_CHARS:
                parts.append(piece)
            else:
                parts[-1] += f"\n{piece}" if parts[-1] else piece
    return parts
